"""Running an experiment: check it, play what the folder lacks, and write the report."""

import contextlib
import functools
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import loky

from admdp_bench.runs import pools, work
from admdp_bench.runs.cluster import run_on_dask
from admdp_bench.runs.experiment import read_experiment
from admdp_bench.runs.fingerprints import own_source
from admdp_bench.runs.plan import Plan, make_plan
from admdp_bench.runs.reads import content_hash
from admdp_bench.runs.records import COMPARATOR, Failure, Job, Manifest
from admdp_bench.runs.store import Store
from admdp_bench.terminal import progress_bar
from admdp_gym.core import checks
from admdp_gym.files.paths import PathLike
from admdp_gym.scoring.timeline import IMPURE, same_checksum


def run(
    experiment: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    report: bool = True,
    agents: Sequence[Any] = (),
    only: Sequence[str] = (),
    seeds: int | Sequence[int] | None = None,
    instances: int | Sequence[int] | None = None,
) -> Manifest:
    """Run an experiment into a folder. Games that the folder holds already are not played again.

    Args:
        experiment: A shipped name, a TOML file, or a dict of the same form.
        out: The folder.
        workers: The local processes; by default one for each core.
        scheduler: The address of a Dask scheduler, in place of local processes.
        progress: False hides the progress bar.
        report: False writes only the stored results, which `load` reads.
        agents: Your own, to play every game too: each a name, a dict or an agent.
        only: Play only the games whose labels hold one of these texts; or for a text that is in no
            game's label, such agents.
        seeds, instances: In place of the experiment's own. With these, as with `only`, the tables
            and the report keep what the folder held.

    Returns:
        The run's record, whose `failures` lists what did not finish.

    Raises:
        ValueError: For any mistake in the experiment, with its key, before anything runs.

    Examples:
        >>> experiment = {"seeds": 1, "games": [{"horizon": 100}], "agents": ["QLearning"]}
        >>> run(experiment, "first", workers=1, progress=False, report=False).failures
        []
    """
    read, folder = read_experiment(experiment)
    plan = make_plan(
        read.changed(agents, seeds, instances), folder, [only] if isinstance(only, str) else only
    )
    is_part = bool(only) or seeds is not None or instances is not None
    return run_plan(plan, out, workers, scheduler, progress, report, is_part)


def run_plan(
    plan: Plan,
    out: PathLike,
    workers: int | None,
    scheduler: str | None,
    progress: bool,
    report: bool,
    is_part: bool = False,
) -> Manifest:
    """The same, for an experiment that has been checked. A part joins what the folder holds."""
    checks.exclusive("scheduler", workers=None if scheduler is None else workers)
    workers = checks.integer("workers", loky.cpu_count() if workers is None else workers, 1, 1024)
    store, manifest = Store(out), plan.manifest
    with store.locked():
        earlier = store.require_usable()

        def record() -> Manifest:
            return earlier.joined(manifest) if earlier and is_part else manifest

        stale = list(_stale(store, manifest))
        if earlier and store.has_outputs() and _drops_rows(store, earlier, record(), stale):
            store.set_outputs_aside()
        for job in stale:
            store.discard(job)
        missing = sum(store.get(job) is None for job in manifest.jobs())
        if missing or earlier != record():
            store.remove_outputs()
        store.save_manifest(record())
        bar = progress_bar("Games and comparators", missing)
        with bar if progress else contextlib.nullcontext(lambda done: None) as move:
            where = scheduler or min(workers, missing)
            errors = list(_finish(plan, store, where, move)) if missing else []
        manifest.failures = _failures([*errors, *_impure(store, manifest)])
        store.save_manifest(record())
        if report:
            from admdp_bench.reports.writing import write_report

            write_report(store)
    return manifest


def _stale(store: Store, manifest: Manifest) -> Iterator[Job]:
    """The stored jobs that read a file which has changed since."""
    hash_now = functools.cache(lambda name: content_hash(Path(name)))
    for job in manifest.jobs():
        reads = outcome.reads if (outcome := store.get(job)) else {}
        if any(hash_now(name) != then for name, then in reads.items()):
            yield job


def _drops_rows(store: Store, earlier: Manifest, record: Manifest, stale: Iterable[Job]) -> bool:
    """Whether the folder's tables show a game that the new ones will not."""
    kept = {job.key for job in record.jobs()} - {job.key for job in stale}
    return any(job.key not in kept for job, _, _ in store.pairs(earlier))


def _finish(
    plan: Plan, store: Store, where: int | str, move: Callable[[int], None]
) -> Iterator[tuple[Job, dict[str, Any]]]:
    """Play and store what the folder lacks. Gives the jobs that failed, with their errors."""
    this_run = secrets.token_hex(8)

    def task(job: Job) -> work.Task:
        game, agent = job.variant.fingerprint, job.agent.fingerprint if job.agent else None
        watched = any(plan.parcels[key].has_users_code for key in (game, agent) if key)
        return work.Task(game, agent, job.seed, own_source(), this_run if watched else None)

    tasks = ((job, task(job)) for job in plan.manifest.jobs() if store.get(job) is None)
    pickles = {key: parcel.pickle for key, parcel in plan.parcels.items()}
    if isinstance(where, str):
        outcomes = run_on_dask(tasks, pickles, where)
    else:
        outcomes = pools.run_locally(tasks, pickles, where)
    with contextlib.closing(outcomes):
        for done, (job, outcome) in enumerate(outcomes, start=1):
            if "error" in outcome:
                yield job, outcome
            else:
                store.put(job, outcome)
            move(done)


def _impure(store: Store, manifest: Manifest) -> Iterator[tuple[Job, dict[str, Any]]]:
    """The games whose agent, perhaps in another process, met other losses than the comparator."""
    for job, played, best in store.pairs(manifest):
        if not same_checksum(played.checksum, best.checksum):
            yield job, {"error": IMPURE}


def _failures(errors: Iterable[tuple[Job, dict[str, Any]]]) -> list[Failure]:
    failures: dict[tuple[str, str, str], Failure] = {}
    for job, outcome in errors:
        game, agent = job.game.label, job.agent.label if job.agent else COMPARATOR
        first = Failure(game=game, agent=agent, **outcome)
        failures.setdefault((game, agent, first.cause.split(":")[0]), first).count += 1
    return [failures[key] for key in sorted(failures)]
