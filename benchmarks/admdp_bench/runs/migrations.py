"""Bringing an older `run.json` up to today's format. The files in `games/` need no change."""

from typing import Any

from admdp_gym import RoundGame
from admdp_gym.registry import find_game


def from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one instance of each game, and only built-in games and measures.

    No game is built, as its files may be gone. Of `length`, later formats need only whether a game
    has rounds.
    """
    games = []
    for record, entry in zip(data["games"], data["experiment"]["games"], strict=True):
        kind = find_game(record["id"])[1]
        measure, instance = kind.known_measures.build(record["measure"]), entry.get("instance", 0)
        variants = [
            {"horizon": horizon, "instance": instance, "fingerprint": fingerprint}
            for horizon, fingerprint in record["fingerprints"].items()
        ]
        words = {"title": measure.title, "meaning": measure.meaning}
        rounds = {"length": issubclass(kind, RoundGame) or None}
        games.append(record | words | rounds | {"variants": variants})
    return data | {"format": 2, "games": games}


def from_format_2(data: dict[str, Any]) -> dict[str, Any]:
    """In format 2, all games and all their instances had the experiment's seeds as they were."""
    games = [
        game | {"seeds": data["seeds"], "episodic": game["length"] is not None}
        for game in data["games"]
    ]
    return data | {"format": 3, "games": games}


MIGRATIONS = {1: from_format_1, 2: from_format_2}
"""For each older format, what turns it into the next."""
