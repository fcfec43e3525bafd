"""When the compiler runs, and for how long."""

import time
from collections.abc import Callable
from typing import Any

from numba.core import event

IMPORTED_AT = time.time()
"""A file that is newer than this may differ from its module in memory."""


class _Stopwatch(event.Listener):  # type: ignore[misc]
    """Sums the CPU time under the compiler's lock, which loading from the cache also holds."""

    def __init__(self) -> None:
        self.seconds, self._depth, self._began = 0.0, 0, 0.0

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._began = time.process_time()

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.process_time() - self._began


class _Once(event.Listener):  # type: ignore[misc]
    """Calls back when the compiler starts on something, and has been at work for a second."""

    def __init__(self) -> None:
        self.waiting: Callable[[], None] | None = None
        self.since: float | None = None

    def on_start(self, _: Any) -> None:
        self.since = self.since or time.process_time()
        if self.waiting is not None and time.process_time() - self.since > 1:
            call, self.waiting = self.waiting, None
            call()

    def on_end(self, _: Any) -> None:
        pass


_stopwatch, _once = _Stopwatch(), _Once()
event.register("numba:compiler_lock", _stopwatch)
event.register("numba:compile", _once)


def compile_seconds() -> float:
    """The CPU time that this process has spent on compiling, and on loading compiled code."""
    return _stopwatch.seconds


def on_compile(call: Callable[[], None] | None) -> None:
    """Have `call` called once, when compiling next keeps the user waiting.

    Args:
        call: It replaces any earlier one. None only removes that.
    """
    _once.waiting, _once.since = call, None
