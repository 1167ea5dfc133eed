"""The tags and marks that a client writes into a chat for its own use."""

import re

from .files import parse_value
from .records import Skipped


def element(name: str) -> re.Pattern[str]:
    """Matches `<name attributes>body</name>` at the start of a line.

    A body ends at the next tag of that name, so unclosed tags cannot make a search quadratic.
    """
    body = rf"[^<]*(?:<(?!/?{name}[\s>])[^<]*)*"
    return re.compile(
        rf"^[ \t]*<{name}(?P<attributes>\s[^<>]*)?>(?P<body>{body})</{name}>\n*", re.MULTILINE
    )


def attribute(found: re.Match[str], name: str) -> str:
    value = re.search(rf'\s{name}="([^"]*)"', found["attributes"] or "")
    return value[1] if value else ""


def without(pattern: re.Pattern[str], noun: str, text: str, skipped: Skipped) -> str:
    """Removes every match, and counts them under the noun."""
    text, count = pattern.subn("", text)
    skipped[noun] += count
    return text


# ChatGPT writes a citation or a widget as its kind and its fields, between private-use characters.
_WIDGET = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_LEFTOVER = re.compile(
    r" ?\ue200\w*cite\ue202[\w\ue202]*"  # in a reply that was cut short
    r"|[\ue200-\ue206]"
    r"| ?【\d+(?::\d+)?†[^【】\n]*】"
    r"| ?(?:&#8203;)?:{1,2}contentReference\[oaicite:\d+\]\{index=\d+\}(?:&#8203;)?",
    re.ASCII,
)
# Each mark holds one of these. Few texts do, and the patterns are slow to find that out.
_SIGNS = (*map(chr, range(0xE200, 0xE207)), "†", "contentReference")
_CLAUDE_CITATION = re.compile(r"<((?:\w+:)?cite) index=[^<>]*>((?:[^<]|<(?!/?\1))*+)</\1>")
_CLAUDE_PLACEHOLDER = re.compile(
    r"^```\n(?:This block is not supported on your current device yet"
    r"|Viewing artifacts created via the Analysis Tool web feature preview isn.t yet supported on"
    r" mobile)\.\n```\n*",
    re.MULTILINE,
)


def without_chatgpt_marks(text: str) -> str:
    """A name or a link that a mark stood for stays, since the sentence needs it."""
    if not any(sign in text for sign in _SIGNS):
        return text
    return _LEFTOVER.sub("", _WIDGET.sub(_widget_words, text))


def _widget_words(found: re.Match[str]) -> str:
    kind, label, target = [*found[2].split("\ue202"), "", ""][:3]
    if kind.endswith("entity") or kind == "product":
        fields = parse_value(label)  # its category, then its name
        label = str(fields[:2][-1]) if isinstance(fields, list) and fields else label
    elif kind not in ("url", "link", "link_title", "video"):
        return ""
    is_link = target.startswith(("http://", "https://"))
    return found[1] + (f"[{label}]({target})" if is_link else label)


def without_claude_marks(text: str) -> str:
    return _CLAUDE_PLACEHOLDER.sub("", _CLAUDE_CITATION.sub(r"\2", text))
