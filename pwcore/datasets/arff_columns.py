"""The values of a parsed ARFF file as columns of their declared types."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pwcore.datasets.arff_syntax import EXCERPT_LENGTH, ArffFile, Attribute, error_at

# ARFF declares dates in the letters of Java's SimpleDateFormat. These are their strptime codes.
_DATE_CODES = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I"},
    **{"h": "%I", "a": "%p", "mm": "%M", "m": "%M", "ss": "%S", "s": "%S", "SSS": "%f"},
    **{"Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z", "z": "%Z"},
}
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*")
# Java puts a two-digit year in the hundred years that end this far from today.
_TWO_DIGIT_YEARS_AHEAD = pd.DateOffset(years=20)
_CENTURY = pd.DateOffset(years=100)


@dataclass(frozen=True)
class Column:
    """An attribute's ``values``, one for each of the ``rows`` that do not omit it."""

    attribute: Attribute
    rows: Sequence[int]
    values: Any

    def filled(self, n_rows: int) -> pd.Series:
        """Put in the zeros that sparse rows omit.

        As in Weka, the zero of a nominal attribute is its first value, and that of a date is the
        start of 1970. A string has no zero, and is missing.

        Parameters
        ----------
        n_rows : int
            The number of rows in the file.

        Returns
        -------
        column : Series of length n_rows
        """
        zero: object
        match self.attribute.kind:
            case "numeric":
                zero = 0.0
            case "nominal":
                zero = self.attribute.values[0]
            case "date":
                zero = pd.Timestamp("1970-01-01", tz=self.values.tz)
            case _:
                zero = np.nan
        written = pd.Series(self.values, index=self.rows, name=self.attribute.name)
        return written.reindex(pd.RangeIndex(n_rows), fill_value=zero)


def typed_columns(file: ArffFile) -> list[Column]:
    """Convert each attribute's values to its declared type.

    Parameters
    ----------
    file : ArffFile

    Returns
    -------
    columns : list of Column
        In the order of the attributes.
    """
    if all(isinstance(row, list) for row in file.rows):
        return [
            _column(file, attribute, range(len(file.rows)), texts)
            for attribute, texts in zip(file.attributes, zip(*file.rows))
        ]
    rows: list[list[int]] = [[] for _ in file.attributes]
    texts: list[list[str | None]] = [[] for _ in file.attributes]
    for row_index, row in enumerate(file.rows):
        for position, text in row.items() if isinstance(row, dict) else enumerate(row):
            rows[position].append(row_index)
            texts[position].append(text)
    return [_column(file, *parts) for parts in zip(file.attributes, rows, texts)]


def _column(
    file: ArffFile, attribute: Attribute, rows: Sequence[int], texts: Sequence[str | None]
) -> Column:
    """Convert one attribute's values, or name the first one that does not fit."""
    try:
        return Column(attribute, rows, _convert(attribute, texts))
    except KeyError, re.error:  # a date format with an unknown field, or with one field twice
        cause = f"the date format {attribute.date_format} of {attribute.name!r} is not supported"
        raise error_at(file.name, attribute.line_number, cause) from None
    except ValueError:
        first = _first_misfit(attribute, texts)
    declared = ", ".join(attribute.values)[:EXCERPT_LENGTH]
    expected = {
        "numeric": "a number",
        "nominal": f"one of its declared values ({declared})",
        "date": f"a date in the format {attribute.date_format}",
    }[attribute.kind]
    cause = f"{attribute.name!r} is {str(texts[first])[:EXCERPT_LENGTH]!r}, which is not {expected}"
    raise error_at(file.name, file.line_numbers[rows[first]], cause)


def _first_misfit(attribute: Attribute, texts: Sequence[str | None]) -> int:
    """Find by bisection the first value that cannot be converted, given that there is one."""
    if len(texts) <= 1:
        return 0
    middle = len(texts) // 2
    try:
        _convert(attribute, texts[:middle])
    except ValueError:
        return _first_misfit(attribute, texts[:middle])
    return middle + _first_misfit(attribute, texts[middle:])


def _convert(attribute: Attribute, texts: Sequence[str | None]) -> Any:
    """Turn texts into an array of the attribute's type, or raise ValueError."""
    if attribute.kind == "numeric":
        return np.array(texts, dtype=float)
    if attribute.kind == "string":
        return np.array([np.nan if text is None else text for text in texts], dtype=object)
    if attribute.kind == "date":
        return _dates(texts, attribute.date_format)
    codes = {None: -1} | {value: code for code, value in enumerate(attribute.values)}
    if not codes.keys() >= set(texts):
        raise ValueError("a value is not declared")
    return pd.Categorical.from_codes([codes[text] for text in texts], attribute.values)


def _dates(texts: Sequence[str | None], java_format: str) -> pd.DatetimeIndex:
    """Read dates as Java does. Those with a time zone become UTC."""
    pattern = _DATE_FIELD.sub(_date_code, java_format)
    dates = pd.to_datetime(list(texts), format=pattern, utc="%z" in pattern.lower())
    if "%y" in pattern:
        latest = pd.Timestamp.now(dates.tz) + _TWO_DIGIT_YEARS_AHEAD
        dates = dates.where(dates < latest, dates - _CENTURY)
        dates = dates.where(dates >= latest - _CENTURY, dates + _CENTURY)
    return dates


def _date_code(match: re.Match[str]) -> str:
    """Translate a run of letters, or quoted text, from a Java date format."""
    if match[1] is not None:
        return match[1] or "'"
    return _DATE_CODES[match[0]]
