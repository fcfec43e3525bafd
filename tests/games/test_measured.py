import gymnasium as gym
import numpy as np
import pytest

pytestmark = pytest.mark.parametrize("id", ["ADMDP-v0", "Routing-v0"])


def game(id, **adversary):
    return gym.make(id, adversary=adversary, horizon=30_000).unwrapped


def test_each_part_of_latency_alone(id):
    def table(**parts):
        none = {"offset": 0.1, "level": 0, "spread": 0, "drift": 0, "spikes": 0}
        return game(id, name="latency", **none | parts).draw(1, 0, 30_000)

    assert (table() == 0.1).all()
    level = table(level=0.5, period=100)
    assert (level == level[::100, :1].repeat(100, axis=0)).all()
    assert (level.mean(), level.std()) == pytest.approx((0.35, 0.5 / 12**0.5), abs=0.03)
    spikes = table(spikes=0.01)
    assert ((spikes > 0.1).mean(), (spikes > 0.55).mean()) == pytest.approx((0.01, 0.001), rel=0.2)
    moved = [
        table(spread=0.8, drift=d).reshape(30, 1000, -1).mean(axis=1).std(axis=0) for d in (0, 1)
    ]
    assert moved[0].mean() < 0.003 < 0.05 < moved[1].mean()


def test_a_burst_lasts_its_length(id):
    table = game(id, name="bursts", length=7).draw(1, 0, 7000)
    assert set(table.ravel()) == {0, 1}
    for losses in table.T:
        assert len(set(np.flatnonzero(np.diff(losses)) % 7)) <= 1


@pytest.mark.parametrize(
    "settings", [{"name": "latency", "spikes": 0.3}, {"name": "bursts", "length": 2}]
)
def test_the_means_are_those_of_the_losses(id, settings):
    env = game(id, **settings)
    errors = env.draw(1, 0, 30_000) - env.draw_means(1, 0, 30_000)
    assert (np.abs(errors.mean(axis=0)) < 6 * errors.std(axis=0) / 30_000**0.5).all()


def test_parts_that_pass_1_are_refused(id):
    with pytest.raises(ValueError, match=r"offset \+ level \+ spread"):
        game(id, name="latency", offset=0.9)
