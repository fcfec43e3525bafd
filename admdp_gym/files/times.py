"""The time column of a trace: numbers, or dates as programs and people spell them."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np

from admdp_gym.compiled import Floats, Ints
from admdp_gym.files.numbers import Labels
from admdp_gym.files.tables import Table

_UNIX_TIMES = 10**8
"""Numbers from here up are taken for Unix times, in seconds or a thousandth part of the last."""

_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_OFFSET = r"[T ]\d[\d:.,]*\s*(Z|[+-]\d\d?(?::?\d\d)?)$"
_YEAR_LAST = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)(?!\d)[,T]?(.*)"


class Clock(NamedTuple):
    """What a trace's times mean. A date is kept as seconds since 1970, on the file's own clock.

    Attributes:
        unit: The seconds in one of the file's numbers; 0 for steps that are merely counted.
        offset: The seconds by which the file's clock is ahead of UTC.
        dayfirst: How a date such as 01/02/2024 is read, if that is known.
    """

    dated: bool = False
    unit: float = 0.0
    offset: float = 0.0
    dayfirst: bool | None = None

    def name(self, time: float) -> str:
        """A time for a message."""
        if not self.dated:
            return f"{time:.12g}"
        return str(np.datetime64(round(time), "s")).replace("T", " ").removesuffix(" 00:00:00")

    def moment(self, given: Any) -> float:
        """A time that a user gave, spelt in the file's way or in ISO 8601."""
        text = str(given).strip()
        (time,), clock = _parsed([text], self.dayfirst)
        if not np.isfinite(time) or clock.dated != self.dated:
            kind = "dates, such as '2024-01-31 12:00'" if self.dated else "numbers"
            raise ValueError(f"window holds {given!r}, and this trace's times are {kind}.")
        zoned = clock.dated and re.search(_OFFSET, text)
        return float(time + (self.offset - clock.offset if zoned else 0))


class _DoubtError(ValueError):
    """Says what is in doubt about the text of this index."""

    def __init__(self, problem: str, code: int) -> None:
        super().__init__(problem)
        self.code = code


def read_times(
    table: Table, column: Labels, lines: Ints, dayfirst: bool | None
) -> tuple[Floats, Clock]:
    """The time of each of the column's texts, and what those numbers mean."""
    try:
        times, clock = _parsed(column.texts, dayfirst)
        if not np.isfinite(times).all():
            code = int(column.codes[np.isfinite(times)[column.codes].argmin()])
            raise _DoubtError(
                f"{column.texts[code]!r} is neither a step number nor a time like the others. "
                "Correct it, or remove the row.",
                code,
            )
    except _DoubtError as doubt:
        raise table.error(lines[(column.codes == doubt.code).argmax()], str(doubt)) from None
    return times, clock


def _parsed(given: list[str], dayfirst: bool | None) -> tuple[Floats, Clock]:
    """The first few texts show the spelling. One that does not fit it gives NaN."""
    import pandas as pd

    texts = pd.Series(given, dtype=object)
    first = texts.head(20)
    if first.str.fullmatch(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?").mean() >= 0.5:
        return _numbers(texts.str.replace(",", ".") if first.str.contains(",").any() else texts)
    if first.str.fullmatch(r"(\d+ days? )?\d+:\d\d(:[\d.]+)?|\d+ days?").all():
        spans = pd.to_timedelta(
            texts.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True), errors="coerce"
        )
        return np.asarray(spans.dt.total_seconds(), dtype=np.float64), Clock(unit=1.0)
    if first.str.match(_YEAR_LAST).mean() >= 0.5:
        texts, dayfirst = _year_first(texts, dayfirst)
    times, offset = _dates(texts)
    return np.asarray(times + offset, dtype=np.float64), Clock(True, 1.0, offset, dayfirst)


def _numbers(texts: Any) -> tuple[Floats, Clock]:
    import pandas as pd

    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(np.float64)
    if texts[0][:2] in ("19", "20") and (compact := _COMPACT.get(len(texts[0]))):
        dates = pd.to_datetime(texts, format=compact, errors="coerce", utc=True)
        if dates.notna().all():
            return _seconds(dates), Clock(True, 1.0)
    if (least := np.fmin.reduce(numbers)) >= _UNIX_TIMES:
        per_second = 1000.0 ** int(np.log10(least / _UNIX_TIMES) // 3)
        return numbers / per_second, Clock(True, 1 / per_second)
    return numbers, Clock()


def _year_first(texts: Any, dayfirst: bool | None) -> tuple[Any, bool]:
    """Dates such as 13.03.2024 with the year first, and whether the day stood before the month."""
    one, other, year, rest = (column for _, column in texts.str.extract(_YEAR_LAST).items())
    if dayfirst is None:
        dayfirst = bool((one.astype(float) > 12).any())
        differing = one.astype(float) != other.astype(float)
        if not dayfirst and not (other.astype(float) > 12).any() and differing.any():
            code = int(differing.argmax())
            raise _DoubtError(
                f"{texts[code]!r} could have the day or the month first, and so could every other "
                "date. Give dayfirst=True or dayfirst=False.",
                code,
            )
    day, month = (one, other) if dayfirst else (other, one)
    year = year.mask(year.str.len() == 2, year.lt("69").map({True: "20", False: "19"}) + year)
    spelt = year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + " " + rest.str.strip()
    return spelt.where(month.astype(float) <= 12, "").fillna("").str.strip(), dayfirst


def _dates(texts: Any) -> tuple[Floats, float]:
    """Seconds since 1970 in UTC, and the offset of the first."""
    import pandas as pd

    try:
        with warnings.catch_warnings(action="error", category=FutureWarning):
            dates = pd.to_datetime(texts, format="ISO8601")
        zone = dates[0].utcoffset() if dates.notna().all() else None
        return _seconds(dates.dt.tz_localize("UTC") if dates.dt.tz is None else dates), (
            zone.total_seconds() if zone else 0.0
        )
    except (ValueError, FutureWarning):  # another spelling, or several offsets
        pass
    texts = texts.str.replace(r"(?<=/\d{4}):", " ", regex=True)  # as web servers write them
    offsets = texts.str.extract(_OFFSET)[0]
    if offsets.isna().any() and offsets.notna().any():
        return _partly_zoned(texts, offsets), 0.0
    zone = (
        pd.Timestamp(f"2000-01-01 00:00{offsets[0]}").utcoffset() if offsets.notna().all() else None
    )
    return _in_utc(texts), zone.total_seconds() if zone else 0.0


def _in_utc(texts: Any) -> Floats:
    import pandas as pd

    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    others = dates.isna() & texts.str.contains(r"\d\D+\d")
    seconds = _seconds(dates)
    with warnings.catch_warnings(action="ignore"):  # of an unknown zone, whose times are NaT
        spelt = pd.to_datetime(texts[others], format="mixed", utc=True, errors="coerce")
    seconds[others.to_numpy()] = _seconds(spelt)
    return seconds


def _partly_zoned(texts: Any, offsets: Any) -> Floats:
    """Times without an offset count as UTC, if the rows' own order bears that out.

    It must do so whichever of the file's offsets they were meant to have.
    """
    import pandas as pd

    bare, times = offsets.isna().to_numpy(), _in_utc(texts)
    zones = (
        pd.Timestamp(f"2000-01-01 00:00{zone}").utcoffset() for zone in offsets.dropna().unique()
    )
    readings = [times - bare * shift for shift in (0, *(z.total_seconds() for z in zones if z))]
    gaps = np.diff(readings)[:, np.diff(times) != 0]
    if np.isfinite(gaps).all() and not ((gaps > 0).all() or (gaps < 0).all()):
        one, other = int(bare.argmax()), int(bare.argmin())
        raise _DoubtError(
            f"{texts[one]!r} has no UTC offset and {texts[other]!r} has one, so their order is "
            "not known. Give every timestamp an offset, or none.",
            one,
        )
    return times


def _seconds(dates: Any) -> Floats:
    import pandas as pd

    return np.array(
        (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), dtype=np.float64
    )
