"""Every release's public names keep working, and each has a docstring whose example runs."""

import doctest
import importlib
import inspect
import json
import pkgutil
from pathlib import Path

import pytest

import admdp_gym
from interface import PACKAGES, documented, interface, public_names
from oracles import ROOT

SNAPSHOTS = sorted(Path(__file__).with_name("interfaces").glob("*.json"))
PUBLIC = {
    f"{package}.{name}": value
    for package in PACKAGES
    for name, value in public_names(package).items()
    if documented(value)
}
MODULES = [
    module.name
    for package in ("admdp_gym", "admdp_agents", "admdp_bench")
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    if ">>>" in Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8")
]


def still_takes(now, then):
    """Whether every call that the old arguments allowed has the same meaning."""
    if then is None or now is None:
        return then is None

    def same(new, old):
        return old in (new, new.partition("=")[0])

    placed = [each for each in then if each[0] != "*"]
    named = [each for each in then if each[0] == "*"]
    added = [new for new in now[len(placed) :] if not any(same(new, old) for old in named)]
    return (
        len(now) >= len(placed)
        and all(map(same, now, placed))
        and all(any(same(new, old) for new in now) for old in named)
        and all("=" in new or new.startswith(("**", "...")) for new in added)
    )


@pytest.mark.parametrize(
    ("now", "kept"),
    [
        (["a", "b=1", "c=0", "*k=2", "*j=3"], True),
        (["a=0", "b=1", "*k=2"], True),
        (["b=1", "a", "*k=2"], False),
        (["a", "b=2", "*k=2"], False),
        (["a", "b=1"], False),
        (["a", "b=1", "*k=2", "*j"], False),
    ],
)
def test_what_counts_as_a_break(now, kept):
    assert still_takes(now, ["a", "b=1", "*k=2"]) == kept


@pytest.mark.parametrize("snapshot", SNAPSHOTS, ids=lambda path: path.stem)
def test_a_releases_names_and_arguments_still_work_or_are_in_the_changelog(snapshot):
    today, then = interface(), json.loads(snapshot.read_text())
    broken = [k for k, v in then.items() if k not in today or not still_takes(today[k], v)]
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert [name for name in broken if f"`{name.rpartition('.')[2]}`" not in changelog] == []


def test_every_public_name_is_in_a_snapshot():
    """After adding one, run `python tests/interface.py > tests/interfaces/VERSION.json`."""
    known = {name for snapshot in SNAPSHOTS for name in json.loads(snapshot.read_text())}
    assert sorted(interface().keys() - known) == []


def test_the_module_that_stored_data_sets_name():
    old = importlib.import_module("admdp_gym.observations")
    assert old.ClockObservation is admdp_gym.ClockObservation


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_has_each_argument(name):
    value = PUBLIC[name]
    text = inspect.getdoc(value)
    assert text
    if inspect.isfunction(value) or "__init__" in vars(value):
        names = [] if getattr(value, "_is_protocol", False) else inspect.signature(value).parameters
        assert [each for each in names if each not in text] == []


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_docstrings(module, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(importlib.import_module(module), optionflags=doctest.ELLIPSIS)
    assert tried > failed == 0
