"""Losses that a user gives: arrays, `.npy` files, and long or wide traces."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from admdp_gym.core import checks
from admdp_gym.files.csv_files import CsvFile, cells_that, find_header, first_lines, split
from admdp_gym.files.frames import edge_columns, is_frame
from admdp_gym.files.numbers import node_names
from admdp_gym.files.opening import as_frame, no_header
from admdp_gym.files.paths import existing, format_of, is_path, read_arrays
from admdp_gym.files.samples import (
    Reading,
    Samples,
    Trace,
    in_rows,
    repeat_error,
    tabulate,
    unit_of,
)
from admdp_gym.files.tables import ARROW, Table, column_names, edge_in, plain, sort_labels
from admdp_gym.files.times import read_times

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_TIME_NAMES = "", "round", "t", "timestamp", "datetime", "date", "time"
"""A column with one of these names holds the step, if none is named so."""


def graph_of(edges: Sequence[tuple[str, str]], directed: bool = True) -> Any:
    """The graph of a trace's edges, with nodes and edges sorted."""
    labels = sort_labels({label for edge in edges for label in edge})
    rank = {label: i for i, label in enumerate(labels)}
    graph = nx.empty_graph(labels, create_using=nx.DiGraph if directed else nx.Graph)
    graph.add_edges_from(sorted(edges, key=lambda edge: (rank[edge[0]], rank[edge[1]])))
    return graph


def is_wide(cells: list[str], step: str = "step") -> bool:
    """Whether a header has a column such as `a->b` for each edge."""
    arrows = [len(ARROW.findall(cell)) for cell in cells]
    others = [plain(cell) for cell, count in zip(cells, arrows, strict=True) if not count]
    timed = set(others) <= set(_TIME_NAMES) or step in others
    return max(arrows) == 1 and (sum(arrows) > 1 or timed)


def long_keys(cells: list[str], reading: Reading, step: str = "step") -> list[str] | None:
    """The names of a long trace's columns of the step, the source and the target, if it is one."""
    names = column_names([step, "source", "target", "value"], reading.columns)
    times = [names[step]] if step in (reading.columns or {}) else [step, "step", *_TIME_NAMES[1:]]
    found = {*map(plain, cells)}
    keys = [next((name for name in times if name in found), step), names["source"], names["target"]]
    return keys if {*keys} <= found else None


def is_trace(source: Any, reading: Reading) -> bool:
    """Whether a file has the header of a trace, and not that of a graph."""

    def is_header(cells: list[str]) -> bool:
        return is_wide(cells) or bool(long_keys(cells, reading) and sum(map(bool, cells)) > 3)

    if not is_path(source) or format_of(Path(source)) not in (".csv", ".tsv", ".txt", ".parquet"):
        return False
    frame = as_frame(source)
    return (
        is_header(frame.cells)
        if frame
        else bool(find_header(existing(source), reading.encoding, is_header))
    )


def read_losses(losses: Any, reading: Reading) -> Trace:
    """The `losses` argument: an array, a DataFrame, or the path of a file."""
    if is_path(losses) and Path(losses).suffix.lower() == ".npy":
        losses = read_arrays(losses)
    if is_path(losses) or is_frame(losses):
        return _read_table(losses, reading)
    reading.require_unused("a CSV file", "encoding", "every", "missing", "missing_values", "window")
    table = checks.array("losses", losses)
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"losses has shape {table.shape}. Give a row for each step and a column for each edge."
        )
    return tabulate(in_rows(table), reading)


def _read_table(source: Any, reading: Reading) -> Trace:
    names, encoding = (
        column_names(["step", "source", "target", "value"], reading.columns),
        reading.encoding,
    )

    def is_header(cells: list[str]) -> bool:
        return bool(long_keys(cells, reading)) or is_wide(cells, names["step"])

    table: Table | None = (frame := as_frame(source))
    if frame is None:
        file = existing(source)
        table = _pivoted(file, encoding, names) or find_header(file, encoding, is_header)
        table = table or _headless(file, encoding)
    if table is not None:
        if keys := long_keys(table.cells, reading):
            return read_long(table, keys, reading)
        cells = table.cells[table.index_columns :]
        if any(map(ARROW.search, cells)):
            return _read_wide(table, names["step"], reading)
        if all(map(str.isdecimal, cells)) and (np.diff(list(map(int, cells))) > 0).all():
            values = range(table.index_columns, len(table.cells))
            return _read_rows(table, list(range(table.index_columns))[:1], values, reading)
    expected = (
        f"the columns {names['step']}, {names['source']}, {names['target']} and a value (name "
        "others with columns=), nor with a column such as 'a->b' for each edge"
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


def read_long(table: Table, names: list[str], reading: Reading, sparse: bool = False) -> Trace:
    """A trace with a row for each sample. `names` are those of `long_keys`."""
    import pandas as pd

    keys, named = [table.find(name) for name in names], (reading.columns or {}).get("value")
    table.begins_with_a_node = 0 in keys[1:]
    value = table.value_column(keys, named and plain(str(named)))
    lines, (time, *ends), values = table.read(
        keys, [value], parser := reading.parser(table), time=keys[0]
    )
    times, clock = read_times(table, time, lines, reading.dayfirst)
    of_row, (source, target) = time.codes, node_names(*ends)
    del time  # its texts can outweigh all else
    links, pairs = pd.factorize(source.codes * len(target.texts) + target.codes, sort=True)
    codes = zip(*np.divmod(pairs, len(target.texts)), strict=True)
    edges = [(source.texts[u], target.texts[w]) for u, w in codes]

    def about(row: int) -> str:
        return (
            f"step {clock.name(times[of_row[row]])} and the edge {' -> '.join(edges[links[row]])}"
        )

    samples = Samples(times, of_row, clock, values, links, repeat_error(table, lines, about))
    return tabulate(samples, reading, sparse)._replace(
        edges=edges, unit=unit_of("".join(parser.units) or table.cells[value])
    )


def _read_wide(table: Table, step: str, reading: Reading) -> Trace:
    names, where = table.names, dict[tuple[str, str], int]()
    time = [table.find(step)] if step in names else []
    time = time or [i for i, name in enumerate(names) if name and name in _TIME_NAMES][:1]
    if not time and (table.index_columns or not names[0]):
        time = [max(i for i in range(len(names)) if i == 0 or not any(names[: i + 1]))]
    for i, cell in enumerate(table.cells):
        if names[i] and i not in time and (ARROW.search(cell) or not table.holds_remarks(i)):
            if (edge := edge_in(cell)) is None or edge in where:
                raise table.error(
                    table.header_line,
                    f"the column {cell!r} must name an edge of its own, as 'a->b'. Rename or "
                    "remove it, or if it holds the time, say so with columns={'step': ...}.",
                )
            where[edge] = i
    return _read_rows(table, time, list(where.values()), reading)._replace(edges=list(where))


def _read_rows(table: Table, time: list[int], columns: Sequence[int], reading: Reading) -> Trace:
    """A trace with a column for each link, and perhaps one for the `time`."""
    unnamed = [i for i in time if not table.names[i]]  # perhaps only a spreadsheet's margin
    lines, labels, values = table.read(time, columns, reading.parser(table), unnamed)
    if not time or labels[0].texts == [""]:
        values = table.read([], columns, reading.parser(table)).numbers if time else values
        return tabulate(in_rows(values), reading)
    times, clock = read_times(table, labels[0], lines, reading.dayfirst)
    of_row = labels[0].codes
    repeated = repeat_error(table, lines, lambda row: f"step {clock.name(times[of_row[row]])}")
    return tabulate(Samples(times, of_row, clock, values, None, repeated), reading)
