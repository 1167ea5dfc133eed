"""The one server that the proxy talks to, and where on it a request's path leads."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from ..errors import FoldchatError
from ..providers.catalog import Provider, Target, resolve

# Not any `/messages`: OpenAI's threads have some too.
_FOLDED = {
    "anthropic": re.compile(r"(^|/v1)/messages/?$"),
    "responses": re.compile(r"/responses/?$"),
    "openai": re.compile(r"/chat/completions/?$"),
}
# These take a conversation too, to count or to summarise it.
ASIDE = re.compile(r"(?<=/messages)/count_tokens$|(?<=/responses)/(compact|input_tokens)$")
_HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"),
    *("te", "trailer", "transfer-encoding", "upgrade"),
}


@dataclass(frozen=True)
class Upstream:
    name: str  # a provider's, or a URL
    provider: Provider

    @classmethod
    def named(cls, text: str, providers: Mapping[str, Provider]) -> "Upstream":
        known = {name: each for name, each in providers.items() if each.protocol != "local"}
        if provider := known.get(name := text.strip().lower()):
            return cls(name, provider)
        try:
            url = resolve(None, text or "/", known).provider.base_url
        except FoldchatError:
            # The text is not quoted, since it may hold a key.
            raise FoldchatError(
                f"--upstream takes one of {', '.join(known)}, or a URL like "
                "http://localhost:8080, with no password or query. The agent sends its own key."
            ) from None
        url = re.sub(r"(?<=/v1)/messages$|(?<!/)/responses$", "", url)
        return cls(url, Provider(base_url=url))

    @property
    def is_named(self) -> bool:
        return self.name != self.provider.base_url

    @property
    def target(self) -> Target:
        return Target(self.name if self.is_named else "server", self.provider, "")

    @property
    def prefix(self) -> str:
        return urlsplit(self.provider.base_url).path

    def folded_protocol(self, path: str) -> str | None:
        """The protocol of a path that takes a conversation."""
        path = path.removeprefix(self.prefix) if _is_under(path, self.prefix) else path
        return next((name for name, ending in _FOLDED.items() if ending.search(path)), None)

    def path_for(self, path: str, protocol: str) -> str:
        """The URL is the one that the agent would be given without foldchat.

        Anthropic's clients add `/v1` to such a URL. For OpenAI's, it has its version already.
        """
        if _is_under(path, self.prefix) or (self.prefix == "/v1" and _is_under(path, "/api")):
            return path
        has_version = protocol != "anthropic" or self.prefix.endswith("/v1")
        return self.prefix + (path[3:] if has_version and _is_under(path, "/v1") else path)


def end_to_end(headers: Iterable[tuple[str, str]], *without: str) -> list[tuple[str, str]]:
    """The headers that are not about one connection."""
    headers = list(headers)
    named = ",".join(value for name, value in headers if name.lower() == "connection")
    dropped = {*_HOP_BY_HOP, *without, *map(str.strip, named.lower().split(","))}
    return [(name, value) for name, value in headers if name.lower() not in dropped]


def _is_under(path: str, prefix: str) -> bool:
    return f"{path}/".startswith(f"{prefix}/")
