"""Columns of text, and the numbers in them, whichever decimal mark they have."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from admdp_gym.compiled import Floats, Ints
from admdp_gym.core import checks

_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_SPACED = re.compile(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3}(?!\d))")
"""The marks of thousands that are never decimal marks."""

_UNIT = re.compile(r"(?<=\d) ?([mµun]?s)$")

NO_SAMPLE = {"", "nan", "n/a", "#n/a", "na", "null", "none"}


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
    """Turns text into numbers, and finds the one decimal mark that the whole file uses.

    Args:
        lost: Texts that, like those of `NO_SAMPLE`, become NaN.
    """

    def __init__(
        self,
        error: Callable[[int, str], ValueError],
        decimal: str | None,
        lost: Collection[str] = (),
    ) -> None:
        self._error, self._lost = error, NO_SAMPLE | {text.casefold() for text in lost}
        self._decimal = None if decimal is None else checks.one_of("decimal", decimal, (".", ","))
        self._certain: dict[str, tuple[int, str]] = {}  # for a decimal mark, a number that shows it
        self._doubtful: dict[str, tuple[int, str]] = {}  # for a mark, a number such as 1,250
        self.units: dict[str, tuple[int, str]] = {}  # for a unit, or for none, a number with it
        self._guesses: list[tuple[Floats, Labels, Ints, str]] = []

    def fill(self, out: Floats, column: Labels, lines: Ints) -> None:
        """Put a column's numbers into `out`. They are final after `settle`."""

        def place(code: int) -> tuple[int, str]:
            return int(lines[(column.codes == code).argmax()]), column.texts[code]

        values = self._plain(column.texts)
        if values is None:
            values, doubtful = np.empty(len(column.texts)), dict[str, list[int]]()
            for code, text in enumerate(column.texts):
                number, *unit = _UNIT.split(text)
                values[code], mark, certain = self._parse(number)
                if np.isfinite(values[code]) and (name := "".join(unit)) not in self.units:
                    self.units[name] = place(code)
                if mark and not certain:
                    doubtful.setdefault(mark, []).append(code)
                elif mark and mark not in self._certain:
                    self._certain[mark] = place(code)
            for mark, codes in doubtful.items():
                self._doubtful.setdefault(mark, place(codes[0]))
                self._guesses.append((out, Labels(column.codes, []), np.array(codes), mark))
        if np.isinf(values).any():
            line, text = place(int(np.isinf(values).argmax()))
            raise self._error(
                line,
                f"{text!r} is not a finite number. Correct it; or if it marks a lost sample, list "
                "it in missing_values.",
            )
        out[:] = values[column.codes]

    def settle(self, separator: str) -> None:
        """Read numbers such as 1,250 as the file's others show, or refuse if they do not."""
        if len(self.units) > 1:
            (_, one), (line, other) = sorted(self.units.values())[:2]
            raise self._error(line, f"{other!r} and {one!r} differ in their unit. Use one unit.")
        only_points = separator != ";" and "," not in self._doubtful
        if len(self._certain) > 1 or (self._doubtful and not (self._certain or only_points)):
            line, text = max((self._certain or self._doubtful).values())
            raise self._error(
                line,
                f"in {text!r} the mark could separate decimals or thousands. "
                "Give the decimal mark, as decimal=',' or decimal='.'.",
            )
        for out, column, codes, mark in self._guesses:
            if mark != next(iter(self._certain), "."):
                rows = np.isin(column.codes, codes)
                out[rows] = np.round(out[rows] * 1000)

    def _plain(self, texts: list[str]) -> Floats | None:
        """The quick way, once the point is known to be the decimal mark."""
        if "" not in self.units or (self._decimal != "." and "." not in self._certain):
            return None
        try:
            return np.array([np.nan if t in self._lost else float(t) for t in texts])
        except ValueError:
            return None

    def _parse(self, text: str) -> tuple[float, str, bool]:
        """The number, or infinity for none; its decimal mark, if any; and whether that is sure."""
        if text.casefold() in self._lost:
            return np.nan, "", False
        text = _SPACED.sub("", text)
        mark = self._decimal or max(".,", key=text.rfind)
        if not self._decimal and text.count(mark) > 1:
            mark = ".,".replace(mark, "")
        other, (whole, found, fraction) = ".,".replace(mark, ""), text.partition(mark)
        if other in text and not _GROUPED[other].fullmatch(whole):
            return np.inf, "", False
        try:
            value = float(whole.replace(other, "") + "." * bool(found) + fraction)
        except ValueError:
            return np.inf, "", False
        if self._decimal or not (found or other in text):
            return value, "", False
        return value, mark, not _GROUPED[mark].fullmatch(text)
