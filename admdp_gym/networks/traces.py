"""Laying a trace on a graph."""

from admdp_gym.compiled import Floats
from admdp_gym.files.traces import Trace
from admdp_gym.networks.rules import Network


def columns_for(trace: Trace, rules: Network) -> Floats:
    """A copy of the table with its columns in the order of `rules.edges`."""
    m = len(rules.edges)
    if trace.edges is None:
        if trace.table.shape[1] != m:
            raise ValueError(
                f"losses has shape {trace.table.shape}, but the graph has {m} directed edges. "
                f"Give the shape (T, {m}), with columns in the order of rules.edges."
            )
        return trace.table.copy()
    ends = [
        (rules.state(u, "trace's node"), rules.state(w, "trace's node")) for u, w in trace.edges
    ]
    column = {edge: i for i, edge in enumerate(ends)}
    wanted = [(u, w) for u, w in rules.edges.tolist()]
    if len(set(wanted)) < m:
        raise ValueError(
            "The graph has parallel edges, which a trace's names cannot tell apart. "
            "Merge them, or give an array with columns in the order of rules.edges."
        )
    for e, edge in enumerate(wanted):
        if edge not in column:
            raise ValueError(
                f"The trace has no losses for the graph's edge {rules.edge_name(e)}. "
                "Add them, or leave the graph out and let the trace give it."
            )
    if spare := set(range(len(ends))) - {column[edge] for edge in wanted}:
        raise ValueError(
            f"The trace's edge {' -> '.join(trace.edges[min(spare)])} is not in the graph. "
            "Remove it, or leave the graph out and let the trace give it."
        )
    return trace.table.take([column[edge] for edge in wanted], axis=1)
