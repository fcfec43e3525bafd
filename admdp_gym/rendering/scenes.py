"""What a spectator sees of any game: places, edges shaded by loss, and the player."""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from admdp_gym.compiled import Floats, Ints

_BARS = "▁▂▃▄▅▆▇█"
_LISTED = 12
_RING_STATES, _SPRING_STATES = 12, 1000


def printable(text: object) -> str:
    """A user's text with its control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


class Scene(NamedTuple):
    """`places` lie in [-1, 1]². The player is at one of them, and may feel a `wind`.

    It may be heading for a `goal`, and have come by the places of its `trail`.
    """

    places: Floats
    labels: Sequence[str]
    edges: Ints
    losses: Floats
    legend: str
    player: int
    wind: Floats | None = None
    goal: int | None = None
    trail: Sequence[int] = ()

    def text(self, title: str, recent: Sequence[float]) -> str:
        """The scene for a terminal: the edges out of some places around the player's."""
        first = max(0, min(self.player - _LISTED // 2, len(self.labels) - _LISTED))
        lines = [title, f"{self.legend}:"]
        for place in range(first, min(first + _LISTED, len(self.labels))):
            out = np.flatnonzero(self.edges[:, 0] == place)[:_LISTED]
            ways = [f"-> {self.labels[self.edges[e, 1]]} ({self.losses[e]:.2f})" for e in out]
            where = "" if self.wind is None else f" at {self.places[place].round(2)}"
            marker = "@" if place == self.player else " "
            lines.append(
                printable(f"{marker} {self.labels[place]}{where}  {'  '.join(ways)}").rstrip()
            )
        if self.goal is not None:
            lines.append(printable(f"  heading for {self.labels[self.goal]}"))
        if self.wind is not None:
            lines.append(f"  wind {self.wind.round(2)}")
        top = max([1.0, *recent])
        bars = "".join(_BARS[round(loss / top * (len(_BARS) - 1))] for loss in recent)
        return "\n".join([*lines, f"Recent losses: {bars}", ""])


def ring(count: int) -> Floats:
    """Places on a circle, clockwise from the top."""
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.sin(angles), np.cos(angles)])


def columns_of(sizes: Sequence[int]) -> Floats:
    """Places in columns of these sizes, from left to right."""
    xs = np.linspace(-1, 1, len(sizes))
    return np.array(
        [
            (x, (size - 1 - 2 * i) / max(sizes))
            for x, size in zip(xs, sizes, strict=True)
            for i in range(size)
        ]
    )


def spread(count: int, edges: Ints) -> Floats:
    """Places for a graph that has none."""
    if not _RING_STATES < count <= _SPRING_STATES:
        return ring(count)
    graph = nx.empty_graph(count)
    graph.add_edges_from(edges.tolist())
    return fitted(np.array(list(nx.spring_layout(graph, seed=0).values())))


def fitted(places: Floats) -> Floats:
    """The same places, moved and scaled into the square from -1 to 1."""
    centred = places - (places.min(axis=0) + places.max(axis=0)) / 2
    return np.asarray(centred / (abs(centred).max() or 1))
