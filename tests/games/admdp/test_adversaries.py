import hashlib
import itertools

import networkx as nx
import numpy as np
import pytest

import admdp_gym
from admdp_agents import RandomAgent, play
from admdp_gym.admdp.adversaries import ADVERSARIES
from admdp_gym.core.streams import word
from oracles import make, policy_loss, started

NAMES = [name for name in ADVERSARIES if name != "congestion"]
GRAPHS = ["complete", "sparse", "periodic", "grid", "wielandt", "two_loops", "figure_1"]

GOLDEN = {
    "planted": "765c9cf0a75e39af",
    "phased": "563e1b851a953ebf",
    "phase_trap": "ebd2b03b0a3cc7e8",
    "switching": "93a5c545e40e069c",
    "sleeper": "97d1992bbe080167",
    "two_cycles": "582f0b905a47eae3",
    "random_walk": "5f33d7acf9f0cda3",
    "uniform": "03b228dc989d9fa0",
    "drifting": "16b760263647517f",
    "deep_sleeper": "3d337f19f5ec0190",
    "doubling": "ef6c46a33f83bffe",
    "latency": "24c64d7a672ba3a8",
    "bursts": "bf0359ecc0009b6f",
}


def fingerprint(name):
    digest = hashlib.sha256()
    for graph, instance, seed in [(None, 0, 0), ("complete", 1, 2), ("grid", 3, 2**40)]:
        env = started(seed, graph=graph, adversary=name, instance=instance, horizon=1000)
        digest.update(env.rules.edges.tobytes() + env.loss_table().round(9).tobytes())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("name", NAMES)
def test_the_v0_streams_never_change(name):
    assert fingerprint(name) == GOLDEN[name]


def test_the_words_are_splitmix64s():
    """The reference generator's first outputs from the state 1234567."""
    state, expected = 1234567, []
    for _ in range(3):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        expected.append(z ^ z >> 31)
    assert [word(1234567, i) for i in (1, 2, 3)] == expected


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("name", NAMES)
def test_losses_ignore_actions_and_splits(name, graph):
    env = started(3, graph=graph, adversary=name, horizon=3000)
    table, rules = env.loss_table(), env.rules
    assert 0 <= table.min() < table.max() <= 1
    cuts = [0, 1, 2, 599, 601, 1001, 1024, 3000]
    parts = [env.loss_table(a, b) for a, b in itertools.pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate(parts), table)
    for actions in np.random.default_rng(0).integers(rules.actions, size=(2, 3000)):
        state, _ = env.reset(seed=3)
        for t, action in enumerate(actions):
            out = np.flatnonzero(rules.edges[:, 0] == state)
            edge = out[action % len(out)]
            state, reward, *_ = env.step(action)
            assert (state, -reward) == (rules.edges[edge, 1], table[t, edge])


@pytest.mark.parametrize("name", NAMES)
def test_any_stretch_can_be_read_alone(name):
    env = started(adversary=name, horizon=10**12)
    np.testing.assert_array_equal(
        env.loss_table(10**12 - 9)[4:], env.loss_table(10**12 - 5, 10**12)
    )


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize(("name", "mean"), [("planted", 0.3), ("phased", 0.2)])
def test_a_policy_attains_the_planted_mean(name, mean, graph):
    env = started(graph=graph, adversary=name, horizon=60_000, instance=1)
    best, table = env.hindsight(60_000), env.loss_table()
    assert policy_loss(env.rules, table, best.policy) / 60_000 == pytest.approx(mean, abs=0.01)
    cycle = best.lasso.phased_cycle()
    np.testing.assert_allclose(np.delete(table, cycle, axis=1).mean(axis=0), 0.5, atol=0.01)
    elsewhere = 0.8 if name == "phased" else 0.3
    assert table[1 :: len(cycle), cycle[0]].mean() == pytest.approx(elsewhere, abs=0.02)


def test_coins_are_independent_across_edges_steps_and_seeds():
    one, other = (started(seed, horizon=50_000).loss_table() for seed in (0, 1))
    correlations = np.corrcoef(np.hstack([one[1:], one[:-1], other[1:]]).T)
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.02


def test_switching_moves_the_good_cycle_after_a_third():
    table = started(graph="complete", adversary="switching", horizon=30_000).loss_table()
    early, late = table[:10_000].mean(axis=0) < 0.4, table[10_000:].mean(axis=0) < 0.4
    assert early.any()
    assert late.any()
    assert not (early & late).any()


def test_the_sleeper_wakes_at_a_fifth():
    env = started(graph="complete", adversary="sleeper", horizon=1000)
    table = env.loss_table()
    assert set(table[199]) == {0.5, 1}
    assert set(table[200]) == {0, 0.5, 1}
    assert not {*env.rules.edges[table[200] == 0, 0]} & {*env.rules.edges[table[200] == 0.5, 0]}


def test_the_random_walk_has_its_gap_and_its_scales():
    table = started(adversary="random_walk", horizon=4096).loss_table()
    np.testing.assert_allclose(abs(table[:, 0] - table[:, 3]), 1 / 16)
    assert (table[:, 1:3] == 1).all()
    walk, t = np.r_[0, table.max(axis=1, where=table < 1, initial=0) - 0.5], np.arange(1, 4097)
    assert np.std(walk[t] - walk[t & (t - 1)]) == pytest.approx(1 / (9 * 12), rel=0.05)


def test_drifting_means_span_their_amplitude():
    table = started(adversary={"name": "drifting", "period": 100}, horizon=100_000).loss_table()
    means = table.reshape(1000, 100, -1).mean(axis=0)
    np.testing.assert_allclose(means.max(axis=0), 0.8, atol=0.05)
    np.testing.assert_allclose(means.min(axis=0), 0.2, atol=0.05)


class Own:
    def __init__(self, make_block):
        self.make_block = make_block

    def losses(self, rules, seed, start, stop):
        return self.make_block(admdp_gym.noise(seed, start, stop, len(rules.edges)))


def test_a_users_adversary_is_played_and_scored():
    env = started(4, adversary=Own(np.sqrt), horizon=500)
    table = np.sqrt(admdp_gym.noise(4, 0, 500, 18))
    assert -env.step(1)[1] == table[0, 1]
    best = env.hindsight(500)
    assert best.loss == pytest.approx(policy_loss(env.rules, table, best.policy))


@pytest.mark.parametrize(
    ("make_block", "message"),
    [
        (lambda block: block + 1, r"step 0 on the edge 0 -> .*\[0, 1\]"),
        (lambda block: block * np.nan, "is nan"),
        (lambda block: block[:, 1:], "have shape .*column for each edge"),
        (lambda block: np.random.default_rng(0).random(block.shape), "changed .* again alone"),
    ],
)
def test_a_faulty_adversary_is_caught(make_block, message):
    with pytest.raises(ValueError, match=message):
        started(adversary=Own(make_block)).step(0)


def test_impurity_is_caught_late_in_the_game_too():
    class Late:
        def losses(self, rules, seed, start, stop):
            return np.full((stop - start, 18), float(start < 7000))

    with pytest.raises(ValueError, match="again alone"):
        play(RandomAgent(), make(adversary=Late()))


def test_a_changed_adversary_is_scored_afresh():
    env = make(adversary=(own := Own(lambda block: 0 * block + 1)), horizon=50)
    assert play(RandomAgent(), env).regret == 0
    own.make_block = lambda block: 0 * block
    assert play(RandomAgent(), env).regret == 0


def test_a_class_is_not_an_adversary():
    with pytest.raises(ValueError, match="not a class"):
        make(adversary=Own)


@pytest.mark.parametrize("graph", ["complete", "periodic"])
def test_two_cycles_has_the_same_means_with_and_without_noise(graph):
    levels = {"elsewhere": 0.9, "steady": 0.1, "off_phase": 0.7, "before": 0.5, "after": 0.3}
    noisy, exact = (
        started(graph=graph, adversary={"name": "two_cycles", "noise": noise, **levels}, instance=1)
        for noise in (True, False)
    )
    bernoulli, means = noisy.loss_table(), exact.loss_table()
    assert (set(means[4999]), set(means[5000])) == ({0.9, 0.1, 0.7, 0.5}, {0.9, 0.1, 0.7, 0.3})
    for level in levels.values():
        assert bernoulli[means == level].mean() == pytest.approx(level, abs=0.02)
    assert exact.hindsight(10_000).loss == pytest.approx(1000, abs=5)


@pytest.mark.parametrize(
    "graph", [{"name": "complete", "states": 15}, {"name": "sparse", "states": 80}]
)
@pytest.mark.parametrize("length", [3, 7, 10])
def test_the_planted_cycles_have_the_length_asked_for_and_a_policy_attains_them(graph, length):
    for name, least in ("planted", 0.3), ("phased", 0.2), ("switching", 0.3), ("sleeper", 0):
        env = started(graph=graph, adversary={"name": name, "length": length}, horizon=3000)
        late = env.draw_means(0, 2000, 2000 + length)
        cheap = env.rules.edges[np.isclose(late, least, atol=1e-4).any(axis=0)]
        assert (
            list(map(len, nx.simple_cycles(nx.DiGraph(cheap.tolist())))) == [length] == [len(cheap)]
        )
    env = started(
        graph=graph, adversary={"name": "phased", "length": length, "gap": 0.5}, horizon=3000
    )
    assert env.hindsight(3000, budget=10**8).loss < 20


def test_a_length_that_no_cycle_has():
    with pytest.raises(ValueError, match="no cycle of exactly 3 edges"):
        make(graph="grid", adversary={"name": "planted", "length": 3})
    with pytest.raises(ValueError, match="length must be a whole number from 1 to 2"):
        make(adversary={"name": "sleeper", "length": 3}, max_cycle_length=2)


def test_the_deep_sleepers_favourite_improves_as_another_cycle_wakes():
    before, after = (
        make(graph="complete", adversary="deep_sleeper").draw_means(0, 499, 501).round(3)
    )
    assert set(zip(before, after, strict=True)) == {(0.8, 0.4), (1, 0), (1, 1)}


def test_in_doubling_stretches_the_leader_so_far_is_the_worst_next():
    env = make(graph="complete", adversary="doubling")
    means = env.draw_means(0, 0, 10_000)
    assert list(env.breaks()) == [2**i for i in range(14)]
    assert all(means[t, means[:t].sum(axis=0).argmin()] > 0.79 for t in env.breaks()[2:])


def test_a_large_graphs_bytes_are_played_as_its_floats():
    env = make(graph={"name": "complete", "states": 15}, horizon=3000)
    copy = make(graph={"name": "complete", "states": 15}, losses=env.draw(0, 0, 3000))
    for compiled in True, False:
        assert play(RandomAgent(), env, compiled=compiled).loss == play(RandomAgent(), copy).loss
