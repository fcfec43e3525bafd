"""A number for each edge of a map: one of its attributes, or else its great-circle length."""

import math
import warnings
from typing import Any

import numpy as np

from admdp_gym.compiled import Floats
from admdp_gym.files.tables import plain
from admdp_gym.networks.rules import Network, coordinates, directed

_EARTH_RADIUS_KM = 6371.0


def edge_values(graph: Any, rules: Network, attribute: str) -> Floats:
    """Each edge's attribute. Where no edge has a `length`, the nodes' coordinates give it."""
    edges = [data for *_, data in directed(graph).edges(data=True)]
    given = [data.get(attribute, data.get(plain(str(attribute)))) for data in edges]
    if attribute == "length" and all(value is None for value in given):
        lengths = _great_circles(coordinates(graph, "Longitude", "Latitude"), rules)
        if lengths is not None:
            return lengths
    values = np.array(list(map(_number, given)))
    if np.isnan(values).any():
        edge = int(np.isnan(values).argmax())
        numeric = [key for key, value in edges[edge].items() if not np.isnan(_number(value))]
        raise ValueError(
            f"The edge {rules.edge_name(edge)} has no number as {attribute!r}, but "
            f"{given[edge]!r}. Give every edge one, such as 1250.5, or name "
            f"another attribute; this edge has: {', '.join(numeric) or 'none'}."
        )
    return values


def _great_circles(degrees: Floats, rules: Network) -> Floats | None:
    """Lengths in km, by the haversine formula; None if no edge has coordinates at both ends."""
    if (off_earth := abs(degrees[:, 1]) > 90).any():
        raise ValueError(
            f"The node {rules.labels[off_earth.argmax()]!r} has the Latitude "
            f"{degrees[off_earth.argmax(), 1]:g}. Give degrees from -90 to 90, or edge lengths."
        )
    (x0, y0), (x1, y1) = (np.radians(degrees[ends]).T for ends in rules.edges.T)
    haversine = np.sin((y1 - y0) / 2) ** 2 + np.cos(y0) * np.cos(y1) * np.sin((x1 - x0) / 2) ** 2
    lengths: Floats = 2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
    unknown = np.isnan(lengths)
    if unknown.all():
        return None
    if unknown.any():
        lengths[unknown] = median = np.median(lengths[~unknown])
        names = [rules.labels[state] for state in np.flatnonzero(np.isnan(degrees[:, 0]))]
        more = f" and {len(names) - 20} more" if len(names) > 20 else ""
        warnings.warn(
            f"These nodes have no coordinates, so their links get the median length of "
            f"{median:,.0f} km: {', '.join(names[:20])}{more}. Give them a Latitude and Longitude.",
            stacklevel=2,
        )
    return lengths


def _number(value: Any) -> float:
    """Files often hold numbers as text."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
