"""The files that a user's code reads while a game is played, such as a model's weights.

A stored game lists them with their hashes, and is played again when one has changed.
"""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from admdp_bench.runs.users_code import in_library_folder, users_modules

Reads = dict[str, str | None]
"""Each file's hash, or None for one that was looked for and not found."""

_CACHES = ".pyc", ".nbi", ".nbc"
_NOT_FILES = "/proc/", "/sys/", "/dev/"
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL


def content_hash(path: Path) -> str | None:
    """The hash of a file, or of the names in a folder; None if there is neither."""
    with contextlib.suppress(OSError):
        if path.is_dir():
            return hashlib.sha256(ascii(sorted(path.iterdir())).encode()).hexdigest()
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


class _Watch:
    """All that one worker has read in one run: a later game may use what an earlier one loaded."""

    def __init__(self) -> None:
        self.run, self.active = "", False
        self.reads: Reads = {}
        self.written: set[Path] = set()
        self.imported: set[str] = set()
        sys.addaudithook(self._audit)

    def begin(self, run: str) -> None:
        """Forget another run, and the modules that it imported."""
        if run != self.run:
            for name in self.imported:
                sys.modules.pop(name, None)
            self.run, self.reads, self.written, self.imported = run, {}, set(), set()

    def note(self, path: Path) -> None:
        """Keep the hash that a file has when it is first read."""
        name, active = str(path), self.active
        ignored = name.startswith(_NOT_FILES) or path.suffix in _CACHES or in_library_folder(name)
        if not (ignored or name in self.reads or path in self.written):
            self.active = False
            self.reads[name], self.active = content_hash(path), active

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.active or event not in ("open", "os.listdir", "os.scandir"):
            return
        by_import = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
        if isinstance(arguments[0], str | bytes | os.PathLike) and not by_import:
            path = Path(os.fsdecode(arguments[0])).absolute()
            if event == "open" and arguments[2] & _WRITING:
                self.written.add(path)
            else:
                self.note(path)


_the_watch = functools.cache(_Watch)  # an audit hook cannot be removed, so there is only one


@contextlib.contextmanager
def noting_reads(run: str) -> Iterator[Reads]:
    """Gives a dict that holds, afterwards, all that users' code has read here in this run."""
    watch = _the_watch()
    watch.begin(run)
    known, watch.active = set(sys.modules), True
    try:
        yield watch.reads
    finally:
        watch.active = False
        for name, module in users_modules(sys.modules.keys() - known).items():
            watch.imported.add(name)
            if module.__file__:
                watch.note(Path(module.__file__))
