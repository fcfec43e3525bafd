import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from pylatexenc.latex2text import LatexNodes2Text
from scipy import stats

from admdp_bench import load, plot_curves, report, run
from admdp_bench.reports import sections
from admdp_bench.reports.statistics import Estimate
from admdp_bench.reports.style import agent_styles
from admdp_bench.reports.tables import spell
from oracles import CONTINUOUS, K3, MIXING

pytestmark = pytest.mark.slow

GAME = "=1+1 <script>document.title='x'</script> | a_b"
AGENT = r"_$\frac$ 100% & <i>{#1}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tau = [{"id": MIXING, "horizon": 50, "contraction": c, "label": str(c)} for c in (0.2, 0.8)]
    experiment = {
        "title": "<b>Title</b>",
        "seeds": 4,
        "horizons": [300, 3000],
        "games": [
            {"label": GAME, "graph": K3, "note": "<u>note</u>"},
            {"label": "negative", "graph": "two_loops"}
            | {"adversary": {"name": "switching", "gap": 0.5, "at": 0.5}},
            {"label": "sampled", "id": CONTINUOUS, "horizon": 20},
            *(game | {"sweep": {"name": "δ", "value": game["contraction"]}} for game in tau),
        ],
        "agents": ["ReductionPlayer", {"name": "QLearning", "label": AGENT}, "OMDP"],
    }
    run(experiment, out := tmp_path_factory.mktemp("report"), workers=1)
    return out


def test_the_table_holds_the_means_and_the_paired_differences(folder):
    ends = load(folder, final=True).query("game == 'negative' and horizon == 3000")
    first, second = (ends[ends["agent"] == a]["regret"].array for a in ("ReductionPlayer", AGENT))
    lines = (folder / "table.md").read_text().replace("−", "-").replace(",", "").splitlines()
    means, gaps = (
        [list(map(float, pair)) for pair in re.findall(r"([-+\d.]+) ± ([\d.]+)", line)]
        for line in lines
        if line.startswith("| negative | 3000 |")
    )
    for (value, margin), samples in zip(means + gaps, [first, second, second - first], strict=True):
        low, high = stats.ttest_1samp(samples, 0).confidence_interval()
        assert value == pytest.approx(np.mean(samples), abs=0.5)
        assert margin == pytest.approx((high - low) / 2, abs=0.5)
    assert [("†" in line) for line in lines if line.startswith(("| sampled", "| 0.2"))] == [
        True,
        False,
        False,
    ]
    assert spell(Estimate(-1234.4, 56.0), 1300) == "[−1,234, 1,300] ± 56"


def test_labels_stay_text(folder):
    assert pd.read_csv(folder / "results.csv")["game"][0] == "'" + GAME
    assert load(folder)["game"][0] == GAME
    assert r"\<script\>document.title='x'\</script\> \| a\_b" in (folder / "table.md").read_text()
    tex = (folder / "table.tex").read_text()
    header = next(line for line in tex.splitlines() if line.startswith("{Game}"))
    assert len(re.findall(r"(?<!\\)&", header)) == 3
    assert not re.search(r"\\frac|(?<!\\)[$%#_]", tex)
    assert "100% & <i>{#1}" in LatexNodes2Text().latex_to_text(header)


def test_figures(folder, tmp_path, monkeypatch):
    drawn, finish = {}, sections.finish

    def noting(axes, caption):
        drawn[axes.get_title(), axes.get_xlabel()] = (
            axes,
            {
                text.replace("\n", " ").replace(r"\$", "$").strip(): line
                for line, text in zip(*axes.get_legend_handles_labels(), strict=True)
            },
        )
        return finish(axes, caption)

    monkeypatch.setattr(sections, "finish", noting)
    copy = shutil.copytree(folder, tmp_path / "copy")
    for name in "09-gone-time.pdf", "my notes.pdf":
        (copy / "figures" / name).touch()
    assert report(copy).read_bytes() == (folder / "report.html").read_bytes()
    names = {path.name for path in (copy / "figures").iterdir()}
    assert {"02-negative-horizon.pdf", "04--sweep.png", "time-taken.pdf", "my notes.pdf"} <= names
    assert len(names) == 2 * 10 + 1

    ends = load(folder, final=True)
    means = ends.groupby(["game", "agent", "horizon"])["regret"].mean()
    axes, lines = drawn[GAME, "Horizon T"]
    slope = np.diff(np.log10(means[GAME, "ReductionPlayer"]))[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert any(text.startswith(f"ReductionPlayer: slope {slope:.2f} ± ") for text in lines)
    bound = lines["ReductionPlayer: bound of Theorem 4.1"].get_ydata()
    assert (bound > means[GAME, "ReductionPlayer"]).all()

    axes, lines = drawn["negative", "Horizon T"]
    line = lines[f"{AGENT}: no slope, not clearly above 0"]
    assert list(line.get_ydata()) == pytest.approx(means["negative", AGENT].tolist())
    assert axes.get_yscale() == "symlog"
    assert axes.get_ylim()[0] < means["negative", AGENT, 3000] < 0

    colours = {
        (text.partition(":")[0], to_hex(line.get_color()))
        for _, lines in drawn.values()
        for text, line in lines.items()
        if text != "The comparator"
    }
    assert len(colours) == len(set(dict(colours).values())) == 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is absent")
def test_the_page_in_a_browser(folder, tmp_path):
    """The page is moved away from its folder, and a script is added that says what has loaded."""
    probe = """<script>onload = () => document.body.textContent = JSON.stringify({
        title: document.title, text: document.body.innerText,
        top: document.images[0].getBoundingClientRect().top,
        widths: [...document.images].map(image => image.naturalWidth),
        markup: document.querySelectorAll("script, i, u, [src]:not([src^='data:'])").length,
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth})
    </script></body>"""
    page = tmp_path / "page.html"
    page.write_text((folder / "report.html").read_text().replace("</body>", probe))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom window-size=600,800"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert seen["title"] == "<b>Title</b>"
    assert seen["widths"] == [1020] * 10
    assert seen["top"] < 500
    assert (seen["markup"], seen["overflow"]) == (1, 0)
    for text in GAME, AGENT, "<u>note</u>", "Realised regret", "† marks an inexact comparator":
        assert text in seen["text"]


def test_ten_agents_differ_in_colour_and_in_marker():
    agents = ["QLearning", "Q-learning, clock", "QLearning, epsilon=0.1", *"abcdefg"]
    styles = agent_styles(agents).values()
    assert [len({style[key] for style in styles}) for key in ("color", "marker")] == [10, 10]


def test_a_curve_has_points_at_the_adversarys_breaks_and_marks_them(tmp_path):
    game = {"adversary": {"name": "switching", "at": 0.37}, "horizon": 1000}
    run({"seeds": 1, "games": [game], "agents": ["QLearning"]}, tmp_path, report=False)
    rows = load(tmp_path)
    curve, best, mark = plot_curves(rows, y="reward").lines[:3]
    assert {370, 409} <= {*curve.get_xdata()}
    assert (curve.get_ydata()[-1], best.get_ydata()[-1]) == tuple(
        -rows.iloc[-1][["loss", "best_loss"]]
    )
    assert list(mark.get_xdata()) == [370, 370]
