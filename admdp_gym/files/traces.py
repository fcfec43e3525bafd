"""Losses that a user gives: arrays, `.npy` files, and long or wide traces."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from admdp_gym.compiled import Floats, Ints
from admdp_gym.core import checks
from admdp_gym.files.csv_files import CsvFile, cells_that, find_header, first_lines, split
from admdp_gym.files.frames import edge_columns, is_frame
from admdp_gym.files.numbers import node_names
from admdp_gym.files.opening import as_frame, no_header
from admdp_gym.files.paths import existing, is_path, read_arrays
from admdp_gym.files.tables import ARROW, Table, column_names, plain, sort_labels
from admdp_gym.files.times import first_repeat, number_steps

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_TIME_NAMES = "", "t", "time", "timestamp", "date", "datetime", "round"
"""A wide trace's first column is its step if it has one of these names, and no other is."""


class Trace(NamedTuple):
    """A `[T, m]` table. A file with a header names its `edges`, and perhaps its `steps`."""

    table: Floats
    edges: list[tuple[str, str]] | None = None
    steps: list[str] | None = None

    def graph(self) -> Any:
        """The graph of the named edges, with nodes and edges sorted."""
        edges = self.edges or []
        labels = sort_labels({label for edge in edges for label in edge})
        rank = {label: i for i, label in enumerate(labels)}
        graph = nx.empty_graph(labels, create_using=nx.DiGraph)
        graph.add_edges_from(sorted(edges, key=lambda edge: (rank[edge[0]], rank[edge[1]])))
        return graph


def read_losses(
    losses: Any, columns: Mapping[str, str] | None, decimal: str | None, encoding: str | None = None
) -> Trace:
    """The `losses` argument: an array, a DataFrame, or the path of a file."""
    if is_path(losses) and Path(losses).suffix.lower() == ".npy":
        losses = read_arrays(losses)
    if is_path(losses) or is_frame(losses):
        return _read_table(losses, columns, decimal, encoding)
    checks.unused("a CSV file", columns=columns, decimal=decimal)
    table = checks.array("losses", losses)
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"losses has shape {table.shape}. Give a row for each step and a column for each edge."
        )
    return Trace(table)


def _read_table(
    source: Any, columns: Mapping[str, str] | None, decimal: str | None, encoding: str | None
) -> Trace:
    names = column_names(["step", "source", "target", "value"], columns)
    named = names.pop("value")

    def long(cells: list[str]) -> bool:
        return {*names.values()} <= {*map(plain, cells)}

    def wide(cells: list[str]) -> bool:
        arrows = [len(ARROW.findall(cell)) for cell in cells]
        others = [plain(cell) for cell, count in zip(cells, arrows, strict=True) if not count]
        timed = set(others) <= set(_TIME_NAMES) or names["step"] in others
        return max(arrows) == 1 and (sum(arrows) > 1 or timed)

    table: Table | None = (frame := as_frame(source))
    if frame is None:
        file = existing(source)
        table = _pivoted(file, encoding, names)
        table = table or find_header(file, encoding, lambda cells: long(cells) or wide(cells))
        table = table or _headless(file, encoding)
    if table is not None:
        if long(table.cells):
            keys = [table.find(name) for name in names.values()]
            return _read_long(table, keys, named if "value" in (columns or {}) else None, decimal)
        cells = table.cells[table.index_columns :]
        if any(map(ARROW.search, cells)):
            return _read_wide(table, names["step"], decimal)
        if all(map(str.isdecimal, cells)) and (np.diff(list(map(int, cells))) > 0).all():
            values = range(table.index_columns, len(table.cells))
            return _in_order_of_time(table, list(range(table.index_columns))[:1], values, decimal)
    expected = (
        f"the columns {', '.join(names.values())} and a value (name others with columns=), "
        "nor with a column such as 'a->b' for each edge"
    )
    raise no_header(frame or file, encoding, expected)


def _pivoted(file: Path, encoding: str | None, names: dict[str, str]) -> CsvFile | None:
    """A file with a line of sources and a line of targets, as pandas writes a pivoted trace."""
    lines, ends = [*first_lines(file, encoding), "", ""], {names["source"], names["target"]}
    for i, line in enumerate(lines[:-2]):
        if found := cells_that(line, lambda cells: len(cells) > 1 and plain(cells[0]) in ends):
            one, other, third = (split(each, found[0]) for each in lines[i : i + 3])
            if len(one) == len(other) and {plain(one[0]), plain(other[0])} == ends:
                levels = [one, other] if plain(one[0]) == names["source"] else [other, one]
                cells = ["", *edge_columns([level[1:] for level in levels], ("", ""))]
                return CsvFile(file, encoding, found[0], cells, i + 2 + (not any(third[1:])))
    return None


def _headless(file: Path, encoding: str | None) -> CsvFile | None:
    """A file of numbers alone, perhaps under the column numbers that pandas writes."""
    lines = enumerate(first_lines(file, encoding), start=1)
    rows = [(i, line) for i, line in lines if line.strip() and not line.lstrip().startswith("#")]

    def numbers(cells: list[str]) -> bool:
        return all(map(_NUMBER.fullmatch, cells[cells[0] == "" :]))

    if not rows or not (found := cells_that(rows[0][1], numbers)):
        return None
    (number, line), (separator, cells) = rows[0], found
    counted = [str(i) for i in range(len(cells) + 1)]
    table = CsvFile(file, encoding, separator, counted[:-1], number - 1)
    if cells == ["", *counted[:-2]]:
        table.cells, table.header_line, table.index_columns = cells, number, 1
    elif len(cells) > 1 and set(cells) in (set(counted[:-1]), set(counted[1:])):
        later = [cell for _, row in rows[1:] for cell in split(row, separator)]
        like_data = all(map(str.isdecimal, later)) and not set(later) <= {"0", "1"}
        if like_data or len(cells) == 2 or cells != counted[:-1]:
            problem = "could be a header or losses. Remove it, or write losses as 0.0 and 1.0."
            raise table.error(number, f"{line.strip()[:40]} {problem}")
        table.header_line = number
    return table


def _read_long(table: Table, keys: list[int], value: str | None, decimal: str | None) -> Trace:
    import pandas as pd

    table.begins_with_a_node = 0 in keys[1:]
    lines, (time, source, target), values = table.read(
        keys, [table.value_column(keys, value)], decimal
    )
    source, target = node_names(source, target)
    steps, step_names = number_steps(table, time, lines)
    edge, pairs = pd.factorize(source.codes * len(target.texts) + target.codes, sort=True)
    ends = zip(*np.divmod(pairs, len(target.texts)), strict=True)
    edges = [(source.texts[u], target.texts[w]) for u, w in ends]
    cells = steps * len(edges) + edge

    def name(cell: int) -> str:
        step, e = divmod(cell, len(edges))
        return f"step {step_names[step]} and the edge {' -> '.join(edges[e])}"

    size = len(step_names) * len(edges)
    if len(cells) != size or not np.bincount(cells, minlength=size).all():
        if repeat := first_repeat(cells):
            earlier = table.line_name(lines[repeat[0]])
            problem = f"it repeats {earlier}, for {name(cells[repeat[0]])}. Keep one."
            raise table.error(lines[repeat[1]], problem)
        raise table.error(
            table.header_line,
            f"the row for {name(_first_missing(cells))} is missing "
            f"({size - len(cells):,} in all). Every edge needs a row at every step.",
        )
    losses = np.empty(size)
    losses[cells] = values[:, 0]
    return Trace(losses.reshape(-1, len(edges)), edges, step_names)


def _first_missing(cells: Ints) -> int:
    return int(np.argmax(np.append(np.sort(cells), -1) != np.arange(len(cells) + 1)))


def _read_wide(table: Table, step: str, decimal: str | None) -> Trace:
    names, where = table.names, dict[tuple[str, str], int]()
    time = [table.find(step)] if step in names else []
    if not time and (table.index_columns or names[0] in _TIME_NAMES):
        time = [max(i for i in range(len(names)) if i == 0 or not any(names[: i + 1]))]
    time = time or [i for i, name in enumerate(names) if name and name in _TIME_NAMES][:1]
    for i, cell in enumerate(table.cells):
        if names[i] and i not in time:
            source, *targets = ARROW.split(cell)
            if len(targets) != 1 or not (source and targets[0]) or (source, targets[0]) in where:
                raise table.error(
                    table.header_line,
                    f"the column {cell!r} must name an edge of its own, as 'a->b'. Rename or "
                    "remove it, or if it holds the time, say so with columns={'step': ...}.",
                )
            where[source, targets[0]] = i
    return _in_order_of_time(table, time, list(where.values()), decimal)._replace(edges=list(where))


def _in_order_of_time(
    table: Table, time: list[int], values: Sequence[int], decimal: str | None
) -> Trace:
    """Those columns, with their rows sorted by the `time` column if there is one."""
    unnamed = [i for i in time if not table.names[i]]  # perhaps only a spreadsheet's margin
    lines, labels, losses = table.read(time, values, decimal, optional=unnamed)
    if not time or labels[0].texts == [""]:
        return Trace(table.read([], values, decimal).numbers if time else losses)
    steps, names = number_steps(table, labels[0], lines)
    if repeat := first_repeat(steps):
        earlier, step = table.line_name(lines[repeat[0]]), names[steps[repeat[0]]]
        raise table.error(lines[repeat[1]], f"it repeats {earlier}, for step {step}. Keep one.")
    return Trace(losses[np.argsort(steps)], None, names)
