"""What a newcomer reads: how to connect an agent, and the screen's part of the help."""

HELP = """\
| Conversations | |
|---|---|
| ● ○ · | Calling now; waiting for the agent; from an earlier run |
| ■ | Held for your review |
| ! | It has a notice that you have not seen |
| 41k → 18k | The tokens that the agent last sent, and those that went on |
| saved | Of the whole bill so far. The cache makes old tokens cheap, so it is less than the cut |
| Tab, Shift+Tab | Move between the command line, the conversations and the panes |
| Up, Down | In the list, choose a conversation |
| PgUp, PgDn | Scroll the transcript. Drag with the mouse to copy |

What you pin, close or restore acts on the agent's next call, or on the one that is held. The line \
at the foot takes only commands: write to the model in the agent.

A single-letter key acts on the row under the cursor, once Ctrl+T or Tab has taken you to the \
tree, the log or the transcript.
"""


def connecting(url: str, upstream: str) -> str:
    """As Markdown."""
    agent, other = ("codex", "claude") if "openai" in upstream else ("claude", "codex")
    return f"""\
In another terminal, start {agent} like this (or {other}, opencode or pi):

```sh
foldchat wrap {agent}
```

Or give any agent one of these base URLs. It keeps its own key:

- `{url}` for Anthropic's API
- `{url}/v1` for OpenAI's

Its conversations appear here, and you can pin, close and restore what the next call sends. \
`/review on` holds each request until you let it go.
"""
