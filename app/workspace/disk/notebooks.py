"""A Jupyter notebook without its plots. It stays JSON, so that an edit can quote what was read."""

import json
import re
from contextlib import suppress

LONGEST_KEPT = 1000
_OUTPUT = re.compile(r'"((?:image|audio|video|application)/[\w.+-]+|text/html)"\s*:\s*')
_INLINE = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")


def without_plots(text: str) -> str:
    """`text` may be a range of the file's lines. Each bulky output gives way to a short mark."""
    pieces, done, decoder = [], 0, json.JSONDecoder()
    while found := _OUTPUT.search(text, done):
        pieces.append(text[done : found.end()])
        done = found.end()
        with suppress(ValueError, RecursionError):
            size = decoder.raw_decode(text, done)[1] - done
            if size > LONGEST_KEPT:
                pieces.append(f'"[{found[1]}, {size:,} characters, not shown]"')
                done += size
    return _INLINE.sub("[not shown]", "".join(pieces) + text[done:])
