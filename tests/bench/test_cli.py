import json
import os
import subprocess
import sys

import pytest

from admdp_agents import QLearning, play
from admdp_gym import GAMES
from oracles import DATA, ROOT, make, needs_data


def test_play_as_json_is_the_librarys_result(admdp):
    flags = ["--graph", "complete:states=3", "--adversary", '{"name": "planted", "gap": 0.4}']
    flags += ["--horizon", "1e3", "--start", 2, "--instance", 1, "--max-cycle-length", 2]
    status, out, _ = admdp("play", *flags, "--agent", "QLearning:epsilon=.2", "--seed", 4, "--json")
    env = make(
        graph={"name": "complete", "states": 3},
        adversary={"name": "planted", "gap": 0.4},
        **{"horizon": 1000, "start": 2, "instance": 1, "max_cycle_length": 2},
    )
    result = play(QLearning(epsilon=0.2), env, 4)
    assert status == 0
    assert json.loads(out) == {
        "loss": result.loss,
        "best_loss": result.comparator.loss,
        "regret": result.regret,
        "regret_upper": result.regret,
        "exact": True,
    }


def test_play_prints_labels_as_text(admdp, tmp_path):
    (tmp_path / "t.csv").write_text("t,[red]a->b\x1b,b\x1b->b\x1b,b\x1b->[red]a\n0,4,2,4")
    flags = ["--losses", tmp_path / "t.csv", "--columns", "step=t", "--scale", "0,4", "--hold", 9]
    _, out, err = admdp("play", *flags)
    assert r"[red]a -> b\x1b, then repeat b\x1b -> b\x1b" in out
    assert "Best loss    5.0 (exact)" in out
    assert "9/9" in err


@needs_data
def test_play_on_the_seattle_trace(admdp):
    flags = ["--losses", DATA / "seattle_rtt_12.csv", "--scale", "max", "--hold", 1000]
    _, out, _ = admdp("play", *flags)
    assert "688,000 steps" in out
    assert "(compiled)" in out
    assert "5,922.0 (exact)" in out


def test_check(admdp):
    lines = {" ".join(line.split()) for line in admdp("check", "figure_1")[1].splitlines()}
    assert {"Period 3", "Transient states 0, 1, 2", "cyclic class 2 3, 4"} <= lines
    assert "1,005 edges" in admdp("check", "complete")[1]
    assert "impossible. 2 strongly connected" in admdp("check", "two_components")[1]


def test_list(admdp):
    out = admdp("list")[1]
    for entry in (
        "ADMDP-v0(graph=None",
        "sparse(states=6, degree=3)",
        "sleeper(at=0.2)",
        "QLearning(",
    ):
        assert entry in out


@pytest.mark.parametrize(
    "arguments",
    [
        "play --graph nope",
        "play --graph {bad",
        "play --graph complete:states=3,4",
        "play --losses absent.csv",
        "play --horizon soon",
        "play --agent Nobody",
        "play --graph two_components",
        "check absent.gml",
        "play --agent json:",
        "play --agent math:pi",
        "play --agent AdaptivePlayer:c=1e308",
        "play --game Nothing-v0",
        "play --game MixingMDP-v0 --start 0 --graph grid",
        pytest.param('play --graph {"a":' + "[" * 5000, id="nested"),
        "play --horizon 100 --set horizon=200",
    ],
)
def test_a_mistake_gets_one_message_and_status_2(admdp, arguments):
    status, out, err = admdp(*arguments.split())
    assert (status, out) == (2, "")
    assert err.startswith("Error: ")
    assert err.count("\n") == 1


def test_a_bug_in_a_users_agent_keeps_its_traceback(admdp, tmp_path, monkeypatch):
    code = "from admdp_agents import *\nclass A(RandomAgent):\n    def act(self, *_): int('x')"
    (tmp_path / "buggy.py").write_text(code)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="invalid literal"):
        admdp("play", "--agent", "buggy:A")


@pytest.mark.parametrize("game", GAMES)
def test_play_takes_any_game(admdp, game):
    status, out, _ = admdp("play", "--game", game, "--set", "horizon=20")
    assert (status, "Best policy" in out) == (0, True)


def test_deeply_nested_toml(admdp, tmp_path):
    for text in "a = " + "[" * 5000 + "]" * 5000, "a." * 100 + "b = 1":
        (tmp_path / "e.toml").write_text(text)
        assert "nested more than 64 levels deep" in admdp("run", tmp_path / "e.toml")[2]


@pytest.mark.slow
def test_a_cp1252_console_and_no_unix_only_module():
    code = (
        "import pkgutil, sys, admdp_bench.cli as cli, filelock, loky, matplotlib.figure, pandas;"
        "sys.modules.update(dict.fromkeys(['resource', 'fcntl', 'pwd', 'termios']));"
        "[__import__(m.name) for m in pkgutil.walk_packages(sys.modules['admdp_bench'].__path__,"
        " 'admdp_bench.')]; cli.main()"
    )
    file = ROOT / "tests" / "files" / "inputs" / "polish_names.csv"
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    out = subprocess.check_output([sys.executable, "-c", code, "check", file], env=variables)
    assert r"Kraków, \u0141ód\u017a" in out.decode("cp1252")


@pytest.mark.filterwarnings("default:.* plays in place of")
@pytest.mark.parametrize(
    ("words", "agent"),
    [
        ("--game MixingMDP-v0 --set delay=2 --horizon 5", "QLearning"),
        ("--game Routing-v0 --feedback bandit --horizon 5", "LinearThompson"),
        ("--game EpisodicMDP-v0 --set known=false --horizon 5", "UOBREPS"),
    ],
)
def test_another_agent_plays_where_the_default_would_refuse(admdp, words, agent):
    status, out, err = admdp("play", *words.split())
    assert (status, agent in out, f"{agent} plays in place of" in err) == (0, True, True)
