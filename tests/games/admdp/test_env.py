import pickle

import networkx as nx
import numpy as np
import pytest

from oracles import K3, make, started


def test_directed_edges_keep_networkx_order_and_labels():
    graph = nx.MultiDiGraph([("b", "a"), ("a", "b"), ("b", "b"), ("b", "a"), ("lost", "stuck")])
    rules = make(graph=graph, start="a").rules
    assert [(rules.nodes[u], rules.nodes[w]) for u, w in rules.edges] == list(graph.edges())
    assert rules.nodes[rules.start] == "a"


def test_an_undirected_edge_is_two_and_a_loop_is_one():
    assert make(graph=nx.Graph([(0, 1), (1, 1)])).rules.edges.tolist() == [[0, 1], [1, 0], [1, 1]]
    assert len(make(graph=nx.MultiGraph([(0, 1), (0, 1), (1, 1)])).rules.edges) == 5


def test_actions_wrap_around_and_the_mask_marks_the_degree():
    env = make(graph=nx.DiGraph([(0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (2, 0)]))
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 1, 0]
    state, *_, info = env.step(2)
    assert (state, info["action_mask"].tolist()) == (1, [1, 1, 1])
    assert env.step(2)[4]["action_mask"].tolist() == [1, 0, 0]


def test_rules_cannot_be_changed_and_hold_no_adversary():
    rules = pickle.loads(pickle.dumps(make(adversary="sleeper", instance=7).rules))
    with pytest.raises(AttributeError):
        rules.start = 1
    with pytest.raises(ValueError, match="read-only"):
        rules.edges[0, 0] = 1
    one, other = make(graph=K3), make(graph=K3, adversary="phased", instance=5)
    assert pickle.dumps(one.rules) == pickle.dumps(other.rules)


def test_a_table_is_held_copied_and_replayed():
    table = np.random.default_rng(0).random((4, 9))
    env, expected = started(graph=K3, losses=table, hold=3), table.repeat(3, axis=0)
    table[:] = 0
    env.loss_table()[:] = 0
    env.reset()
    np.testing.assert_array_equal(env.loss_table(), expected)
    assert make(graph=K3, losses=table, hold=3, horizon=7).rules.horizon == 7


@pytest.mark.parametrize(
    ("scale", "expected"),
    [("max", [0.25, 0.5, 0.5, 1]), ("rank", [0, 0.5, 0.5, 1]), ((3, 5), [0, 0.5, 0.5, 1])],
)
def test_scales(scale, expected):
    env = started(graph="two_loops", losses=[[2, 4, 4, 8]], scale=scale)
    assert env.loss_table().tolist() == [expected]


def test_a_large_graph_can_be_made_and_stepped():
    env = started(graph=nx.star_graph(30_000))
    assert env.step(29_999)[0] == 30_000


TWO = {"graph": "two_loops"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"graph": nx.DiGraph([("a", "b")])}, "'b' is a dead end.*self-loop"),
        ({"graph": nx.DiGraph()}, "empty"),
        ({"graph": 5}, "a name, a dict, a networkx graph or a file"),
        ({"graph": "compleet"}, "Unknown graph 'compleet'.*complete, sparse"),
        ({"graph": {"states": 3}}, "needs a 'name'"),
        ({"graph": {"name": "grid", "size": 3}}, "no parameter 'size'.*rows, columns"),
        ({"graph": {"name": "complete", "states": 10**6}}, "the limit is 5,000,000"),
        ({"graph": {"name": "sparse", "degree": 9}}, "degree must be .* from 2 to 6"),
        ({"start": "x"}, "start 'x' is not in the graph.*0, 1, 2"),
        ({"adversary": "nice"}, "Unknown adversary 'nice'.*planted"),
        ({"adversary": {"name": "planted", "gap": 2}}, "gap must be a number from 0 to 0.5"),
        ({"adversary": "sleeper", "graph": nx.cycle_graph(3, nx.DiGraph)}, "two different cycles"),
        ({"horizon": 0}, "horizon must be a whole number"),
        ({"horizon": 2.5}, "horizon must be a whole number"),
        ({"scale": "max"}, "scale applies only to losses"),
        ({"hold": 2}, "hold applies only to losses"),
        ({**TWO, "losses": [[0] * 4], "adversary": "planted"}, "Both losses and adversary"),
        (
            {**TWO, "losses": [[0, 0, np.nan, 0]], "scale": "max"},
            "first is at step 0 on the edge 1 -> 0",
        ),
        ({**TWO, "losses": [[0] * 4, [0, 7, 0, 0]]}, "step 1 on the edge 0 -> 1 is 7.*Set scale"),
        ({**TWO, "losses": [[0, -1, 0, 0]], "scale": "max"}, "negative"),
        ({**TWO, "losses": [[0] * 4], "scale": (1, 1)}, "low < high"),
        ({**TWO, "losses": [[0] * 4], "scale": "min"}, "'max', 'rank'"),
        ({**TWO, "losses": [[0] * 3]}, r"shape \(1, 3\).*\(T, 4\)"),
        ({**TWO, "losses": [0] * 4}, "a row for each step"),
        ({**TWO, "losses": [[0], [0, 1]]}, "rectangular"),
        ({**TWO, "losses": [[0] * 4], "horizon": 2}, "last only 1 steps"),
    ],
)
def test_bad_arguments_name_the_cause_and_the_fix(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)
