"""CSV files as people save them: any usual separator, a title, comments and empty rows."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from admdp_gym.compiled import Ints
from admdp_gym.files.numbers import Labels, NumberParser
from admdp_gym.files.paths import MAX_BYTES, open_text
from admdp_gym.files.tables import ARROW, Rows, Table

SEPARATORS = ("\t", ";", ",", "|", " ")
_HEADER_LINES = 100
_CHUNK_CELLS, _SAMPLE = 2_000_000, 20_000
_COMMENT = re.compile(r"^ *#.*", re.MULTILINE)
_TOO_MANY = (
    "the row has more cells than the header. Quote any cell that holds the separator, "
    "such as a number with a decimal comma."
)


def split(line: str, separator: str) -> list[str]:
    """A line's cells."""
    line = line.expandtabs(1).strip() if separator == " " else line
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a cell too long to be one: this is not the separator
        row = []
    return [cell.strip() for cell in row]


def first_lines(file: Path, encoding: str | None, skipped: int = 0) -> list[str]:
    """The lines among which a header is looked for; or as many after some."""
    with open_text(file, encoding) as text:
        lines = itertools.islice(text, skipped, skipped + _HEADER_LINES)
        return [line.lstrip("\ufeff") for line in lines]


def cells_that(line: str, accept: Callable[[list[str]], bool]) -> tuple[str, list[str]] | None:
    """The first separator that gives cells which are accepted, and those cells."""
    for separator in SEPARATORS:
        cells = split(line, separator)
        several = len(cells) > 1 or not set(line.strip()) & set(SEPARATORS[:-1])
        if any(cells) and several and accept(cells):
            return separator, cells
    return None


def find_header(
    file: Path, encoding: str | None, is_header: Callable[[list[str]], bool]
) -> "CsvFile | None":
    """The file from its header on. Of several lines in a row that could be it, the last is."""
    found = None
    for number, line in enumerate(first_lines(file, encoding), start=1):
        commented = bool(_COMMENT.match(line))
        if header := cells_that(_without_mark(line), is_header):
            if not (found and commented and not found.commented):
                found = CsvFile(file, encoding, *header, number, commented)
        elif found and line.strip(' "\n' + found.separator) and not commented:
            break
    return found


def _without_mark(line: str) -> str:
    """A header without the `#` that NumPy puts before it, unless that is part of a node's name."""
    first, *rest = ARROW.split(line.strip(), maxsplit=1)
    return line if rest and first in rest[0] else re.sub(r"^ *#+ *", "", line)


@dataclass
class CsvFile(Table):
    """A text file whose header has been found, and perhaps `commented` out."""

    path: Path
    encoding: str | None
    separator: str
    cells: list[str]
    header_line: int
    commented: bool = False

    def error(self, line: int, problem: str) -> ValueError:
        """An error that names its place."""
        return ValueError(f"{self.path}, {self.line_name(line)}: {problem}")

    def line_name(self, line: int) -> str:
        """A row's place, in words."""
        return f"line {line}"

    def read(
        self,
        labels: Sequence[int],
        numbers: Sequence[int],
        parser: NumberParser | None = None,
        optional: Collection[int] = (),
        time: int | None = None,
    ) -> Rows:
        """Those columns. With no `labels`, a row of empty cells is a step with no samples."""
        parser = parser or NumberParser(self.error, None)
        known: list[dict[str, int]] = [{} for _ in labels]
        texts: list[list[str]] = [[] for _ in labels]
        lines, codes, values = [], [], []
        for line, cells in self._chunks(labels, numbers, optional):
            lines.append(line)
            codes.append(np.empty((len(labels), len(line)), dtype=np.int64))
            for i, (code, new) in enumerate(cells[: len(labels)]):
                if labels[i] == time:
                    codes[-1][i] = code + len(texts[i])
                    texts[i] += new
                else:
                    ids = [known[i].setdefault(text, len(known[i])) for text in new]
                    codes[-1][i] = np.array(ids)[code]
            values.append(np.empty((len(line), len(numbers))))
            for i, column in enumerate(cells[len(labels) :]):
                parser.fill(values[-1][:, i], column, line)
        if not lines:
            raise self.error(self.header_line, "no rows follow the header. Add the data.")
        parser.settle(self.separator)
        named = zip(np.hstack(codes), texts, known, strict=True)
        columns = [Labels(code, listed or list(found)) for code, listed, found in named]
        rows = Rows(np.concatenate(lines), columns, np.concatenate(values))
        self._refuse_another_header(rows, labels, time)
        return rows

    def first_cells(self, column: int) -> list[str]:
        """A column's first few texts."""
        lines = first_lines(self.path, self.encoding, self.header_line)
        rows = (split(line, self.separator) for line in lines if not _COMMENT.match(line))
        return [row[column] for row in rows if column < len(row)]

    def _refuse_another_header(self, rows: Rows, labels: Sequence[int], time: int | None) -> None:
        """Files that were joined end to end have one, which would read as an edge."""
        repeats = np.full(len(rows.lines), len(labels) > 1)
        nodes = [(i, column) for i, column in zip(labels, rows.labels, strict=True) if i != time]
        for i, (codes, texts) in nodes[:2]:
            name = self.names[i]
            repeats &= np.isin(codes, [c for c, t in enumerate(texts) if t.casefold() == name])
        if repeats.any():
            raise self.error(rows.lines[repeats.argmax()], "it repeats the header. Remove it.")

    def _chunks(
        self, labels: Sequence[int], numbers: Sequence[int], optional: Collection[int]
    ) -> Iterator[tuple[Ints, list[Labels]]]:
        named = max(i for i, cell in enumerate(self.cells) if cell) + 1
        if self.separator == " ":  # an empty cell leaves no trace, so those after it would shift
            wanted_filled: Sequence[int] = range(named)
        else:
            wanted_filled = [i for i in labels if i not in optional]
        with open_text(self.path, self.encoding) as text:
            body, first = _Body(self, text, mark_empty_rows=not labels), self.header_line + 1
            for columns in self._parsed(body):
                filled = np.array([_filled(t)[c] for c, t in columns])
                kept = np.flatnonzero(filled.any(axis=0))
                lines, filled, first = first + kept, filled[:, kept], first + filled.shape[1]
                if filled[named:].any():
                    raise self.error(lines[filled[named:].any(axis=0).argmax()], _TOO_MANY)
                for i in wanted_filled:
                    if not filled[i].all():
                        problem = f"{self.cells[i]!r} is empty. Fill it in, or remove the line."
                        raise self.error(lines[filled[i].argmin()], problem)
                if len(kept):
                    yield lines, [_used(columns[i], kept) for i in (*labels, *numbers)]

    def _parsed(self, body: Any) -> Iterator[list[Labels]]:
        import pandas as pd

        width = len(self.cells) + 1  # one to spare, so that a row too long is never cut silently
        try:
            with pd.read_csv(
                body,
                sep=r"\s+" if self.separator == " " else self.separator,
                names=list(range(width)),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=max(1, _CHUNK_CELLS // width),
            ) as reader:
                for chunk in reader:
                    if not isinstance(chunk.index, pd.RangeIndex):  # pandas's sign of a long row
                        raise self.error(self.header_line + 1, _TOO_MANY)
                    if len(chunk):
                        yield [_labels(chunk[i].to_numpy()) for i in range(width)]
        except pd.errors.ParserError as error:
            if found := re.search(r"fields in line (\d+)", str(error)):
                raise self.error(self.header_line + int(found[1]), _TOO_MANY) from None
            raise ValueError(f"{self.path} is not valid CSV: {error}. Check its quotes.") from None

    def is_comment(self, line: str, number: int) -> bool:
        """Whether a line that begins with `#` is a comment, and not an edge from such a node."""
        cells = split(line, self.separator)
        if len(cells) < 2 or cells[0] == "#" or not self.begins_with_a_node:
            return True
        if cells[0] in self._marked_names:
            return False
        if len(cells) == len(self.cells) and not re.match(r"#[#\s]", cells[0]):
            raise self.error(
                number,
                f"{cells[0]!r} could be a node, or begin a comment. Quote a node's name, or put a "
                "space after a comment's #.",
            )
        return True

    @functools.cached_property
    def _marked_names(self) -> set[str]:
        """The cells that begin with `#` and do not begin their line."""
        with open_text(self.path, self.encoding) as text:
            rows = (split(line, self.separator)[1:] for line in text if "#" in line[1:])
            return {cell for row in rows for cell in row if cell.startswith("#")}


class _Body(io.TextIOBase):
    """The text after a header, for pandas, with its comments blanked and its lines counted."""

    def __init__(self, file: CsvFile, text: IO[str], mark_empty_rows: bool) -> None:
        self._file, self._text, self._size = file, text, 0
        self._line = sum(1 for _ in itertools.islice(text, file.header_line)) + 1
        separators = rf'^[ "]*({re.escape(file.separator)}"*)[ "{re.escape(file.separator)}]*$|^""$'
        self._empty_row = re.compile(separators, re.MULTILINE) if mark_empty_rows else None
        self._held = ""  # empty rows, which count only if a row with samples follows

    def read(self, size: int | None = -1, /) -> str:
        block = self._text.read(size or -1) + self._text.readline()
        block = block.lstrip("\ufeff") if self._line == 1 else block
        self._size += len(block)
        if self._size > MAX_BYTES:
            raise ValueError(f"{self._file.path} unpacks to over {MAX_BYTES:,} bytes. Use a part.")
        if "#" in block:
            lines = enumerate(block.split("\n"), start=self._line)
            block = "\n".join(
                "" if _COMMENT.match(x) and self._file.is_comment(x, i) else x for i, x in lines
            )
        self._line += block.count("\n")
        if self._empty_row and block:
            block, empty = self._held + block, ' "\n' + self._file.separator
            end = block.find("\n", len(block.rstrip(empty))) + 1 or len(block)
            block, self._held = self._empty_row.sub("NaN", block[:end]), block[end:]
        return block


def _labels(cells: Any) -> Labels:
    """Where the first cells nearly all differ, as fine timestamps do, none are merged."""
    import pandas as pd

    unique = len(set(cells[:_SAMPLE])) > 0.9 * _SAMPLE
    codes, texts = (np.arange(len(cells)), cells) if unique else pd.factorize(cells)
    return Labels(codes, list(map(str.strip, texts.tolist())))


def _filled(texts: list[str]) -> Any:
    return np.fromiter(map(bool, texts), np.bool_, len(texts))


def _used(column: Labels, rows: Ints) -> Labels:
    """Those rows of a column, without the texts that only other rows hold."""
    if len(rows) == len(column.codes):
        return column
    used, codes = np.unique(column.codes[rows], return_inverse=True)
    return Labels(codes, [column.texts[i] for i in used])
