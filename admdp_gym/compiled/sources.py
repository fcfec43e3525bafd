"""The key under which compiled code is cached, which changes with any source that went into it.

Numba's cache watches only a function's own file. So the key becomes part of the function's name,
and covers its module, those of its structs, and all of ours that these import in turn.
"""

import functools
import hashlib
import importlib.util
import re
from collections.abc import Iterable
from pathlib import Path

from admdp_gym.compiled.watching import IMPORTED_AT

_OURS = "admdp_gym", "admdp_agents"
_IMPORT = re.compile(r"^ *from (admdp_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def is_ours(module: object) -> bool:
    """Whether a module is one of this project's, by its name."""
    return str(module).partition(".")[0] in _OURS


def source_key(modules: Iterable[str], *others: object) -> str | None:
    """A hash of those sources and of the `others`; None where code must not be cached.

    That is so for a user's code, which may depend on anything, and for a file that has been
    edited since it was imported.
    """
    pending, sources = list(modules), dict[str, str]()
    if not all(map(is_ours, pending)):
        return None
    pending.append(__package__)
    while pending:
        if (name := pending.pop()) not in sources and (file := _file_of(name)):
            if file.stat().st_mtime > IMPORTED_AT:
                return None
            sources[name] = text = file.read_text(encoding="utf-8")
            for module, names in _IMPORT.findall(text):
                pending += [module, *(f"{module}.{each}" for each in re.findall(r"\w+", names))]
    return hashlib.sha256(repr((sorted(sources.items()), others)).encode()).hexdigest()[:20]


@functools.cache
def _file_of(name: str) -> Path | None:
    """A module's file; None for a name that is no module."""
    package, *parts = name.split(".")
    spec = importlib.util.find_spec(package)
    place = Path(str(spec and spec.origin)).parent.joinpath(*parts)
    return next((f for f in (place / "__init__.py", place.with_suffix(".py")) if f.is_file()), None)
