"""What a table is to its readers, whether it comes from a CSV file or a DataFrame."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from admdp_gym.compiled import Floats, Ints
from admdp_gym.core import checks
from admdp_gym.files.numbers import NO_SAMPLE, Labels, NumberParser

ARROW = re.compile(r"\s*(?:->|→)\s*")
_NUMBER_OR_TIME = re.compile(r"^[+-]?[.,]?\d|\d:\d\d")


def plain(name: str) -> str:
    """A column's name, without regard to letter case and spaces. pandas's "Unnamed: 0" is none."""
    name = re.sub(r"[\s_]+", "_", name.strip("# \t\u00a0").casefold())
    return "" if re.fullmatch(r"unnamed:_\d+", name) else name


def edge_in(cell: str) -> tuple[str, str] | None:
    """The two ends in a header such as `a->b`."""
    source, *targets = ARROW.split(cell)
    return (source, targets[0]) if len(targets) == 1 and source and targets[0] else None


def sort_labels(labels: Collection[str]) -> list[str]:
    """Labels in order: as numbers if all are integers, and otherwise as text."""
    if all(re.fullmatch(r"[+-]?\d+", label) for label in labels):
        return sorted(labels, key=lambda label: (int(label), label))
    return sorted(labels)


def column_names(roles: Sequence[str], columns: Mapping[str, str] | None) -> dict[str, str]:
    """The name of each role's column: the role itself, unless `columns` gives another."""
    if not isinstance(columns or {}, Mapping):
        raise ValueError(f"columns must be a dict such as {{'step': 'time'}}, not {columns!r}.")
    given = {checks.one_of("key of columns", key, roles): v for key, v in (columns or {}).items()}
    return {role: plain(str(given.get(role, role))) for role in roles}


class Rows(NamedTuple):
    """The rows that are not empty: their line numbers, label columns and number columns."""

    lines: Ints
    labels: list[Labels]
    numbers: Floats


class Table(ABC):
    """A table whose header is known.

    Attributes:
        cells: The header's cells, as written.
        header_line: Where they stand. Rows are numbered on from there.
        index_columns: How many of the first columns are known to be an index.
        begins_with_a_node: Whether the first column names nodes, which its reader says.
    """

    cells: list[str]
    header_line = 0
    index_columns = 0
    begins_with_a_node = False

    @property
    def names(self) -> list[str]:
        """The header's cells, made `plain`."""
        return [plain(cell) for cell in self.cells]

    @abstractmethod
    def error(self, line: int, problem: str) -> ValueError:
        """An error that names its place."""

    @abstractmethod
    def line_name(self, line: int) -> str:
        """A row's place, in words."""

    @abstractmethod
    def read(
        self,
        labels: Sequence[int],
        numbers: Sequence[int],
        parser: NumberParser | None = None,
        optional: Collection[int] = (),
        time: int | None = None,
    ) -> Rows:
        """Those columns. A missing number is NaN, and only `optional` labels may be empty.

        The labels of the `time` column may repeat among its texts, as nearly all can differ.
        """

    @abstractmethod
    def first_cells(self, column: int) -> list[str]:
        """A column's first few texts."""

    def holds_remarks(self, column: int) -> bool:
        """Whether a column is of words, and neither of numbers nor of times."""
        cells = [cell for cell in self.first_cells(column) if cell.casefold() not in NO_SAMPLE]
        return 2 * sum(bool(_NUMBER_OR_TIME.search(cell)) for cell in cells) <= len(cells)

    def find(self, name: str) -> int:
        """The index of the one column with this plain name."""
        if self.names.count(name) != 1:
            raise self.error(
                self.header_line,
                f"the header needs one column named {name!r}, and has: {', '.join(self.cells)}. "
                "Rename a column, or name it with columns=.",
            )
        return self.names.index(name)

    def value_column(self, keys: Collection[int], name: str | None) -> int:
        """The column with this name, or else the only one of numbers beside the `keys`."""
        columns = [i for i, other in enumerate(self.names) if other and i not in keys]
        others = [
            self.names[i] for i in [i for i in columns if not self.holds_remarks(i)] or columns
        ]
        if name is None and len(others) != 1:
            raise self.error(
                self.header_line,
                "one column must hold the losses, and the candidates are: "
                f"{', '.join(others) or 'none'}. Keep one, or name it as value in columns=.",
            )
        return self.find(name or others[0])
