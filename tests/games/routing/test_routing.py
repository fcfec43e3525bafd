import math
import warnings

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings

from admdp_agents import RandomAgent, play
from admdp_gym import noise
from oracles import DATA, digest, make, needs_data
from routes import networks, routing, walks


class Noisy:
    def losses(self, rules, seed, start, stop):
        return 1.0 * (
            noise(seed, start, stop, len(rules.edges)) < self.means(rules, 0, start, stop)
        )

    def means(self, rules, seed, start, stop):
        return noise(99, start, stop, len(rules.edges))

    def breaks(self, rules):
        return [3, 5]


@settings(max_examples=100)
@given(networks())
def test_every_measure_equals_brute_force(network):
    env = routing(**network, adversary=Noisy(), horizon=9)
    routes = walks(env.rules)
    assert env.rules.links.tolist() == sorted({e for route in routes for e in route})

    def best(rows):
        return min(rows[:, route].sum() for route in routes)

    results = {
        name: play(RandomAgent(), env, 4, measure=name, visits=True, points=9)
        for name in env.measures
    }
    table, means = env.loss_table(), Noisy().means(env.rules, 4, 0, 9)
    assert {name: result.comparator.loss for name, result in results.items()} == pytest.approx(
        {
            "realised": best(table),
            "pseudo": best(means),
            "piecewise": sum(map(best, np.split(table, [3, 5]))),
            "dynamic": sum(map(best, table[:, None])),
        }
    )
    visits = results["realised"].visits
    assert results["realised"].loss == (visits * table).sum()
    assert results["pseudo"].loss == pytest.approx((visits * means).sum())
    route = env.hindsight().policy
    assert (route in routes, table[:, route].sum()) == (True, best(table))
    assert len({*env.rules.edges[route, 0]}) == len(route)
    weights = means[0] - 0.7  # negative cycles
    least = min(weights[route].sum() for route in routes)
    assert weights[list(env.rules.cheapest_route(weights))].sum() == pytest.approx(least)


@settings(max_examples=60)
@given(networks())
def test_masks_and_fallbacks_follow_the_listed_routes(network):
    env = routing(**network, adversary="uniform", horizon=5)
    rules, rng = env.rules, np.random.default_rng(0)
    for t in range(5):
        (node, info), ended = env.reset(seed=None if t else 0), False
        while not ended:
            out = np.flatnonzero(rules.edges[:, 0] == node).tolist()
            usable = sorted({walk[0] for walk in walks(rules, node, info["hops_left"])})
            assert [out[a] for a in np.flatnonzero(info["action_mask"])] == usable
            action, left = int(rng.integers(rules.actions)), info["hops_left"]
            edge = out[action % len(out)] if out[action % len(out)] in usable else usable[0]
            node, reward, ended, _, info = env.step(action)
            assert (node, -reward) == (rules.edges[edge, 1], env.loss_table()[t, edge])
            assert (ended, info["hops_left"]) == (node == rules.target, left - 1)


LINE = {"graph": nx.path_graph(4), "source": 0, "target": 2, "max_hops": 4}


@pytest.mark.parametrize(
    ("feedback", "rewards"),
    [("semi_bandit", [-0.125, -0.5]), ("full", [-0.125, -0.5]), ("bandit", [0, -0.625])],
)
def test_only_the_feedback_is_revealed(feedback, rewards):
    row = [0.125, 0.25, 0.5, 1, 1, 1]
    env = routing(**LINE, losses=[row], feedback=feedback)
    infos = [env.reset(seed=0)[1]]
    steps = [env.step(0), env.step(1)]
    assert [step[1] for step in steps] == rewards
    for info, shown in zip([*infos, steps[0][4], steps[1][4]], [[0] * 6] * 2 + [row], strict=True):
        rest = {key: info[key].tolist() for key in info.keys() - {"action_mask", "hops_left"}}
        assert rest == ({"losses": shown} if feedback == "full" else {})


def test_an_abandoned_round_costs_its_hops_left():
    env = routing(**LINE, losses=[[0.125] * 6] * 2)
    env.reset(seed=0), env.step(0), env.reset()
    assert (env.t, env.result().loss) == (1, 3.125)


def test_the_defaults_lie_far_apart():
    rules = routing(graph=nx.path_graph([3, 0, 1, 2, 4, 5])).rules
    assert ({rules.nodes[rules.source], rules.nodes[rules.target]}, rules.max_hops) == ({3, 5}, 5)
    rules = routing(graph={"name": "grid", "rows": 5, "columns": 5}, source=6).rules
    assert (rules.target, rules.max_hops) == (24, 14)


@pytest.mark.parametrize("instance", range(8))
def test_the_planted_route_is_a_detour_and_the_best(instance):
    env = routing(instance=instance)
    means = env.draw_means(0, 0, 1)[0]
    route = list(env.rules.cheapest_route(means))
    assert sorted(route) == np.flatnonzero(means < 0.5).tolist()
    assert len(route) > env.rules.hops_to_target[env.rules.source]


@pytest.mark.parametrize("adversary", ["switching", "sleeper", "deep_sleeper"])
def test_the_best_route_changes_at_the_declared_break(adversary):
    env = routing(adversary=adversary, horizon=600)
    (at,), means = env.breaks(), env.draw_means(0, 0, 600)
    routes = [env.rules.cheapest_route(row) for row in means[[0, at - 1, at, -1]]]
    assert routes[0] == routes[1] != routes[2] == routes[3]


def test_v0_keeps_its_losses():
    found = {}
    for adversary in set(routing().catalogues["adversary"]) - {"congestion"}:
        env = routing(adversary=adversary, horizon=100)
        found[adversary] = digest(env.draw(1, 0, 100))
    assert found == {
        "planted": "604d8619d025b94a",
        "switching": "fcc1ed3cf479c3f6",
        "sleeper": "8c4c8d0c00407c43",
        "deep_sleeper": "04390c336ddd7742",
        "drifting": "7f2dcf9340f01466",
        "uniform": "41a9602c98690dae",
        "latency": "ad64b25317b102d8",
        "bursts": "7c2f81c4f5a526f4",
    }


def world():
    graph = nx.cycle_graph(["pole", "gulf", "east", "lost"])
    for node, place in {"pole": (90, 0), "gulf": (0, 0), "east": (0, 45)}.items():
        graph.nodes[node].update(zip(["Latitude", "Longitude"], place, strict=True))
    return graph


@pytest.mark.parametrize("build", [routing, make])
def test_congestion_takes_great_circles_and_names_nodes_without_coordinates(build):
    calm = {"name": "congestion", "rush": 0, "noise": 0, "scale": (0, 6371 * math.pi)}
    with pytest.warns(UserWarning, match="median length of 7,506 km: lost"):
        env = build(graph=world(), adversary=calm)
    found = dict(zip(map(env.rules.edge_name, range(8)), env.draw(0, 0, 1)[0], strict=True))
    assert [found[e] for e in ("pole -> gulf", "east -> gulf", "lost -> pole")] == pytest.approx(
        [1 / 2, 1 / 4, 3 / 8]
    )


TWINS = nx.DiGraph([(0, 1), (1, 2)])
nx.set_node_attributes(TWINS, {0: "a", 1: "b", 2: "b"}, "label")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (LINE | {"source": "x"}, "The source 'x' is not in the graph. Its nodes are: 0, 1"),
        ({"graph": TWINS, "target": "b"}, "The target 'b' is the label of 2 nodes. Name one of"),
        ({"graph": TWINS, "source": 1, "target": 0}, "No route leads from .* add links"),
        ({"graph": TWINS, "source": 2}, "No route joins"),
        (LINE | {"target": 0}, "both '0'. Choose two"),
        (LINE | {"max_hops": 1}, "has 2 links, and max_hops is 1. Raise it to 2"),
        (LINE | {"max_hops": 10**9}, "max_hops must be"),
        (LINE | {"feedback": "some"}, "Unknown feedback"),
        (LINE | {"adversary": "switching"}, "needs a second route"),
        ({"graph": nx.empty_graph(2)}, "No route joins"),
    ],
)
def test_mistakes_name_their_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        routing(**arguments)


@needs_data
def test_real_networks_from_the_command_line(admdp):
    words = "play --game Routing-v0 --scale max --hold 100 --source 11 --target 21 --losses"
    with warnings.catch_warnings():
        warnings.simplefilter("default")
        status, out, _ = admdp(*words.split(), DATA / "seattle_rtt_12.csv")
        assert (status, "11 -> 15 -> 21" in out, "9,701.4" in out) == (0, True, True)
        words = "play --game Routing-v0 --source PT --target FI --adversary congestion --graph"
        status, out, err = admdp(*words.split(), DATA / "Geant2012.graphml")
    assert (status, "PT -> " in out, "UA, MD, BY" in err) == (0, True, True)
