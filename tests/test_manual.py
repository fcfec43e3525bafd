"""The examples, the tutorial and the code in the README and the docs all run."""

import re
import runpy
import shlex
import subprocess
import sys

import pytest

from admdp_bench import load
from interface import documented, public_names
from oracles import ROOT

pytestmark = pytest.mark.slow

EXAMPLES = sorted(set((ROOT / "examples").glob("*.py")) - {ROOT / "examples/ppo_vector.py"})
TUTORIAL, NETWORK = ROOT / "docs/tutorial.md", ROOT / "docs/your-network.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = {
    f"{page.name}-{i}": code
    for page in PAGES
    if page not in (TUTORIAL, NETWORK)
    for i, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda p: p.name)
def test_examples(example, capsys):
    runpy.run_path(str(example), run_name="__main__")
    assert "regret=" in capsys.readouterr().out


def test_the_vector_ppo_example_finds_the_phase_only_with_the_clock(capsys):
    train = runpy.run_path(str(ROOT / "examples/ppo_vector.py"))["train"]
    assert train(clock=True, horizon=512) < train(clock=False, horizon=512) / 2
    assert "regret=" in capsys.readouterr().out


def follow(page, tmp_path):
    """A block under a line that ends in a file's name is that file, and a shell block is run."""
    blocks = re.findall(r"(?:`([\w.]+)`:)?\n\n```(\w+)\n(.*?)```", page.read_text(), re.DOTALL)
    programs = {"python": [sys.executable], "admdp": [sys.executable, "-m", "admdp_bench"]}
    for name, language, text in blocks:
        if name:
            (tmp_path / name).write_text(text)
        for program, *words in map(shlex.split, text.splitlines() if language == "sh" else ()):
            if program != "pip":
                subprocess.run([*programs[program], *words], cwd=tmp_path, check=True)


def test_your_own_network(tmp_path):
    follow(NETWORK, tmp_path)
    ends = load(tmp_path / "results/network-tuned", final=True)
    assert set(ends["best_policy"]) == {"Oslo -> Bonn -> Rome"}
    assert ends["best_fixed_mean_loss"].to_numpy() == pytest.approx(48, abs=0.5)
    assert str(ends["date"][0]).startswith("2026-03-08 23:55")


def test_the_tutorial(tmp_path):
    follow(TUTORIAL, tmp_path)
    assert (tmp_path / "figure.png").stat().st_size > 10_000
    assert not load(tmp_path / "results/study-tuned", final=True)["warnings"].map(len).any()
    assert "Forgetful" in (tmp_path / "results/league/table.md").read_text()


def test_the_site_builds_with_every_page_and_public_name(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    reference = "".join(page.read_text() for page in tmp_path.glob("reference*.html"))
    for package in "admdp_gym", "admdp_agents", "admdp_bench", "admdp_gym.compiled":
        classes_and_functions = [
            name for name, value in public_names(package).items() if documented(value)
        ]
        assert [n for n in classes_and_functions if f'id="{package}.{n}"' not in reference] == []


@pytest.mark.parametrize("block", BLOCKS)
def test_code_in_the_manual(block, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    exec(BLOCKS[block], {"__name__": "__main__"})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
