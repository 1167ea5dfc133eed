"""The report of a quiz or of the user's own questions, as data and as text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from textwrap import wrap
from typing import Any

from foldchat.folding.log.events import Called
from foldchat.widgets.plain.text import one_line, plural

from ..usage.accounts import Totals
from ..usage.statistics import percent, price, share_of, table
from .asking import Answer, Result

ANSWER_LINES, WIDEST = 4, 100
_FOUND = {True: "found", False: "MISSING", None: "too large"}
_AGREE = {True: "✓ agree", False: "✗ DIFFER", None: "? no verdict"}
_JUDGES = {"model": ", judged by the model"}


def result_lines(number: int, result: Result, width: int) -> str:
    question, answers = result.question, result.answers
    source = f", from {question.source}" if question.source else ""
    lines = [f"\n{number}. {one_line(question.text)}"]
    lines.append(f"expected: {one_line(', '.join(question.expected))}{source}")
    rows = [(name, _FOUND[each.found], _size(each)) for name, each in answers.items()]
    for heading, answer in zip(table(rows, left=3), answers.values(), strict=True):
        text = "(it only asked to unfold)" if answer.text == "" else one_line(answer.text or "")
        room = max(20, min(width, WIDEST) - 6)
        wrapped = wrap(text, room, max_lines=ANSWER_LINES, placeholder=" …")
        lines += [heading, *(f"  {line}" for line in wrapped)]
    if result.judge:
        lines.append(_AGREE[result.agree] + _JUDGES.get(result.judge, ""))
    return "\n   ".join(lines)


def summary(
    model: str, results: Sequence[Result], calls: Sequence[Called], is_complete: bool
) -> dict[str, Any]:
    """What `--json` prints. Its `questions` can be given to --questions."""
    pairs = (result.answers.values() for result in results)
    known = [reduced for full, reduced in pairs if full.found]
    verdicts = [result.agree for result in results if result.agree is not None]
    totals = Totals.of(calls)
    return {
        "model": model,
        "complete": is_complete,
        "known": len(known),
        "survived": sum(bool(answer.found) for answer in known),
        "judged": len(verdicts),
        "agreed": sum(verdicts),
        "agreement": share_of(sum(verdicts), len(verdicts)),
        "calls": totals.calls,
        "input_tokens": sum(call.input or call.estimate for call in calls),
        "output_tokens": totals.output if all(c.output is not None for c in calls) else None,
        "cost": None if totals.unpriced else totals.cost,
        "estimated": any(call.input is None for call in calls),
        "questions": [_row(result) for result in results],
    }


def summary_lines(data: Mapping[str, Any]) -> Iterator[str]:
    rows = data["questions"]
    if rows and not data["complete"]:
        yield f"Stopped after {plural(len(rows), 'question')}."
    if data["judged"]:
        share = f"{data['agreed']} of {data['judged']} agree ({percent(data['agreement'])})"
        has_full = any(next(iter(row["answers"].values()))["text"] is not None for row in rows)
        yield f"{share}." if has_full else f"{share} with the expected answer."
    if unclear := sum(bool(row["source"]) and row["agree"] is None for row in rows):
        yield f"No verdict on {plural(unclear, 'question')}: compare those answers yourself."
    if rows:
        found = {n: sum(bool(r["answers"][n]["found"]) for r in rows) for n in rows[0]["answers"]}
        scores = ", ".join(f"{name} {number}" for name, number in found.items())
        yield f"Found, of {len(rows)}: {scores}."
    if data["known"]:
        yield f"Of the {data['known']} found under full history, {data['survived']} survived."
    tokens = f"{'~' if data['estimated'] else ''}{data['input_tokens']:,} tokens in"
    if data["output_tokens"] is not None:
        tokens += f", {data['output_tokens']:,} out"
    cost = "price unknown" if data["cost"] is None else price(data["cost"], data["estimated"])
    yield f"This run: {plural(data['calls'], 'call')}, {tokens}, {cost}."


def _row(result: Result) -> dict[str, Any]:
    return {
        "question": result.question.text,
        "expected": result.question.expected,
        "source": result.question.source or None,
        "answers": {name: asdict(answer) for name, answer in result.answers.items()},
        "agree": result.agree,
        "judge": result.judge,
    }


def _size(answer: Answer) -> str:
    unfolds = f", after {plural(answer.unfolds, 'unfold')}" if answer.unfolds else ""
    return f"{answer.tokens:,} tokens{unfolds}"
