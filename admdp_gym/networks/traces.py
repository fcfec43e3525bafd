"""Laying a trace on a graph."""

from typing import Any

from admdp_gym.compiled import Floats
from admdp_gym.files.graphs import BOTH_WAYS, TRIMMED
from admdp_gym.files.samples import Trace
from admdp_gym.networks.rules import Network


def columns_for(trace: Trace, rules: Network, graph: Any) -> Floats:
    """The trace's table with its columns in the order of `rules.edges`.

    In an undirected graph, a link that was measured one way has those losses both ways. Links that
    `largest_component` has taken from the graph are left out.
    """
    m = len(rules.edges)
    if trace.edges is None:
        if trace.table.shape[1] != m:
            raise ValueError(
                f"losses has shape {trace.table.shape}, but the graph has {m} directed edges. "
                f"Give the shape (T, {m}), with columns in the order of rules.edges."
            )
        return trace.table
    column = {}
    for i, ends in enumerate(trace.edges):
        try:
            column[rules.state(ends[0], "trace's node"), rules.state(ends[1], "trace's node")] = i
        except ValueError:
            if not graph.graph.get(TRIMMED) or {*ends} & {*rules.shared_labels}:
                raise
    wanted, measured = [(u, w) for u, w in rules.edges.tolist()], set(column.values())
    if len(set(wanted)) < m:
        raise ValueError(
            "The graph has parallel edges, which a trace's names cannot tell apart. "
            "Merge them, or give an array with columns in the order of rules.edges."
        )
    if not graph.is_directed() or graph.graph.get(BOTH_WAYS):
        column = {(w, u): i for (u, w), i in column.items()} | column
    for e, edge in enumerate(wanted):
        if edge not in column:
            raise ValueError(
                f"The trace has no losses for the graph's edge {rules.edge_name(e)}. "
                "Add them, or leave the graph out and let the trace give it."
            )
    if spare := measured - {column[edge] for edge in wanted}:
        raise ValueError(
            f"The trace's edge {' -> '.join(trace.edges[min(spare)])} is not in the graph. "
            "Remove it, or leave the graph out and let the trace give it."
        )
    return trace.table.take([column[edge] for edge in wanted], axis=1)
