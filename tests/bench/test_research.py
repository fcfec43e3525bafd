"""Instances, grids, measures, diagnostics, tuning, and adding one's own agent or game."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import admdp_bench
from admdp_agents import QLearning, RandomAgent, play
from admdp_bench import load, load_visits, report, run, summarise, tune
from admdp_bench.runs.experiment import read_experiment
from admdp_bench.runs.plan import make_plan
from oracles import K3, ROOT

STORED = Path(__file__).with_name("format_2")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The stored folder's experiment, played by today's code."""
    out = tmp_path_factory.mktemp("research")
    assert not run(STORED / "experiment.toml", out, workers=1).failures
    return out


@pytest.mark.slow
def test_every_row_is_what_play_gives(folder):
    ends = load(folder, final=True)
    assert list(load(folder))[10:] == [
        "instance",
        "adversary.gap",
        "epsilon",
        "measure",
        "diagnostic_steps",
    ]
    assert ends["agent"].unique().tolist() == ["Q, epsilon=0.01", "Q, epsilon=0.3", "Counting"]
    rows = ends[ends["game"].str.startswith("planted")].dropna(subset="epsilon").to_dict("records")
    assert len(rows) == 2 * 2 * (3 + 1)  # with no gap, the instances are one game
    for row in rows:
        adversary = {"name": "planted", "gap": row["adversary.gap"]}
        env = gym.make(
            "ADMDP-v0", graph=K3, adversary=adversary, horizon=2000, instance=row["instance"]
        )
        for agent, column in (
            (QLearning(row["epsilon"]), "regret"),
            (RandomAgent(), "random_regret"),
        ):
            assert play(agent, env, row["seed"]).regret == row[column]
    counted = load(folder).dropna(subset="diagnostic_steps")
    assert counted["diagnostic_steps"].tolist() == counted["t"].tolist() != []
    assert counted[counted["game"] == "switching"]["t"].unique().tolist() == [500, 1000, 1500, 2000]


@pytest.mark.slow
def test_intervals_take_the_instance_as_their_unit(folder):
    ends = load(folder, final=True).query("game == 'switching'")
    first, second, _ = ends.pivot_table("regret", "instance", "agent", sort=False).T.to_numpy()
    lines = (folder / "table.md").read_text().replace(",", "").splitlines()
    means, gaps = (line.split("|")[4] for line in lines if line.startswith("| switching"))
    for cell, samples in (means, second), (gaps, second - first):
        low, high = stats.ttest_1samp(samples, 0).confidence_interval()
        assert float(cell.split("±")[1].strip("* ")) == pytest.approx((high - low) / 2, abs=0.5)
    assert any("piecewise regret at T mean of 3 instances" in line for line in lines)


def test_instances_of_a_trace_are_one_game():
    games = [{"graph": "two_loops", "losses": [[0, 1, 0, 1]]}, {"label": "own", "instance": 7}]
    experiment = {"instances": 3, "games": games, "agents": ["QLearning"]}
    planned = make_plan(*read_experiment(experiment)).manifest.games
    assert [[variant.instance for variant in game.variants] for game in planned] == [[0], [7]]


@pytest.mark.slow
def test_the_summary_is_the_interquartile_mean_of_shares(folder):
    ends = load(folder, final=True).query("measure == 'realised'")
    assert summarise(ends)["games"].tolist() == [2, 2, 2]
    learnable = ends[ends["adversary.gap"] == 0.4]
    summary = summarise(learnable).set_index("agent")
    for agent, rows in learnable.groupby("agent"):
        shares = rows.groupby("instance")["regret"].mean() / rows["random_regret"].mean()
        assert summary["share"][agent] == pytest.approx(stats.trim_mean(shares, 0.25))
    page = (folder / "report.html").read_text()
    assert page.index("<h2>Summary") < page.index("<h2>Tables")


@pytest.mark.slow
def test_grids_diagnostics_and_visits_get_figures_unasked(folder):
    names = {path.stem for path in (folder / "figures").iterdir()}
    assert {"01-planted-by-adversary-gap-sweep", "03-switching-q-epsilon-sweep"} <= names
    assert {"03-switching-steps-diagnostic", "03-switching-counting-visits"} <= names


@pytest.mark.slow
def test_panels_can_be_composed(folder):
    table, (left, middle, right) = load(folder), Figure().subplots(1, 3)
    assert admdp_bench.plot_curves(table, left, game="switching") is left
    means = table.query("game == 'switching' and agent == 'Counting'").groupby("t")["regret"].mean()
    (line,) = (line for line in left.lines if line.get_label() == "Counting")
    assert (line.get_ydata().tolist(), left.get_ylabel()) == (
        pytest.approx(means.tolist()),
        "Piecewise regret",
    )
    admdp_bench.plot_sweep(table.query("game == 'switching'"), "epsilon", middle)
    assert (middle.get_xticks().tolist(), middle.get_legend_handles_labels()[1]) == (
        [0.01, 0.3],
        ["Q"],
    )
    admdp_bench.plot_visits(load_visits(folder), right, agent="Counting")
    env = gym.make(
        "ADMDP-v0", graph=K3 | {"states": 4}, adversary="switching", horizon=2000
    ).unwrapped
    best = [env.rules.edge_name(e) + " ★" for e in play(QLearning(), env).comparator.lasso.cycle]
    assert {label.get_text() for label in right.get_yticklabels()[: len(best)]} == set(best)
    with pytest.raises(ValueError, match="Name one of the table's games"):
        admdp_bench.plot_curves(table, left)


@pytest.mark.slow
def test_an_agent_keeps_its_colour_and_labels_are_text_unless_math(folder):
    table = load(folder).query("game == 'switching'").replace({"agent": {"Counting": "$x^2$"}})
    alone, together = (
        admdp_bench.plot_curves(t, Figure().subplots())
        for t in (table[table["agent"] == "$x^2$"], table)
    )
    assert alone.lines[0].get_color() == together.lines[2].get_color()
    assert alone.lines[0].get_label() == r"\$x^2\$"
    table.attrs = table.attrs | {"math": True}
    assert admdp_bench.plot_curves(table, Figure().subplots()).lines[2].get_label() == "$x^2$"


@pytest.mark.slow
def test_a_folder_of_format_2_opens_whole(tmp_path):
    """Never regenerate this folder: it stands for what users have stored."""
    copy, kept = shutil.copytree(STORED, tmp_path / "old"), pd.read_csv(STORED / "results.csv")
    pd.testing.assert_frame_equal(load(copy)[kept.columns], kept)
    assert load_visits(copy)["visits"].sum() == 3 * 6 * 2000
    page = report(copy).read_text()
    assert "42 of 42 games finished" in page
    assert "have no intervals" in page  # its instances shared their seeds
    rows = re.findall(r"\| switching \|.*", (copy / "table.md").read_text())
    assert ["±" in row for row in rows] == [False, False]


GAME = {"horizon": 50}


@pytest.mark.parametrize(
    ("game", "agent", "message"),
    [
        ({}, {"grid": {"epsilon": 0.1}}, "agents[0]: grid.epsilon: give a list"),
        ({}, {"grid": {"epsilon": [0.1, 0.1]}}, "agents[0]: grid.epsilon: a value is repeated"),
        ({}, {"grid": {"eps": [0.1]}}, "agents[0]: The agent 'QLearning' has no parameter 'eps'"),
        ({}, {"grid": {"epsilon": [0.1, 7]}}, "agents[0]: epsilon must be"),
        (
            {},
            {"grid": dict.fromkeys("abcdefghijkl", range(1000))},
            "agents[0]: grid: it has 1.00e+36",
        ),
        ({"grid": {"horizon": [5]}}, {}, "games[0]: grid.horizon: a grid cannot vary this"),
        ({}, {"tune": {"epsilon": {"low": 1, "high": 0}}}, "agents[0]: tune.epsilon: give a list"),
        (
            {},
            {"tune": {"epsilon": {"low": 0, "high": 1, "log": True}}},
            "tune.epsilon: give a list",
        ),
        (
            {},
            {"tune": {"discount": [0.5], "epsilon": [2]}},
            "agents[0]: tune.epsilon: epsilon must",
        ),
        ({"measure": "piecewise"}, {}, "games[0]: measure: The measure piecewise needs breaks"),
        ({"instances": 0}, {}, "games[0].instances: give a count"),
        ({"instances": 2, "instance": 1}, {}, "games[0]: Both instance and instances"),
        ({"points": 0}, {}, "games[0]: points must be"),
    ],
)
def test_a_mistake_names_its_key_before_anything_runs(tmp_path, game, agent, message):
    experiment = {"games": [GAME | game], "agents": [{"name": "QLearning"} | agent]}
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        run(experiment, tmp_path / "out")
    assert (message in str(caught.value), (tmp_path / "out").exists()) == (True, False)


def test_tuning_holds_out_repeats_and_resumes(admdp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("e.toml").write_text(
        "seeds = [0, 1000]  # kept\ninstances = 2\n[[games]]\nhorizon = 5000\n"
        '[[agents]]\nname = "QLearning"\n'
        "tune = { epsilon = { low = 1e-2, high = 1, log = true } }\n"
        '[[agents]]\nname = "RandomAgent"\n'
    )
    options = {"trials": 4, "instances": 2, "workers": 1, "progress": False}
    tune("e.toml", "results/e-tuning", **options)
    early = {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/*/games/*/*")}
    first = json.loads(Path("results/e-tuning/trials.json").read_text())
    assert admdp("tune", "e.toml", "--trials", 8, "--instances", 2, "--workers", 1)[0] == 0
    assert (
        early.items()
        < {p: p.stat().st_mtime_ns for p in tmp_path.glob("results/*/games/*/*")}.items()
    )
    trials, played = (
        json.loads(Path("results/e-tuning/trials.json").read_text()),
        load("results/e-tuning"),
    )
    assert (trials[:4], len(trials)) == (first, 8)
    assert (set(played["seed"]), set(played["instance"])) == (
        {1000_001_001, 1001_001_001},
        {1000, 1001},
    )
    best, text = min(trials, key=lambda trial: trial["score"]), Path("e-tuned.toml").read_text()
    assert tomllib.loads(text)["agents"] == [
        {"name": "QLearning", **best["settings"]},
        {"name": "RandomAgent"},
    ]
    envs = [gym.make("ADMDP-v0", horizon=5000, instance=i) for i in (1000, 1001)]
    ours, random = (
        sum(play(a, e, i * 10**6 + 1001).regret for i, e in enumerate(envs, start=1000))
        for a in (QLearning(**best["settings"]), RandomAgent())
    )
    assert (best["score"], "# kept" in text) == (pytest.approx(ours / random), True)


@pytest.mark.slow
def test_ones_own_agent_joins_part_of_a_shipped_experiment(admdp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("from admdp_agents import QLearning\nclass Mine(QLearning): ...")
    assert "no label holds 'nowhere'" in admdp("run", "league", "--only", "nowhere")[2]
    words = "run theorems --agent mine:Mine --only FollowTheLeader --seeds 3,4 --workers 1"
    status, out, _ = admdp(*words.split(), "--only", "τ = 0.5", "--only", "omdp, ALT")
    ends = load("results/theorems", final=True).query("horizon > 10_000")
    assert (status, set(ends["seed"])) == (0, {3, 4})
    assert ends.groupby("game")["agent"].agg(set).to_dict() == {
        "OMDP, alternating": {"FollowTheLeader", "Mine"},
        "τ = 0.5": {"Mine"},
    }
    assert "1. Mine" in out


def test_a_shipped_experiment_can_be_printed_and_is_valid(admdp):
    assert tomllib.loads(admdp("show", "theorems")[1])["seeds"] == 16


@pytest.mark.slow
@pytest.mark.usefixtures("real_workers")
def test_ones_own_game_is_played_under_admdp_run(admdp, tmp_path):
    shutil.copy(ROOT / "examples" / "own_game.py", tmp_path)
    (tmp_path / "e.toml").write_text(
        'seeds = 1\ninstances = 2\nagents = [{ name = "QLearning" }, { name = "OMDP" }, '
        '{ name = "SB3Agent", algorithm = "A2C" }]\n[[games]]\nid = "own_game:Hallway-v0"\n'
        'horizon = 200\nmeasure = "pseudo"\n[[games]]\nid = "MixingMDP-v0"\nhorizon = 5\n'
    )
    assert admdp("run", tmp_path / "e.toml", "--out", tmp_path / "out", "--workers", 1)[0] == 0
    ends = load(tmp_path / "out", final=True).query("game == 'Hallway-v0'")
    assert ends["agent"].tolist() == ["QLearning", "A2C"] * 2
    expected = play(
        QLearning(), gym.make("Hallway-v0", horizon=200, instance=1), 10**6, measure="pseudo"
    )
    assert ends["regret"].iloc[2] == expected.regret
    assert "Hallway-v0(horizon=10000" in admdp("list")[1]
