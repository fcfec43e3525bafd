"""Running tasks on a Dask cluster (extra `dask`)."""

import contextlib
import functools
import itertools
import logging
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any

from admdp_bench.runs.pools import IN_FLIGHT, J, Outcome, isolating_crashes
from admdp_bench.runs.work import Task, perform
from admdp_gym.core import extras

_ONE_AT_A_TIME = threading.Lock()
"""Games hold Python's lock anyway, and deep RL libraries seed global generators."""

_FETCH_SECONDS = 5
"""The wait for a finished result. It may have been lost with its worker, and is then made again."""


def run_on_dask(
    tasks: Iterator[tuple[J, Task]], pickles: Mapping[str, bytes], address: str
) -> Generator[tuple[J, Outcome], None, None]:
    """Each job with its outcome, as they finish."""
    distributed = extras.require("distributed", "dask")
    try:
        with _quiet_logs(), distributed.Client(address, timeout=10, set_as_default=False) as client:
            attempt = functools.partial(_until_crash, distributed, client, pickles)
            yield from isolating_crashes(attempt, tasks)
    except (OSError, CancelledError, distributed.client.ClosedClientError):
        raise ConnectionError(
            f"The Dask scheduler at {address} does not answer, or was lost. Finished games are "
            "safe; start it again, and run the same command."
        ) from None


def _until_crash(
    distributed: Any,
    client: Any,
    pickles: Mapping[str, bytes],
    tasks: Iterator[tuple[J, Task]],
    alone: bool,
) -> Any:
    """Yields outcomes until the tasks end or Dask gives one up. Returns those then in flight.

    Dask counts a worker's death against every task that was assigned to it, started or not.
    """
    # Pickles go as tasks, which Dask sends again if their worker dies.
    sent = functools.cache(lambda key: key and client.submit(bytes, pickles[key], pure=False))
    flying, threads, counted = dict[Any, tuple[J, Task]](), -1, 0.0
    while True:
        if client.status != "running":
            raise ConnectionError
        if time.monotonic() > counted + 1:
            before, threads, counted = threads, sum(client.nthreads().values()), time.monotonic()
            if before and not threads:
                warnings.warn(
                    "The Dask scheduler has no workers, so the run waits. Start one with: "
                    f"dask worker {client.scheduler.address}",
                    stacklevel=2,
                )
        window = 1 if alone else IN_FLIGHT * max(1, threads)
        for job, task in itertools.islice(tasks, max(0, window - len(flying))):
            arguments = tuple(task), sent(task.game), sent(task.agent)
            flying[client.submit(_perform_there, *arguments, pure=False)] = job, task
        if not flying:
            return []
        done = [future for future in flying if future.done()]
        for future in done:
            try:
                outcome = future.result(timeout=_FETCH_SECONDS)
            except TimeoutError:
                break  # to see whether any worker is left
            except distributed.KilledWorker:
                client.cancel(list(flying))
                return list(flying.values())
            yield flying.pop(future)[0], outcome
        time.sleep(0.0 if done else 0.005)


@contextlib.contextmanager
def _quiet_logs() -> Iterator[None]:
    """Dask logs a traceback for each call that a lost scheduler fails."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(before)


def _perform_there(task: Any, game: bytes, agent: bytes | None) -> Outcome:
    with _ONE_AT_A_TIME:
        return perform(Task(*task), game, agent)
