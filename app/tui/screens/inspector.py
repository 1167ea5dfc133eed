"""The inspector: a request as segments, as raw JSON, as what changed, and in figures."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

import msgspec
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Action
from foldchat.folding.log.ids import Ref
from foldchat.folding.prompt.segments import Prompt
from foldchat.folding.prompt.status import Status
from foldchat.widgets.controls.bars import Bar, KeyBar
from foldchat.widgets.controls.spans import Paragraph, Spans, SpanWidget
from foldchat.widgets.plain.text import one_line
from foldchat.widgets.transcript import Row, Transcript
from foldchat.widgets.views.labels import DOT
from foldchat.widgets.views.meter import Gauge, Meter, table
from foldchat.widgets.views.request_views import SegmentList, changes

from ...errors import FoldchatError
from ...replay.history import History
from ...session.session import Request, Session
from ...store.requests import SentInfo

VIEWS = {"segments": "Segments", "json": "Raw JSON", "changes": "Changes", "budget": "Budget"}


class Page(NamedTuple):
    """One request. Only one that is not yet sent has a `request`, and can be changed."""

    title: str
    facts: str
    status: Status
    body: bytes
    before: Prompt
    limits: Limits = Limits()
    decisions: Sequence[Action] = ()
    request: Request | None = None
    warning: str = ""
    gauge: Gauge | None = None


def chat_pages(
    session: Session,
    planner: Callable[[], Request],
    gauge: Callable[[Request], Gauge],
    warning: str,
) -> tuple[Callable[[int], Page], int]:
    """Every request that was sent, then the next one: a page by its number, and their count."""
    sent, history = session.requests.listed(), History(session.chat.log)

    def page(number: int) -> Page:
        earlier = (each for each in reversed(sent[:number]) if each.purpose != "helper")
        before = next((session.requests.prompt(each) for each in earlier), Prompt())
        if number < len(sent):
            return past_page(session, sent[number], history, before)
        request = planner()
        return _next_page(session, request, before, warning)._replace(gauge=gauge(request))

    return page, len(sent) + 1


def past_page(session: Session, sent: SentInfo, history: History, before: Prompt) -> Page:
    prompt, body = session.requests.read(sent)
    title = "A call of the helper" if sent.purpose == "helper" else f"As sent at m{sent.message}"
    status = Status(history.with_messages(sent.message), prompt)
    facts = f"{sent.model} · ~{sent.estimate:,} tokens"
    return Page(title, facts, status, body, before, Limits(ratio=sent.estimate / prompt.tokens))


def _next_page(session: Session, request: Request, before: Prompt, warning: str) -> Page:
    plan, call = request.plan, request.call
    return Page(
        "The next request",
        f"mode {plan.mode} · ~{call.estimate:,} tokens · ~{call.expected_cached:,} cached",
        Status(plan.after, plan.prompt),
        request.body,
        before,
        request.packet.limits,
        [action for action in plan.actions if action.is_decision],
        request,
        session.refusal(request) if plan.refusal else warning,
    )


# These two leave Enter to the screen. A priority binding would overtake the keys typed before it.
class _Segments(SegmentList):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "open"


class _Text(Transcript):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "open"


class Inspector(Screen[Request | None]):
    """With `review`, it answers with the very request that is on screen, to be sent."""

    DEFAULT_CSS = """
    Inspector { overflow: hidden; }
    Inspector SegmentList, Inspector Transcript { border: round $foreground 25%; }
    Inspector SegmentList:focus, Inspector Transcript:focus { border: round $primary; }
    Inspector SegmentList { height: 3fr; }
    Inspector Transcript { height: 2fr; }
    Inspector Paragraph { padding: 0 1; max-height: 4; }
    """
    AUTO_FOCUS = "SegmentList"
    BINDINGS = [
        Binding("enter,ctrl+s", "send", "Send", id="inspector.send"),
        Binding("p", "act('pin')", "Pin", id="pin"),
        Binding("c", "act('close')", "Close", id="close"),
        Binding("r", "act('restore')", "Restore", id="restore"),
        Binding("u", "act('unpin')", "Unpin", id="unpin"),
        Binding("z", "act('undo')", "Undo", id="undo"),
        Binding("left", "turn(-1)", "Earlier", id="inspector.earlier"),
        Binding("right", "turn(1)", "Later", id="inspector.later"),
        Binding("y", "copy", "Copy JSON", id="copy"),
        *(
            Binding(str(key), f"view('{name}')", show=False, id=f"inspector.{name}")
            for key, name in enumerate(VIEWS, 1)
        ),
        Binding("escape", "back", "Back", id="inspector.back"),
    ]

    def __init__(
        self,
        page: Callable[[int], Page],
        count: int,
        *,
        start: int | None = None,
        act: Callable[[str, Ref], Awaitable[Spans]] | None = None,
        review: str | None = None,
    ) -> None:
        super().__init__()
        self._page_at, self._count, self._act, self._review = page, count, act, review
        self._number = count - 1 if start is None else start
        self.page, self.view = page(self._number), "segments"
        self.header, self.tabs, self.notice = Bar(), Bar(), Paragraph()
        self.segments, self.text = _Segments(), _Text(follow=False)
        self.meter = Meter(has_legend=True)

    def compose(self) -> ComposeResult:
        yield from (self.header, self.tabs, self.segments, self.text)
        yield from (self.meter, self.notice, KeyBar())

    def on_mount(self) -> None:
        self._show(((self._review, "warning"),) if self._review else ())
        self.segments.go_to_newest()
        self._show_text()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "send":
            return self._review is not None and self.page.request is not None
        if action == "turn":
            return 0 <= self._number + (1 if parameters == (1,) else -1) < self._count
        return action != "act" or (self.page.request is not None and self.view == "segments")

    def action_send(self) -> None:
        if self.is_active and self.page.request and not self.page.request.plan.refusal:
            self.dismiss(self.page.request)

    def action_back(self) -> None:
        if self.is_active:
            self.dismiss(None)

    def action_view(self, name: str) -> None:
        self.view = name
        self._show()
        self.set_focus(self.segments if name == "segments" else self.text)

    def action_turn(self, step: int) -> None:
        self._load(self._number + step)

    async def action_act(self, name: str) -> None:
        if self._act:
            self._load(self._number, await self._act(name, Ref(self.segments.ref)))

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.page.body.decode())
        self.notice.show((f"Copied the body: {len(self.page.body):,} bytes.", "success"))

    def on_span_widget_clicked(self, event: SpanWidget.Clicked) -> None:
        self.action_view(event.name if event.name in VIEWS else "budget")

    def on_listing_highlighted(self) -> None:
        self._show_text()

    def _load(self, number: int, said: Spans = ()) -> None:
        try:
            self.page, self._number = self._page_at(number), number
        except FoldchatError as error:
            said = ((str(error), "error"),)
        self._show(said)

    def _show(self, said: Spans = ()) -> None:
        page = self.page
        name = "Inspector" if self._review is None else "Review"
        left = ((name, "bold primary"), DOT, (page.title, "bold"))
        self.header.show(left, ((one_line(page.facts), "muted"),))
        looks = {True: "bold reverse primary", False: "soft"}
        tabs = tuple(
            (f" {key} {label} ", f"{looks[view == self.view]} @{view}")
            for key, (view, label) in enumerate(VIEWS.items(), 1)
        )
        self.tabs.show(tabs, ((f"request {self._number + 1} of {self._count}", "muted"),))
        self.notice.show(*(said or ([(page.warning, "warning")] if page.warning else [])))
        self.meter.display = bool(page.gauge) and self.view == "segments"
        if page.gauge:
            self.meter.show(page.gauge)
        self.segments.display = self.view == "segments"
        self.segments.show(page.status, page.decisions, page.limits)
        self._show_text()
        self.refresh_bindings()

    def _show_text(self) -> None:
        if self.view == "json":
            body = msgspec.json.format(self.page.body, indent=2).decode()
            rows = [Row("json", "task", (), body, "json")]
        elif self.view == "changes":
            rows = changes(self.page.before, self.page.status.prompt, self.page.limits)
        elif self.view == "budget":
            gauge = self.page.gauge or Gauge.of(self.page.status.prompt, self.page.limits)
            rows = [Row("budget", "task", (), table(gauge))]
        else:
            rows = self.segments.detail()
        self.text.set_rows(rows)
