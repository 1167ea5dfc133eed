"""The demo's script: what the user asks, what the model answers, and the captions.

Nothing here says when to fold, or what is saved. A caption's {fields} are filled in from the chat.
"""

from typing import NamedTuple

from .demo_project import FEET

Call = tuple[str, dict[str, str]]


class Step(NamedTuple):
    """One reply of the model's. `asking` is shown with its approval, and `after` once it ran."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    asking: str = ""
    after: str = ""
    fails: bool = False
    is_reviewed: bool = False  # its first result is pinned in review, and its last is closed


class Turn(NamedTuple):
    request: str
    caption: str  # shown while the request is a draft
    steps: tuple[Step, ...]


def _read(*paths: str) -> tuple[Call, ...]:
    return tuple(("read_file", {"path": path}) for path in paths)


def _search(pattern: str) -> tuple[Call, ...]:
    return (("search_files", {"pattern": pattern}),)


def _edit(path: str, old: str, new: str) -> tuple[Call, ...]:
    return (("edit_file", {"path": path, "old": old, "new": new}),)


def _run(module: str) -> tuple[Call, ...]:
    return (("run_command", {"command": f"python3 -m {module}"}),)


def _add_cell(cell: str) -> tuple[Call, ...]:
    last = '    return "  ".join(cells)'
    return _edit("report.py", last, f'    cells.append(f"{cell}")\n{last}')


def _done(text: str, task: str, note: str, after: str = "") -> Step:
    return Step(f"{text}\n\n<!-- task: {task} | done | {note} -->", after=after)


FOLDED = (
    "foldchat *folded* the finished task by itself, to a digest and its last reads. The request "
    "fell from *{before}* to *{sent}* tokens. The chat keeps it all."
)
REVIEW = "With */review on*, each request waits here first. This is all that the model will get."
CLOSED = "That log was noise. *c* closes it, and the request falls to *{sent}* tokens, top right."
PINNED = "The format matters. *p* pins it, so it is never folded. *Enter* sends the request."
STOPPED = "A step did not go as scripted, so the story ends here. *foldchat demo* starts it again."
ENDING = (
    "*Saved {saved} of the whole bill:* {paid}, where full history would cost {unfolded}. That is "
    "{calls} calls at example prices, with replies and cache misses.\n"
    "Next: *foldchat* starts your own chat, and *foldchat replay FILE* measures an old one. Or "
    "stay, and press *Ctrl+R* to see what was sent."
)

_FIX = "    return [value for value in values if value != -999]\n"
_COLD = Turn(
    "The report says that Ridge averaged under -100 C. Find out why, and fix it.",
    "A coding chat on a made-up project. The model's replies are *scripted*. The tools, the "
    "folding and every figure are *real*.",
    (
        Step("I'll start with the code.", (("list_files", {"pattern": "*"}),)),
        Step("", _read("report.py", "readings.py", "test_report.py")),
        Step("The mean is right, so it may be the data.", _read("logs/ridge.csv")),
        Step("Some hours say -999. Do the other stations do that?", _search("-999")),
        *(Step("", _read(f"logs/{name}.csv")) for name in FEET if name != "ridge"),
        Step(
            "Only Ridge does, and only in frost. The test should catch it.",
            _run("unittest"),
            asking="The model has read the code and the logs, a row for each call. A command "
            "waits for your yes. The demo answers *a* for you: yes to all.",
            after="The test really ran, in a temporary folder. It *fails*: its row says exit 1.",
            fails=True,
        ),
        Step(
            "-999 means no reading, so it must not count.",
            _edit("readings.py", "    return values\n", _FIX),
            asking="An edit waits too, behind its *diff*. Nothing is written before the yes.",
        ),
        Step("", _run("unittest")),
        _done(
            "Fixed. Ridge's sensor writes -999 when it ices up, and those hours were averaged in. "
            "`column` now skips them, and the test passes.",
            "Ridge average",
            "An iced sensor writes -999; column() in readings.py now skips it.",
            after="The test *passes*. But all those logs go out again with every request: "
            "*{sent}* tokens, on the meter at the bottom.",
        ),
    ),
)
_THANKS = Turn(
    "Works, thanks.",
    "",
    (_done("Good. The report is right again.", "Ridge average", "The user confirmed the fix."),),
)
_HEIGHTS = Turn(
    "New task: convert the heights in stations/ from feet to metres.",
    "A new subject becomes a new *task*. Before you send, the *on send* line under the draft says "
    "what will happen.",
    (
        Step("", _search("height_ft")),
        *(
            Step("", calls)
            for name, feet in FEET.items()
            for path, metres in [(f"stations/{name}.toml", round(feet * 0.3048))]
            for calls in (_read(path), _edit(path, f"height_ft = {feet}", f"height_m = {metres}"))
        ),
        Step("", _search("height_")),
        _done(
            "All eight station files now have `height_m`. No code read the old key.",
            "Heights in metres",
            "stations/*.toml have height_m in place of height_ft.",
        ),
    ),
)
_WEATHER = Turn(
    "New task: add rain, wind and humidity to the report.",
    "A third task. Folding needs no help, but you can overrule it before anything is sent.",
    (
        Step("I need the units first.", _read("FORMAT.md", "gateway.log"), is_reviewed=True),
        Step("", _read("report.py")),
        *(
            Step("", calls)
            for cell in (
                "{sum(column(station, 'rain')):5.1f} mm",
                "{max(column(station, 'wind')):4.0f} km/h",
                "{mean(column(station, 'humidity')):3.0f} %",
            )
            for calls in (_add_cell(cell), _run("report"))
        ),
        Step("", _run("unittest")),
        _done(
            "Each station's line now has its total rain, its highest wind and its mean humidity.",
            "Rain, wind and humidity",
            "line() in report.py adds total rain, highest wind and mean humidity.",
        ),
    ),
)
_RETURN = Turn(
    "Back to the Ridge average: note the iced sensor in FORMAT.md.",
    "Now back to the first task. Just name it: the *on send* line says what comes back.",
    (
        Step("", _edit("FORMAT.md", "the ground\n", "the ground; -999 if the sensor is iced\n")),
        _done(
            "`FORMAT.md` now says that -999 means an iced sensor, the value that `column` skips.",
            "Ridge average",
            "FORMAT.md documents -999.",
            after="The model took the first task up again. The request was *{sent}* tokens, "
            "where full history is *{full}*.",
        ),
    ),
)
STORY = (_COLD, _THANKS, _HEIGHTS, _WEATHER, _RETURN)
_OWN = [text for turn in STORY for step in turn.steps for text in (step.asking, step.after) if text]
CAPTIONS = len((*(turn for turn in STORY if turn.caption), *_OWN, FOLDED, REVIEW, CLOSED, PINNED))
