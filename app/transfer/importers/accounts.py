"""The account exports of ChatGPT and Claude.ai. A chat is a tree, which forks at every retry."""

import re
from typing import Any, Literal

from msgspec import Struct, field

from .calls import call_text, code_block, tool_call
from .content import Content, content_text, joined, left_out
from .files import Item, readable
from .markers import attribute, element, without, without_chatgpt_marks, without_claude_marks
from .records import Recorded, Skipped, Unreadable
from .transcript import Transcript

# Citations are written between private-use characters, and point at results that are left out.
_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")
_REASONING = element("antThinking")
_ARTIFACT = element("antArtifact")
_IMAGE_NAME = re.compile(r"\.(png|jpe?g|gif|webp)$", re.IGNORECASE)


class _Author(Struct):
    role: str


class _GptPart(Struct):
    content_type: str = ""
    text: str | None = None


class _GptContent(Struct):
    content_type: str = "text"
    parts: list[str | _GptPart | None] | None = None
    text: str | None = None
    user_profile: str | None = None
    user_instructions: str | None = None


class _Attachment(Struct):
    mime_type: str | None = None


class _Instructions(Struct):
    about_user_message: str | None = None
    about_model_message: str | None = None


class _Metadata(Struct):
    is_visually_hidden_from_conversation: bool | None = None
    attachments: list[_Attachment] | None = None
    user_context_message_data: _Instructions | None = None


class _GptMessage(Struct):
    author: _Author
    content: _GptContent = field(default_factory=_GptContent)
    recipient: str | None = None
    metadata: _Metadata | None = None


class _GptChat(Struct):
    mapping: dict[str, Any] | None = None


def read_chatgpt(item: Item, skipped: Skipped) -> Recorded:
    chat = item.read(_GptChat)
    nodes = {key: Item(node, item.place) for key, node in (chat.mapping or {}).items()}
    parents = {key: node.text("parent") for key, node in nodes.items()}
    on_branch = (nodes[key] for key in branch_to(parents, item.text("current_node")))
    found = [node.get("message") for node in on_branch if node.has("message")]
    total = sum(node.has("message") for node in nodes.values())
    skipped["messages on other branches"] += total - len(found)
    transcript = Transcript(skipped)
    system = ""
    for _, message in readable(item.members(found), _GptMessage, skipped):
        if instructions := _instructions(message):
            system = instructions
        else:
            role, text = message.author.role, _gpt_text(message, skipped)
            transcript.add(role, text, [text if role == "user" else without_chatgpt_marks(text)])
    return transcript.recorded(item.text("title"), system)


def _instructions(message: _GptMessage) -> str:
    """The user's custom instructions, if this is the hidden message that carries them."""
    if message.metadata and (own := message.metadata.user_context_message_data):
        return joined(own.about_user_message or "", own.about_model_message or "")
    return joined(message.content.user_profile or "", message.content.user_instructions or "")


def _gpt_text(message: _GptMessage, skipped: Skipped) -> str:
    content, metadata = message.content, message.metadata or _Metadata()
    if message.author.role == "tool":
        return left_out("result", skipped)
    if content.content_type in ("thoughts", "reasoning_recap"):
        return left_out("reasoning", skipped)
    text = joined(content.text or "", *(_part_text(part, skipped) for part in content.parts or []))
    spoken = message.author.role in ("user", "assistant")
    if not spoken or metadata.is_visually_hidden_from_conversation:
        if text:
            skipped["hidden messages"] += 1
        return ""
    if message.recipient and message.recipient != "all":
        return call_text(tool_call(message.recipient, text))
    # An attached image is among the parts too, and was counted there.
    files = [a for a in metadata.attachments or [] if not (a.mime_type or "").startswith("image")]
    return joined(*(left_out("file", skipped) for _ in files), _CITATION.sub("", text))


def _part_text(part: str | _GptPart | None, skipped: Skipped) -> str:
    if isinstance(part, _GptPart):
        return part.text or left_out(part.content_type, skipped)
    return part or ""


class _ClaudeFile(Struct):
    file_name: str | None = None
    file_kind: str | None = None
    extracted_content: str | None = None


class _ClaudeMessage(Struct):
    sender: Literal["human", "assistant"]
    text: str | None = None
    content: Content = None
    attachments: list[_ClaudeFile] | None = None
    files: list[_ClaudeFile] | None = None


class _ClaudeChat(Struct):
    chat_messages: list[Any] | None = None


def read_claude(item: Item, skipped: Skipped) -> Recorded:
    every = item.members(item.read(_ClaudeChat).chat_messages or [])
    branch = _claude_branch(every, item.text("current_leaf_message_uuid"))
    skipped["messages on other branches"] += len(every) - len(branch)
    transcript = Transcript(skipped)
    for _, message in readable(branch, _ClaudeMessage, skipped):
        text = content_text(message.content or message.text, skipped)
        if message.sender == "human":
            transcript.add("user", joined(text, *_attached(message, skipped)))
        else:
            reply = without(_REASONING, "reasoning blocks", text, skipped)
            reply = _ARTIFACT.sub(_artifact, reply).strip()
            transcript.add("assistant", reply, [without_claude_marks(reply)])
    return transcript.recorded(item.text("name"))


def _claude_branch(messages: list[Item], leaf: str | None) -> list[Item]:
    """The current branch. Older exports do not record parents, and are one list."""
    by_id = {message.text("uuid") or "": message for message in messages if message.has("uuid")}
    parents = {key: message.text("parent_message_uuid") for key, message in by_id.items()}
    if not any(parent in by_id for parent in parents.values()):
        return messages
    return [by_id[key] for key in branch_to(parents, leaf)]


def _attached(message: _ClaudeMessage, skipped: Skipped) -> list[str]:
    """Pastes and text files come with their text; `files` may list them again, by name alone."""
    read = [file for file in message.attachments or [] if file.extracted_content]
    names = {file.file_name for file in read}
    others = [*(message.attachments or []), *(message.files or [])]
    texts = [f"{f.file_name or 'Pasted'}:\n{code_block(f.extracted_content or '')}" for f in read]
    return texts + [left_out(_file_kind(f), skipped) for f in others if f.file_name not in names]


def _file_kind(file: _ClaudeFile) -> str:
    is_image = file.file_kind == "image" or _IMAGE_NAME.search(file.file_name or "")
    return "image" if is_image else "file"


def _artifact(found: re.Match[str]) -> str:
    arguments = {name: attribute(found, name) for name in ("title", "language")}
    return call_text(tool_call("artifacts", {**arguments, "content": found["body"]})) + "\n\n"


def branch_to(parents: dict[str, str | None], leaf: str | None) -> list[str]:
    """The ids from the root of a message tree down to `leaf`, or else to its last message."""
    node = leaf if leaf in parents else next(reversed(parents), None)
    branch: dict[str, None] = {}
    while node is not None and node in parents:
        if node in branch:
            raise Unreadable(f"message {node!r} is its own ancestor. Export the chat again.")
        branch[node] = None
        node = parents[node]
    return list(reversed(branch))
