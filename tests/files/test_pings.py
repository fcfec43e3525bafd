"""Traces as loggers write them, against plain pandas; and the answer in their own units."""

import json
from pathlib import Path

import gymnasium as gym
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from admdp_agents import RandomAgent, play
from admdp_gym import RecordRegret, largest_component, read_graph
from oracles import DATA, EPISODIC, PATHS, ROUTING, make, needs_data, started

INPUTS = Path(__file__).with_name("inputs")
LINKS = [("a", "a"), ("a", "b"), ("b", "a")]
SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%f+01:00",
    "%d.%m.%Y %H:%M:%S",
    "%m/%d/%y %I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S",
    "%b %d, %Y %H:%M:%S",
    "%d/%b/%Y:%H:%M:%S +0000",
    "%Y/%m/%d %H:%M:%S",
    "%Y%m%d%H%M%S",
    "unix",
]


def table_of(env):
    """The losses in the file's units, for a game with `scale=(0, 4096)`."""
    return env.loss_table() * 4096


@given(
    st.sampled_from(SPELLINGS),
    st.sampled_from(["previous", "worst", "skip"]),
    st.sampled_from([None, "15min"]),
    st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ",")]),
    st.integers(0, 10**6),
)
@settings(max_examples=80)
def test_a_log_gives_the_game_that_pandas_gives(
    tmp_path_factory, spelling, missing, every, marks, seed
):
    rng, grid = (
        np.random.default_rng(seed),
        pd.date_range("2024-03-13 22:00", periods=40, freq="5min"),
    )
    rows = pd.DataFrame(
        [(t, *link) for t in grid for link in LINKS], columns=["time", "source", "target"]
    )
    rows["rtt"] = rng.integers(1, 4 * 4000, len(rows)) / 4
    lost = (rng.random(len(rows)) < 0.1) | rows["time"].isin(grid[17:20])
    rows = rows[~lost | rows["time"].isin(grid[[0, -1]])].sample(frac=1, random_state=seed)
    rows["time"] += pd.to_timedelta(rng.integers(0 if every else -20, 20, len(rows)), "s")

    steps = rows.assign(time=rows["time"].dt.round("5min"))
    wide = steps.pivot(index="time", columns=["source", "target"], values="rtt")[LINKS]
    wide = wide.resample(every or "5min").mean()
    filled = {
        "previous": wide.ffill().bfill(),
        "worst": wide.fillna(wide.max().max()),
        "skip": wide.dropna(),
    }

    unix = (rows["time"] - pd.Timestamp(0)) // pd.Timedelta("1ms")
    swap = str.maketrans({",": marks[0], ".": marks[1]})
    rows.assign(
        time=unix if spelling == "unix" else rows["time"].dt.strftime(spelling),
        rtt=[f"{value:,.2f}".translate(swap) for value in rows["rtt"]],
        remarks=rng.choice(["", "slow link"], len(rows)),
    ).to_csv(file := tmp_path_factory.mktemp("log") / "log.csv", sep=";", index=False)
    env = started(losses=file, missing=missing, every=every, scale=(0, 4096))
    np.testing.assert_allclose(table_of(env), filled[missing])


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("jitter.csv", {}, [10, 11, 12]),
        ("jitter.csv", {"window": ("2024-03-14 10:05", None)}, [11, 12]),
        ("jitter.csv", {"window": ("", "2024-03-14 10:05")}, [10]),
        ("gap.csv", {"missing": "previous"}, [10, 10, 12, 12, 14]),
        ("gap.csv", {"missing": "worst"}, [10, 24, 12, 24, 14]),
        ("gap.csv", {"missing": "skip"}, [10, 12, 14]),
        ("gap.csv", {"every": "10min"}, [10, 12, 14]),
        ("spreadsheet.csv", {}, [1340.25, 14.5]),
        ("trace_with_time.csv", {"graph": INPUTS / "trace_with_time.csv"}, [10, 11]),
        ("trace_with_time.csv", {"every": 2}, [10.5]),
    ],
)
def test_the_first_links_losses(name, arguments, expected):
    assert (
        table_of(started(losses=INPUTS / name, scale=(0, 4096), **arguments))[:, 0].tolist()
        == expected
    )


def test_a_lost_ping_is_never_free():
    arguments = {
        "losses": INPUTS / "lost_pings.csv",
        "source": "a",
        "target": "b",
        "adversary": None,
    }
    for scale in None, "max", "rank", (0, 100):
        with pytest.raises(ValueError, match="missing_values"):
            gym.make(ROUTING, scale=scale, **arguments)
    env = gym.make(ROUTING, missing_values=[-1], missing="worst", scale=(0, 100), **arguments)
    assert play(RandomAgent(), env).original.comparator.loss == 60


def test_monthly_steps_and_links_that_are_probed_in_turn():
    months = pd.DataFrame(
        {"a->a": np.arange(30) / 32}, pd.date_range("2022-01", periods=30, freq="MS")
    )
    assert started(losses=months).loss_table().tolist() == months.to_numpy().tolist()
    assert make(losses=months.drop(months.index[5:9]), missing="previous").rules.horizon == 30
    rng, links = np.random.default_rng(0), [(u, w) for u in "abc" for w in "abc"]
    rows = [
        (1.7e9 + 90 * t + 10 * i + rng.integers(-3, 4), *link, t / 256)
        for t in range(200)
        for i, link in enumerate(links)
    ]
    table = started(
        losses=pd.DataFrame(rows, columns=["time", "source", "target", "v"])
    ).loss_table()
    assert (table == np.arange(200)[:, None] / 256).all()


def test_ambiguous_dates_are_settled_by_an_argument():
    frame = pd.DataFrame({"date": ["01/02/2024", "02/01/2024"], "a->a": [0.25, 0.5]})
    tables = [
        started(losses=frame, dayfirst=first).loss_table().ravel().tolist()
        for first in (True, False)
    ]
    assert tables == [[0.5, 0.25], [0.25, 0.5]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"every": "1ns"}, "the limit is 100,000,000"),
        ({"every": "often"}, "every must be a time"),
        ({"window": (0, 5)}, "this trace's times are dates"),
        ({"window": ("2030-01-01", None)}, "holds no step. The trace runs from 2024-03-14 10:00"),
        ({"missing": "zero"}, "Unknown missing"),
    ],
)
def test_a_bad_argument(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(losses=INPUTS / "gap.csv", **arguments)


def test_a_gap_past_the_limit_is_refused_unless_it_is_skipped():
    frame = pd.DataFrame({"step": [0, 1, 2, 10**12], "a->a": 0.5})
    with pytest.raises(ValueError, match="the limits are.*jump from 2 to 1e"):
        make(losses=frame, missing="previous")
    assert make(losses=frame, missing="skip").rules.horizon == 4


def test_a_graphs_options_reach_its_trace():
    dead_end, one_way = INPUTS / "trace_dead_end.csv", INPUTS / "trace_one_row_per_link.csv"
    as_file = {"name": "file", "path": dead_end, "largest_component": True}
    for graph in as_file, largest_component(read_graph(dead_end)):
        assert started(graph=graph, losses=dead_end).loss_table().tolist() == [[0.1, 0.2]]
    for graph in {"name": "file", "path": one_way, "directed": False}, nx.complete_graph("abc"):
        assert started(graph=graph, losses=one_way).loss_table().tolist() == [
            [0.1, 0.3, 0.1, 0.2, 0.3, 0.2]
        ]
    assert len(read_graph(INPUTS / "trace_with_time.csv", columns={"step": "time"}).edges) == 2
    assert len(read_graph(INPUTS / "detour.csv").edges) == 4


def test_rounds_of_a_path_game_with_a_lost_sample_and_a_lost_round():
    rows = [
        (0, "s", "t", 0.25),
        (1, "s", "t", None),
        (1, "s", "u", 0.5),
        (1, "u", "t", 0),
        (3, "s", "t", 1),
    ]
    frame = pd.DataFrame(rows, columns=["round", "source", "target", "loss"])
    with pytest.raises(ValueError, match="step 1 on the edge s -> t"):
        gym.make(PATHS, graphs=frame)
    for missing, least in ("previous", 1.75), ("worst", 2.75), ("skip", 1.25):
        env = gym.make(PATHS, graphs=frame, missing=missing)
        assert play(RandomAgent(), env, measure="dynamic").comparator.loss == least


@given(st.sampled_from(["max", "rank", (20, 60)]), st.integers(0, 10**6))
@settings(max_examples=20)
def test_the_originals_best_route_is_networkxs_on_the_raw_sums(scale, seed):
    graph = nx.complete_graph(5, nx.DiGraph)
    raw = np.random.default_rng(seed).lognormal(3, 1, (6, 20))
    nx.set_edge_attributes(graph, dict(zip(graph.edges, raw.sum(axis=0), strict=True)), "sum")
    env = gym.make(ROUTING, graph=graph, losses=raw, scale=scale, source=0, target=4, hold=2)
    result = play(RandomAgent(), env, visits=True, points=6)
    route = env.unwrapped.rules.edges[result.original.comparator.policy, 1].tolist()
    length, path = nx.single_source_dijkstra(graph, 0, 4, weight="sum")
    assert ([0, *route], result.original.comparator.loss) == (path, pytest.approx(2 * length))
    assert result.original.loss == pytest.approx((result.visits * raw).sum())


ROUNDS = [
    nx.DiGraph(
        [("s", "t", {"loss": 9.0 * t - 7}), ("s", "u", {"loss": 3}), ("u", "t", {"loss": -2})]
    )
    for t in range(6)
]
RAW = np.random.default_rng(0).normal(0, 50, (6, 4))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ADMDP-v0", {"graph": "two_loops", "losses": RAW}),
        (EPISODIC, {"losses": RAW.reshape(6, 2, 1, 2)}),
        (PATHS, {"graphs": ROUNDS}),
    ],
)
def test_under_an_affine_scale_the_originals_regret_is_a_multiple_in_every_measure_and_driver(
    name, arguments
):
    low = 0 if name == PATHS else -200  # a path's two ways have different numbers of edges
    if name == PATHS:
        arguments = {
            "graphs": [
                nx.DiGraph((u, w, {"loss": abs(x)}) for u, w, x in g.edges(data="loss"))
                for g in ROUNDS
            ]
        }
    env = gym.make(name, scale=(low, low + 400), **arguments)
    for measure in "realised", "dynamic", {"name": "piecewise", "breaks": [3]}:
        result = play(RandomAgent(), env, measure=measure)
        assert result.original.regrets == pytest.approx(400 * result.regrets)
    native, sync = (
        gym.make_vec(name, 2, *mode, scale=(low, low + 400), **arguments)
        for mode in ((), ("sync", None, [RecordRegret]))
    )
    for envs in native, sync:
        envs.reset(seed=0), envs.step([0, 1]), envs.reset()
        for _ in range(40):
            envs.step([0, 1])
    ours, theirs = (
        [r[0].original.losses.tolist() for r in e.get_attr("results")] for e in (native, sync)
    )
    assert ours == theirs
    assert play(RandomAgent(), gym.make(name, horizon=3)).original is None


def test_play_leads_with_the_answer_and_check_shows_what_was_read(admdp):
    flags = "--game", ROUTING, "--losses", INPUTS / "detour.csv", "--source", "a", "--target", "z"
    out = admdp("play", *flags, "--scale", "20,100")[1]
    assert " ".join(out.splitlines()[2].split()) == "Best fixed route 30 a -> z"
    score = json.loads(admdp("play", *flags, "--scale", "20,100", "--json")[1])
    assert (score["original"]["best_loss"], score["best_loss"]) == (60, pytest.approx(6 / 80))
    shown = " ".join(admdp("check", INPUTS / "gap.csv")[1].split())
    for fact in (
        "Links 2,",
        "10:00:00 to 2024-03-14 10:20:00",
        "every 0:05:00",
        "3 of 10",
        "10 to 24",
    ):
        assert fact in shown


@needs_data
def test_seattle_with_jitter_and_lost_rows(admdp, tmp_path):
    rows, rng = pd.read_csv(DATA / "seattle_rtt_12.csv"), np.random.default_rng(0)
    seconds = 300 * rows["step"] + rng.integers(-4, 5, len(rows))
    rows["step"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(seconds, "s")
    rows.sample(frac=0.98, random_state=0).to_csv(tmp_path / "pings.csv", index=False)
    flags = "--source", 11, "--target", 21, "--scale", "max", "--missing", "previous"
    out = admdp("play", "--game", ROUTING, "--losses", tmp_path / "pings.csv", *flags)[1]
    assert out.startswith("Mean loss a round, in seconds")
    assert out.splitlines()[2].endswith("11 -> 15 -> 21")
    assert "688 rounds" in out
