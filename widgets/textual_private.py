"""Every use of Textual's private parts. Check each before raising its bound in pyproject.toml."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Protocol

from textual.app import App
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget
from textual.worker import WorkerFailed


class QuietCrashApp(App[None]):
    """Keeps its first error in `crash`. Textual would print local variables, such as an API key."""

    crash: Exception | None = None

    def _handle_exception(self, error: Exception) -> None:
        cause = error.error if isinstance(error, WorkerFailed) else error
        self.crash = self.crash or (cause if isinstance(cause, Exception) else error)
        super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        pass


class LeanScreen(Screen[None]):
    """It has no tooltips or toasts, and draws no frame that the app would throw away."""

    _is_drawn = False

    def _extend_compose(self, widgets: list[Widget]) -> None:
        pass

    def _compositor_refresh(self) -> None:
        if self.app._batch_count:
            self.refresh()
        else:
            super()._compositor_refresh()
            self._is_drawn = True

    async def _invoke_and_clear_callbacks(self) -> None:
        # Textual would run what waits for the first refresh before it.
        if self._is_drawn or not self.is_current:
            await super()._invoke_and_clear_callbacks()


class InputFilter(Protocol):
    def feed(self, data: str) -> str:
        """What may be parsed now."""

    def overdue(self) -> str:
        """What it has held back long enough."""


def filter_terminal_input(new_filter: Callable[[], InputFilter]) -> None:
    """Passes input through a filter before it is parsed, by replacing the driver's parser."""
    from textual.drivers import linux_driver

    class Parser(linux_driver.XTermParser):  # type: ignore[name-defined,misc]
        def __init__(self, debug: bool = False) -> None:
            super().__init__(debug)
            self._filter = new_filter()

        def feed(self, data: str) -> Iterable[Message]:
            passed = self._filter.feed(data)
            if passed or not data:  # an empty string means the end of input
                yield from super().feed(passed)

        def tick(self) -> Iterable[Message]:
            if overdue := self._filter.overdue():
                yield from super().feed(overdue)
                self._timeout_time = 0.0  # or Esc would be waited for twice
            yield from super().tick()

    linux_driver.XTermParser = Parser  # type: ignore[attr-defined]


class _Forgiving:
    def __init__(self, file: IO[str]) -> None:
        self._file, self.fileno = file, file.fileno

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


def outlive_terminal() -> None:
    """Once the terminal has closed, output is thrown away.

    Textual's writing thread would die, and the app would then wait for ever on its full queue.
    """
    from textual.drivers import linux_driver

    class Writer(linux_driver.WriterThread):  # type: ignore[name-defined,misc]
        def __init__(self, file: IO[str]) -> None:
            super().__init__(_Forgiving(file))

    linux_driver.WriterThread = Writer  # type: ignore[attr-defined]
