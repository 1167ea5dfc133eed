"""Storing less: compressed JSON, and a text as its difference from an earlier one."""

import zlib

import msgspec

_JOINT = ", "  # JSON falls into small pieces here
_DELTA = msgspec.json.Decoder(list[tuple[int, int] | str])  # ranges of old pieces, and new pieces


def expanded(body: bytes) -> bytes:
    """A JSON object, whether it was stored as it is or compressed."""
    return body if body[:1] == b"{" else zlib.decompress(body)


def packed(text: str, earlier: str) -> bytes:
    old = earlier.split(_JOINT)
    places = {piece: place for place, piece in enumerate(old)}
    delta: list[list[int] | str] = []
    for piece in text.split(_JOINT):
        run = delta[-1] if delta else ""
        if isinstance(run, list) and run[1] < len(old) and old[run[1]] == piece:
            run[1] += 1
        elif piece in places:
            delta.append([places[piece], places[piece] + 1])
        else:
            delta.append(piece)
    return zlib.compress(msgspec.json.encode(delta))


def unpacked(chain: list[bytes]) -> str:
    """The first of the chain differs from "", and each other from the one before it."""
    pieces = [""]
    for delta in chain:
        old, pieces = pieces, []
        for each in _DELTA.decode(zlib.decompress(delta)):
            pieces += [each] if isinstance(each, str) else old[each[0] : each[1]]
    return _JOINT.join(pieces)
