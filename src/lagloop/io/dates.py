"""Reading a column of text as dates, in the one way that fits all of it."""

import contextlib
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from lagloop.series.calendars import calendar_of
from lagloop.support.errors import InputError

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = "|".join(month[:3] for month in MONTHS)
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}\b|\d{{4}}-\d\d-\d\dT|\d{{8}}T\d|(\d{{4}}[-/M]\d\d?|\d\d?/\d{{4}})$"
    rf"|\d{{4}}[- ]?(Q[1-4]|W\d\d)$|Q[1-4][- /]\d{{4}}$"
    rf"|\d\d?:\d\d|(\w+,? )?(\d+(st|nd|rd|th)?[-. /]+)?({_MONTH})[a-z]*[-.,/ ]+'?\d|\d{{4}}[- ]({_MONTH})",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"\d+:\d\d(:\d\d([.,]\d+)?)?")
_OFFSET = re.compile(r"\d:\d\d.*(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$")
_INTERVAL = re.compile(r"\s+(?:[-\u2013]|to)\s+|(?<=:\d\d)[-\u2013/](?=\d\d?:\d\d$|\d{4}-)|(?<=\dZ)/|(?<=-\d\d-\d\d)/")
_ZONE_NAME = r"(?<=\d|M) +\(?(?!UTC|GMT|[AP]M)[A-Z]{1,3}S?T(?:/[A-Z]{3,4})?\)?$"
_SHORT_FORMATS = ("%b-%y", "%b %y", "%m/%Y", "%YM%m", "%Y/%m", "%Y-%b", "%Y %b", "%d-%b-%y", "%d %b %y", "%b-%Y")


def is_date(cell: str) -> bool:
    return _DATE.match(cell.strip().lstrip("'")) is not None


def is_clock(cell: str) -> bool:
    return re.fullmatch(rf"{_CLOCK.pattern}( ?[AP]M)?", cell.strip(), re.IGNORECASE) is not None


def is_compact_date(cell: str) -> bool:
    """Such as 20240131, perhaps with the hour and minute."""
    return (
        re.fullmatch(r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])?([0-5]\d)?", cell.strip())
        is not None
    )


def start_of(cells: Any) -> Any:
    """Of times that are written as "start - end". An offset such as -05:00 is no end, since it never changes much."""
    halves = [_INTERVAL.split(cell.strip()) for cell in cells[:3]]
    if not all(len(half) == 2 and all(map(is_date, half)) for half in halves) or len(
        {half[1] for half in halves}
    ) < len(halves):
        return cells
    return np.array([_INTERVAL.split(cell.strip())[0] for cell in cells], dtype=object)


def _readings(texts: Any, day_first: bool | None) -> list[Any]:
    """The column under each order of day and month that is allowed, with NaT where a cell does not fit."""
    sample, utc = texts.iloc[0], _OFFSET.search(texts.iloc[0]) is not None
    if re.fullmatch(r"\d{4}[- ]?Q[1-4]|Q[1-4][- /]\d{4}", sample, re.IGNORECASE):
        year, quarter = (texts.str.upper().str.extract(part)[0].astype(float) for part in (r"(\d{4})", r"Q([1-4])"))
        return [pd.to_datetime({"year": year, "month": 3 * quarter - 2, "day": 1}, errors="coerce")]
    if len(sample) in (10, 12) and is_compact_date(sample):
        return [pd.to_datetime(texts, format="%Y%m%d%H%M"[: len(sample) - 2], errors="coerce")]
    if re.fullmatch(r"\d{4}-?W\d\d", sample):
        return [pd.to_datetime(texts.str.replace("-", "") + "-1", format="%GW%V-%u", errors="coerce")]
    if _CLOCK.fullmatch(sample):
        return [
            pd.to_timedelta(
                texts.str.replace(",", ".").where(texts.str.count(":") == 2, texts + ":00"), errors="coerce"
            )
        ]
    if (
        re.match(r"\d{4}-\d\d(-\d\d|$)|\d{8}(T|$)", sample)
        and not (iso := pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=utc, cache=False)).isna().any()
    ):
        return [iso]
    if numeric := re.match(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)(?!\d)", sample):
        return _numeric_readings(texts, "%Y" if len(numeric[2]) == 4 else "%y", day_first, utc)
    for short in _SHORT_FORMATS:
        if not pd.isna(pd.to_datetime(sample, format=short, errors="coerce")):
            return [pd.to_datetime(texts, format=short, errors="coerce")]
    guessed = pd.to_datetime(texts, format=guess_datetime_format(sample) or "mixed", errors="coerce", utc=utc)
    return [guessed.fillna(pd.to_datetime(texts[guessed.isna()], format="mixed", errors="coerce", utc=utc))]


def _numeric_readings(texts: Any, year: str, day_first: bool | None, utc: bool) -> list[Any]:
    """The date is read strictly, since lenient parsers swap day and month wherever that helps."""
    separator = "T" if re.match(r"[-/.\d]+T", texts.iloc[0]) else " "
    (day_codes, days), (clock_codes, clocks) = (
        pd.factorize(np.array([text.partition(separator)[part] for text in texts.tolist()], dtype=object))
        for part in (0, 2)
    )
    days = pd.Series(days).str.rstrip(",").str.replace(r"[-.]", "/", regex=True)
    on_one_day = [f"2000-01-01 {clock.strip()}".strip() for clock in clocks]
    since_midnight = pd.to_datetime(on_one_day, format="mixed", errors="coerce", utc=True) - pd.Timestamp(
        "2000-01-01", tz="UTC"
    )
    readings = []
    for first in [True, False] if day_first is None else [day_first]:
        dates = pd.to_datetime(days, format=f"{'%d/%m' if first else '%m/%d'}/{year}", errors="coerce", utc=utc)
        readings.append(pd.Series(_one_century(dates, year).array[day_codes] + since_midnight.array[clock_codes]))
    return readings


def _one_century(times: Any, year_format: str) -> Any:
    """Two-digit years are taken to lie in the hundred years up to next year."""
    if "%y" not in year_format:
        return times
    return times.where(times.dt.year <= pd.Timestamp.now().year + 1, times - pd.DateOffset(years=100))


def _gap_share(times: Any) -> float:
    """How far the times are from filling a regular calendar in order; infinite if they have none."""
    index = pd.DatetimeIndex(times)
    with contextlib.suppress(InputError):
        distinct = index.unique().sort_values()
        return float(1 - len(distinct) / (calendar_of(distinct)[1][-1] + 1))
    return np.inf


def _tidied(cells: Any) -> Any:
    """Without what parsers misread: they reverse the sign in UTC+01:00, and EST may be one of several zones."""
    texts = pd.Series([cell.strip().lstrip("'") for cell in cells], dtype=object)
    if re.search(_ZONE_NAME, texts.iloc[0]):
        return texts.str.replace(_ZONE_NAME, "", regex=True)
    if re.search(r"(UTC|GMT) ?[-+]\d", texts.iloc[0]):
        return texts.str.replace(
            r" ?\(?(?:UTC|GMT) ?([-+])(\d\d?):?(\d\d)?\)?",
            lambda found: f"{found[1]}{found[2]:0>2}:{found[3] or '00'}",
            regex=True,
        )
    return texts


def parse_dates(cells: Any, lines: Any, name: str, day_first: bool | None) -> Any:
    if re.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?", cells[0]):
        with contextlib.suppress(ValueError):
            if not (times := pd.to_datetime(cells, format="ISO8601", cache=False)).hasnans:
                return pd.Series(times)
    texts = _tidied(cells)
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it has to look at each cell
        try:
            readings = _readings(texts, day_first)
        except ValueError as error:
            raise InputError(f"The column {name!r} mixes times with and without a time zone.") from error
    if len(readings) == 1 and readings[0].dtype.kind == "M" and not re.search(r"\d{4}", texts.iloc[0]):
        readings = [_one_century(readings[0], "%y")]
    whole = [times for times in readings if not times.isna().any()]
    if not whole:
        at = int(min(readings, key=lambda times: times.isna().sum()).isna().argmax())
        found = f"Line {lines[at]} has {cells[at].strip()!r} in the column {name!r}"
        if re.search(r"(?<!\d)(0\d\d\d|1[0-5]\d\d|16[0-7]\d)[-/.]", cells[at]):
            raise InputError(f"{found}, and dates before 1678 need pandas 3; upgrade it, or number the times.")
        good = texts[~min(readings, key=lambda times: times.isna().sum()).isna().to_numpy()]
        raise InputError(f"{found}, where a date like {next(iter(good), '2024-01-31 09:30')!r} was expected.")
    if len(whole) == 1 or whole[0].equals(whole[1]):
        return whole[0]
    # Read the wrong way round, evenly spaced dates are full of holes.
    shares = list(map(_gap_share, whole))
    if not (min(shares) < 0.2 and max(shares) > 0.5):
        example = texts[whole[0] != whole[1]].iloc[0]
        raise InputError(
            f"In the column {name!r}, day and month cannot be told apart (as in {example!r}); "
            "say which comes first with day_first (--day-first or --no-day-first)."
        )
    return whole[int(np.argmin(shares))]


def local_offsets(cells: Any) -> set[str]:
    """The different UTC offsets that the cells are written with."""
    return {
        found[1]
        for cell in {cell.strip()[-16:] for cell in cells}
        if (found := re.search(r":\d\d(?:\.\d+)? ?(?:UTC|GMT)?([-+]\d\d:?\d\d)$", cell))
    }
