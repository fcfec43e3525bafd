"""Running tasks in local processes. Only a few are in flight at a time."""

import contextlib
import itertools
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from typing import Any, TypeVar

import loky

from admdp_bench.runs.work import Task, perform
from admdp_bench.terminal import compiling_is_news, say_compiling
from admdp_gym.compiled import on_compile

J = TypeVar("J")
Outcome = dict[str, Any]

DIED = {"error": "The worker process died, as after a crash or when memory runs out."}
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_LEAK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}
"""By default loky takes 300 MB of growth for a leak, and importing PyTorch is more than that."""

IN_FLIGHT = 4
"""The tasks in flight for each worker."""

_pickles: dict[str, bytes] = {}


def _start_worker(pickles: Mapping[str, bytes], lifeline: Any, first: Any) -> None:
    def watch() -> None:  # a parent that is killed outright cannot stop its workers
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent, and the pipe closes with the parent
        os._exit(1)

    if first is not None:  # only the worker that takes it says so
        on_compile(lambda: say_compiling() if first.acquire(False) else None)
    _pickles.update(pickles)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _perform_here(task: Task) -> Outcome:
    return perform(task, _pickles[task.game], _pickles.get(task.agent or ""))


def run_locally(
    tasks: Iterator[tuple[J, Task]], pickles: Mapping[str, bytes], workers: int
) -> Generator[tuple[J, Outcome], None, None]:
    """Each job with its outcome, as they finish."""

    def attempt(some: Iterator[tuple[J, Task]], alone: bool) -> Any:
        return _until_crash(some, pickles, *((1, 1) if alone else (workers, IN_FLIGHT * workers)))

    return isolating_crashes(attempt, tasks)


def isolating_crashes(
    attempt: Callable[[Iterator[tuple[J, Task]], bool], Any], tasks: Iterator[tuple[J, Task]]
) -> Generator[tuple[J, Outcome], None, None]:
    """After a crash the tasks that were in flight run alone, so that only the guilty one fails.

    `attempt(tasks, alone)` yields outcomes until a worker dies, and returns those then in flight.
    """
    while suspects := (yield from attempt(tasks, False)):
        each = iter(suspects)
        while guilty := (yield from attempt(each, True)):
            yield guilty[0][0], DIED


def _until_crash(
    tasks: Iterator[tuple[J, Task]], pickles: Mapping[str, bytes], workers: int, window: int
) -> Any:
    """Yields outcomes until the tasks end or a worker dies. Returns those then in flight."""
    context = loky.backend.get_context()
    first = context.Semaphore() if compiling_is_news() else None
    lifeline, held = context.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=_start_worker,
        initargs=(pickles, lifeline, first),
        env=_ONE_THREAD | _LEAK,
    )
    flying: dict[Any, tuple[J, Task]] = {}
    waiting: list[tuple[J, Task]] = []
    try:
        while True:
            waiting += itertools.islice(tasks, window - len(flying))
            while waiting:
                flying[pool.submit(_perform_here, waiting[0][1])] = waiting[0]
                del waiting[0]
            if not flying:
                return []
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                outcome = future.result()
                yield flying.pop(future)[0], outcome
    except BrokenExecutor:
        return [*flying.values(), *waiting]
    finally:
        pool.shutdown(kill_workers=bool(flying))
        lifeline.close()
        held.close()
