"""Columns of text, and the numbers in them, whichever decimal mark they have."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from admdp_gym.compiled import Floats, Ints
from admdp_gym.core import checks

_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


class Labels(NamedTuple):
    """A column of text: row i holds `texts[codes[i]]`."""

    codes: Ints
    texts: list[str]


def _surely_decimal(mark: str, texts: Sequence[str]) -> bool:
    """Whether some number has this mark where it cannot separate thousands."""
    return any(mark in text and not _GROUPED[mark].fullmatch(text) for text in texts)


def with_points(column: Labels) -> Labels:
    """Decimal commas as points, if the column holds numbers and they cannot mark thousands."""
    numbers = all(re.fullmatch(r"([+-]?\d+(,\d+)?([eE][+-]?\d+)?)?", t) for t in column.texts)
    if numbers and _surely_decimal(",", column.texts):
        return Labels(column.codes, [text.replace(",", ".") for text in column.texts])
    return column


def without_zeros(text: str) -> str:
    """`2` for `2.0`, and any other text as it is."""
    return text.partition(".")[0] if re.fullmatch(r"[+-]?\d+\.0+", text) else text


def node_names(*columns: Labels) -> list[Labels]:
    """Columns of nodes, in which pandas may have written whole numbers as floats.

    If some name has a real fraction, as `2.1` has, then `2.0` is a name too.
    """
    if any(re.fullmatch(r"[+-]?\d+\.\d*[1-9]\d*", text) for c in columns for text in c.texts):
        return list(columns)
    merged = []
    for codes, texts in columns:
        known: dict[str, int] = {}
        ids = np.array([known.setdefault(without_zeros(text), len(known)) for text in texts])
        merged.append(Labels(codes if len(known) == len(texts) else ids[codes], list(known)))
    return merged


class NumberParser:
    """Turns text into numbers, and watches that the whole file uses one decimal mark."""

    def __init__(self, error: Callable[[int, str], ValueError], decimal: str | None) -> None:
        self._error = error
        self._decimal = None if decimal is None else checks.one_of("decimal", decimal, (".", ","))
        self._seen: dict[str, tuple[int, str]] = {}  # the first number with each mark
        self._certain = False  # whether some mark cannot be a separator of thousands

    def __call__(self, column: Labels, lines: Ints) -> Floats:
        """A column's numbers, which must be finite."""
        values = np.array([self._parse(text) for text in column.texts])
        if not np.isfinite(values).all():
            row = np.isfinite(values)[column.codes].argmin()
            raise self._error(
                lines[row],
                f"{column.texts[column.codes[row]]!r} is not a finite number. Correct it, or if "
                "it has a separator of thousands, give the decimal mark with decimal=.",
            )
        for mark in ".,":
            marked = [i for i, text in enumerate(column.texts) if mark in text]
            if marked and mark not in self._seen:
                line = lines[(column.codes == marked[0]).argmax()]
                self._seen[mark] = line, column.texts[marked[0]]
            self._certain |= _surely_decimal(mark, column.texts)
        return values[column.codes]

    def _parse(self, text: str) -> float:
        if self._decimal is not None:
            whole, mark, fraction = text.partition(self._decimal)
            other = ".,".replace(self._decimal, "")
            if other in text and not _GROUPED[other].fullmatch(whole):
                return np.nan
            text = whole.replace(other, "") + mark + fraction
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return np.nan

    def require_unambiguous(self, separator: str) -> None:
        """Refuse a table whose marks could all separate thousands."""
        doubtful = "," in self._seen or separator == ";"
        if self._decimal is None and self._seen:
            line, text = max(self._seen.values())
            if len(self._seen) > 1 or (doubtful and not self._certain):
                raise self._error(
                    line,
                    f"in {text!r} the mark could separate decimals or thousands. "
                    "Give the decimal mark, as decimal=',' or decimal='.'.",
                )
