import numpy as np
import pandas as pd
import pytest
from scipy import stats

from admdp_bench.reports import statistics
from admdp_bench.reports.scores import Series, unit_of

HORIZONS = np.array([1e3, 1e4, 1e5, 1e6])


@pytest.mark.parametrize("seeds", [3, 5, 20])
def test_intervals_cover_a_known_exponent_and_mean_95_times_in_100(seeds):
    """The noise is skewed, shrinks with the horizon, and is partly shared by a seed's games."""
    rng, trials, slopes, means = np.random.default_rng(seeds), 800, 0, 0
    for _ in range(trials):
        sigma = np.array([0.4, 0.3, 0.2, 0.15])
        z = 0.6 * rng.normal(size=(seeds, 1)) + 0.8 * rng.normal(size=(seeds, 4))
        regrets = 3 * HORIZONS ** (2 / 3) * np.exp(sigma * z - sigma**2 / 2)
        fit, mean = statistics.exponent(HORIZONS, regrets), statistics.mean(regrets)
        slopes += abs(fit.value - 2 / 3) <= fit.margin
        means += abs(mean.value[-1] - 30_000) <= mean.margin[-1]
    assert 0.92 < slopes / trials < 0.975
    assert 0.92 < means / trials < 0.975


@pytest.mark.parametrize("seeds", [2, 8, 3000])
def test_the_interval_of_a_mean_is_students(seeds):
    samples = np.random.default_rng(0).normal(size=seeds)
    low, high = stats.ttest_1samp(samples, 0).confidence_interval()
    assert statistics.mean(samples).margin == pytest.approx((high - low) / 2)


def test_no_interval_from_one_seed_and_no_exponent_without_positive_regret():
    assert np.isnan(statistics.mean(np.ones(1)).margin)
    assert statistics.exponent(HORIZONS, HORIZONS[None] ** 0.5).value == pytest.approx(0.5)
    assert statistics.exponent(HORIZONS, np.array([[1, 2, 3, -4.0]] * 5)) is None
    assert statistics.exponent(HORIZONS, np.array([[1, 2, 3, -4.0], [1, 2, 3, 5]])) is None


def test_an_interval_over_instances_covers_where_one_over_all_games_does_not():
    rng, by_instance, by_game = np.random.default_rng(0), 0, 0
    runs = pd.DataFrame(list(np.ndindex(5, 6)), columns=["instance", "seed"]).assign(t=1)
    for _ in range(600):
        rows = runs.assign(regret=rng.normal(size=5).repeat(6) + 0.5 * rng.normal(size=30))
        mean = statistics.mean(Series(rows, unit_of(rows)).curves("regret")[:, 0])
        naive = statistics.mean(rows["regret"].to_numpy())
        by_instance += abs(mean.value) <= mean.margin
        by_game += abs(naive.value) <= naive.margin
    assert by_game / 600 < 0.7 < 0.92 < by_instance / 600 < 0.975


def test_the_interquartile_mean_and_its_interval():
    rng, centres, covered = np.random.default_rng(0), np.array([0.1, 0.2, 0.4, 0.9]), 0
    truth = stats.trim_mean(centres[:, None] + 0.1 * rng.normal(size=(4, 10**5)), 0.25, axis=None)
    for _ in range(200):
        shares = centres[:, None] + 0.1 * rng.normal(size=(4, 5))
        games = [statistics.Shares(50 * row, np.full(5, 50.0), 0.0) for row in shares]
        found = statistics.interquartile_mean(games)
        assert found.value == pytest.approx(stats.trim_mean(shares, 0.25, axis=None))
        covered += abs(found.value - truth) <= found.margin
    assert covered / 200 > 0.92
