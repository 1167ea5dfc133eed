"""Reasoning that comes inside the text."""

import pytest

from foldchat.app.providers.replies import Reasoning, Retracted
from foldchat.app.providers.transport.inline_reasoning import Splitter


def split(pieces):
    splitter, reasoning, text = Splitter(), "", ""
    events = [event for piece in pieces for event in splitter.feed(piece)]
    for event in [*events, *splitter.finish()]:
        if isinstance(event, Retracted):
            reasoning, text = text, ""
        elif isinstance(event, Reasoning):
            reasoning += event.text
        else:
            text += event.text
    return reasoning.strip(), text


def outcomes(sent):
    ways = [list(sent), *([sent[:at], sent[at:]] for at in range(len(sent)))]
    return {split(pieces) for pieces in ways}


MARKS = [
    *((f"<{name}>", f"</{name}>") for name in ("think", "thinking", "thought", "reasoning")),
    ("<Think>", "</Think>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_closed_close_only_and_unclosed_however_they_are_split(opening, closing):
    for gap in ("", "\n"):
        ending = f"Add them.{gap}{closing}{gap * 2}It is 5."
        assert outcomes(f"{gap}{opening}{ending}") == {("Add them.", "It is 5.")}
        assert outcomes(ending) == {("Add them.", "It is 5.")}
    assert outcomes(f"{opening}It is 5.") == {("It is 5.", "")}


@pytest.mark.parametrize(
    ("sent", "reasoning", "text"),
    [
        ("<think>a</think>\n<think>b</think>c", "ab", "c"),
        ("</think>\n\nc", "", "c"),
        ("<think>a</think>\n\n    code", "a", "    code"),
        ("<think>Split at `</think>`.</think>c", "Split at `</think>`.", "c"),
        ("<think>The </think> tag.</think>c", "The </think> tag.", "c"),
        ("<think>a</think>b\n</think>\nc", "a", "b\n</think>\nc"),
        ("<think>a</think>\n<answer>c</answer>\n", "a", "c"),
        ("<|start|>assistant<|channel|>final<|message|>c<|return|>", "", "c"),
        ("<|channel|>analysis<|message|>a<|channel|>final<|message|>c<|end|>", "a", "c"),
        ("analysisAdd.assistantfinalc", "analysisAdd.", "c"),
        ("<|begin_of_thought|>a<|end_of_thought|><|begin_of_solution|>c", "a", "c"),
    ],
)  # fmt: skip
def test_other_shapes(sent, reasoning, text):
    assert outcomes(sent) == {(reasoning, text)}


@pytest.mark.parametrize(
    "sent",
    [
        "Strip `</think>` first.",
        "Strip `a.</think>b` first.",
        "It ends with </think>\nand then answers.",
        'Call text.split("</think>")[-1].',
        "```xml\nhm\n</think>\n```\nLike so.",
        "An example\n\n    hm\n    </think>\n\nof it.",
        "> hm.</think>\n\nThat is a leak.",
        "The closing tag is:\n\n</think>\n\nLook for it.",
        "It writes\n<think>\nhm\n</think>\nand then answers.",
        "<think> and </think> wrap its reasoning.",
        "</think> is the closing tag.",
        "<reasoning> tags hold it.",
        "`<think>` opens it.",
        "<answer>5</answer>",
        "[Think](https://example.com) is a link.",
        "  \n<thin",
    ],
)
def test_an_answer_that_speaks_of_a_mark_stays_whole(sent):
    assert outcomes(sent) == {("", sent)}
