"""`admdp check`."""

from collections.abc import Iterator, Sequence
from typing import Any

from admdp_agents.admdp.gstar import MAX_EDGES, gstar_edges
from admdp_bench.terminal import print_fields
from admdp_gym.admdp.rules import ADMDPRules, make_rules
from admdp_gym.networks.graphs import make_graph

_SHOWN = 12


def check_graph(
    graph: Any, start: str | None, max_cycle_length: int | None, instance: int, encoding: str | None
) -> None:
    """Print a graph's analysis."""
    rules = make_rules(
        make_graph(graph, instance, encoding), start, max_cycle_length=max_cycle_length
    )
    print_fields(_analysis(rules))


def _analysis(rules: ADMDPRules) -> Iterator[tuple[str, object]]:
    def some(states: Sequence[int]) -> str:
        names = ", ".join(rules.labels[state] for state in states[:_SHOWN])
        return names + (f", ... ({len(states):,} in all)" if len(states) > _SHOWN else "")

    structure = rules.structure
    reached = (structure.depths >= 0).sum()
    yield "States", f"{rules.states:,}, of which {reached:,} can be reached"
    yield "Edges", f"{len(rules.edges):,}, directed"
    yield "Start", rules.labels[rules.start]
    yield "Transient states", some(structure.transient) or "none"
    yield "Components", f"{len(structure.components):,} with a cycle"
    for part in structure.components[:_SHOWN]:
        yield f"  of period {part.period}", some(part.states)
    if len(structure.components) == 1:
        yield "Period", structure.period
        for i, members in enumerate(structure.cyclic_classes[:_SHOWN]):
            yield f"  cyclic class {i}", some(members)
        try:
            critical = f"{structure.critical_length:,}"
        except ValueError as error:
            critical = f"not computed. {error}"
        yield "Critical length", critical
    yield "Learning", f"{'possible' if structure.learnable else 'impossible'}. {structure.reason}"
    edges = gstar_edges(rules)
    size = "too many edges to count" if edges is None else f"{edges:,} edges"
    if edges is None or edges > MAX_EDGES:
        size += f"; the players take {MAX_EDGES:,}, so set or lower --max-cycle-length"
    elif not edges:
        size = "empty, as no cycle is that short; raise --max-cycle-length"
    yield "G*", size
