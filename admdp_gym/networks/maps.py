"""Where a real network's nodes lie."""

from typing import Any

import networkx as nx
import numpy as np

from admdp_gym.compiled import Floats
from admdp_gym.networks.rules import coordinates
from admdp_gym.rendering.scenes import fitted, ring


def map_places(graph: Any) -> Floats | None:
    """The nodes' own coordinates, if most have them, as in OSMnx's files or the Topology Zoo's.

    A node that has none goes among its neighbours, a little aside so that it hides none of them.
    """
    for keys in ("x", "y"), ("Longitude", "Latitude"):
        places = coordinates(graph, *keys)
        known = ~np.isnan(places[:, 0])
        if known.mean() > 0.5:
            if "Latitude" in keys:  # a degree of longitude shrinks toward the poles
                places[:, 0] *= max(0.1, np.cos(np.radians(places[known, 1].mean())))
            nodes, state = list(graph), {node: i for i, node in enumerate(graph)}
            aside = 0.05 * np.ptp(places[known], axis=0).max() * ring(int((~known).sum()))
            for lost, offset in zip(np.flatnonzero(~known), aside, strict=True):
                near = [state[w] for w in nx.all_neighbors(graph, nodes[lost]) if known[state[w]]]
                places[lost] = places[near or known].mean(axis=0) + offset
            return fitted(places)
    return None
