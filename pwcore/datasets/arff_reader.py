"""ARFF files from Weka, Mulan and MEKA as features and a target."""

import bz2
import gzip
import os
import re
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from pwcore.datasets.arff_columns import Column, typed_columns
from pwcore.datasets.arff_syntax import EXCERPT_LENGTH, ArffFile, Attribute, error_at, parse

type Features = pd.DataFrame | pd.Series | csr_matrix | np.ndarray
type Target = pd.DataFrame | pd.Series | np.ndarray
type Source = str | os.PathLike[str] | IO[Any]

# The most zeros that are written out to make a DataFrame of sparse rows: 0.8 GB as floats.
_MAX_FILLED_CELLS = 100_000_000
_MAX_NAMES_SHOWN = 10

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
}
_MEKA_COUNT = re.compile(r"(?<!\S)-[Cc]\s+([+-]?\d+)(?![\d.eE])")
_DECIMAL = re.compile(r"[+-]?\d*\.?\d+")
_LABEL_VALUES = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1, "no": 0, "yes": 1}


def read_arff(
    path: Source, labels: Source | int | None = None, *, named: bool = False
) -> tuple[Features, Target]:
    """Read a UTF-8 ARFF file as ``X, y``.

    Parameters
    ----------
    path : str, path or open file
        The ARFF file. A path that ends in ``.gz`` or ``.bz2`` is decompressed.
    labels : str, path, open file, int or None
        Which attributes are labels: a Mulan XML file that names them, or MEKA's signed count
        (2 for the first two attributes, -2 for the last two). With None, the count is taken from
        a MEKA relation name such as ``'notes: -C 2'``; failing that, the last attribute is the
        class.
    named : bool
        Return ``y`` as a Series or DataFrame that carries the names of the attributes.

    Returns
    -------
    X : DataFrame or CSR matrix
        Dense rows give float, categorical, text and datetime columns. Sparse rows give a CSR
        matrix, in which a nominal value is its number if all the attribute's values are numbers,
        and otherwise its position in the declaration. They give a DataFrame instead if a feature
        is a string or a date, or if some rows are dense and a category is not a number. A missing
        value is NaN.
    y : ndarray
        The class values, with NaN where missing; or label sets as 0/1 integers of shape
        (rows, labels), with the labels in the order of the ARFF file.

    Raises
    ------
    ValueError
        If the file is malformed; the message names the file, the line and the cause. Also if a
        DataFrame would need more than 100 million cells that sparse rows omit.
    """
    file = parse(_read_text(path), _name(path))
    if file.weighted:
        kinds = " and ".join(sorted(file.weighted))
        warnings.warn(f"{file.name} has {kinds} weights, which are not returned", stacklevel=2)

    label_positions = _label_positions(file, labels)
    columns = typed_columns(file)
    target_positions = set(label_positions or [len(columns) - 1])
    features = [column for k, column in enumerate(columns) if k not in target_positions]
    if not features:
        raise ValueError(f"{file.name} has no attribute left to serve as a feature")

    X = _matrix(file, features) if _suits_matrix(file, features) else _frame(file, features)
    if label_positions:
        y = pd.DataFrame(
            {columns[k].attribute.name: _relevance(file, columns[k]) for k in label_positions}
        )
    else:
        classes = columns[-1].filled(len(file.rows))
        y = pd.Series(np.asarray(classes), name=classes.name)
    return X, y if named else np.array(y, order="C")


def _name(source: Source) -> str:
    """Say what error messages call a path or an open file."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "name", "") or "the open file")


def _read_text(source: Source) -> str:
    """Return the text of a path or an open file."""
    if isinstance(source, str | os.PathLike):
        content = Path(source).read_bytes()
        if decompress := _DECOMPRESSORS.get(Path(source).suffix.lower()):
            try:
                content = decompress(content)
            except (OSError, EOFError, ValueError, zlib.error) as error:
                raise ValueError(f"{source} cannot be decompressed: {error}") from None
    elif hasattr(source, "read"):
        content = source.read()
    else:
        raise TypeError(f"path must be a path or an open file, not {type(source).__name__}")
    if isinstance(content, str):
        return content.removeprefix("\N{BYTE ORDER MARK}")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{_name(source)} is not UTF-8 text ({error}); save it as UTF-8") from None


def _label_positions(file: ArffFile, labels: Any) -> list[int]:
    """Find the label attributes: none, if the target is a class."""
    if isinstance(labels, str | os.PathLike) or hasattr(labels, "read"):
        return _mulan_positions(file, labels)
    count = _meka_count(file) if labels is None else labels
    if count is None:
        return []
    if isinstance(count, bool) or not isinstance(count, int | np.integer):
        raise TypeError(f"labels must be an XML file, a signed count or None, not {labels!r}")
    width = len(file.attributes)
    if not 0 < abs(int(count)) < width:
        raise ValueError(
            f"{file.name} has {width} attributes, so the label count must be from 1 to "
            f"{width - 1} (negative if the labels come last), not {count}"
        )
    return list(range(count) if count > 0 else range(width + count, width))


def _meka_count(file: ArffFile) -> int | None:
    """Read the label count among MEKA's options, which follow a colon in the relation name."""
    options = file.relation.partition(":")[2]
    # Weka appends each filter that it applies, and those have options called -C of their own.
    options, _, filters = options.partition("weka.")
    match = _MEKA_COUNT.search(options)
    if not match:
        return None
    count = int(match[1])
    # A file converted for Mulan, such as medical, has its labels moved and its old count kept.
    if re.search(rf"\.Remove-R1-{count}(?!\d)", filters):
        raise ValueError(
            f"{file.name}: the relation name counts the first {count} attributes as labels, but "
            "also says that a filter removed them; pass labels, as an XML file or a signed count"
        )
    return count


def _mulan_positions(file: ArffFile, xml: Source) -> list[int]:
    """Find the attributes that a Mulan XML file names."""
    try:
        # A hierarchy nests its labels, and every level is an attribute.
        elements = ElementTree.parse(xml).findall(".//{*}label")
    except ElementTree.ParseError as error:
        raise ValueError(f"{_name(xml)} is not well-formed XML: {error}") from None
    if not elements:
        raise ValueError(f'{_name(xml)} has no <label name="..."> element')
    names = {element.get("name", "") for element in elements}
    if absent := names - {attribute.name for attribute in file.attributes}:
        shown = sorted(absent)[:_MAX_NAMES_SHOWN]
        raise ValueError(f"{_name(xml)} names labels that {file.name} lacks: {shown}")
    return [k for k, attribute in enumerate(file.attributes) if attribute.name in names]


def _relevance(file: ArffFile, label: Column) -> np.ndarray:
    """Read a label by its values, so that {1,0} means what {0,1} does."""
    column = label.filled(len(file.rows))
    codes, values = pd.factorize(column, use_na_sentinel=False)
    relevance = np.array([_LABEL_VALUES.get(str(value).lower(), -1) for value in values])[codes]
    if (relevance < 0).any():
        row = relevance.argmin()
        found = "missing" if pd.isna(column[row]) else repr(str(column[row])[:EXCERPT_LENGTH])
        cause = f"the label {column.name!r} is {found}, but a label must be 0 or 1"
        raise error_at(file.name, file.line_numbers[row], cause)
    return relevance


def _suits_matrix(file: ArffFile, features: list[Column]) -> bool:
    """Decide whether the features become a sparse matrix or a DataFrame."""
    is_sparse = [isinstance(row, dict) for row in file.rows]
    attributes = [column.attribute for column in features]
    if not any(is_sparse) or any(attribute.kind in ("string", "date") for attribute in attributes):
        return False
    # A few sparse rows must not turn the categories of a dense table into numbers.
    return all(is_sparse) or all(map(_declares_only_numbers, attributes))


def _frame(file: ArffFile, features: list[Column]) -> pd.DataFrame:
    """Join the features as a DataFrame."""
    n_rows = len(file.rows)
    n_omitted = sum(n_rows - len(column.rows) for column in features)
    if n_omitted > _MAX_FILLED_CELLS:
        text = next(column for column in features if not _declares_only_numbers(column.attribute))
        cause = (
            f"a sparse matrix cannot hold the {text.attribute.kind} attribute "
            f"{text.attribute.name!r}, and a DataFrame would need {n_omitted:,} more cells than "
            f"the file has (the limit is {_MAX_FILLED_CELLS:,}); remove the attribute"
        )
        raise error_at(file.name, text.attribute.line_number, cause)
    return pd.DataFrame({column.attribute.name: column.filled(n_rows) for column in features})


def _matrix(file: ArffFile, features: list[Column]) -> csr_matrix:
    """Join numeric and nominal features as a sparse matrix, without writing out their zeros."""
    n_rows = len(file.rows)
    rows, numbers = zip(*(_matrix_entries(column, n_rows) for column in features))
    positions = np.repeat(np.arange(len(features)), list(map(len, rows)))
    X = csr_matrix(
        (np.concatenate(numbers), (np.concatenate(rows), positions)),
        shape=(n_rows, len(features)),
    )
    X.eliminate_zeros()
    return X


def _matrix_entries(column: Column, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows in which a feature may differ from 0, and its numbers there."""
    attribute = column.attribute
    rows = np.array(column.rows, dtype=int)
    if attribute.kind == "numeric":
        return rows, column.values
    levels = attribute.values if _declares_only_numbers(attribute) else range(len(attribute.values))
    # The code of a missing value is -1, which picks the NaN.
    numbers = np.array([*levels, np.nan], dtype=float)
    if numbers[0] == 0:
        return rows, numbers[column.values.codes]
    return np.arange(n_rows), numbers[column.filled(n_rows).cat.codes]


def _declares_only_numbers(attribute: Attribute) -> bool:
    """Tell whether an attribute is numeric, or nominal with numbers for values."""
    if attribute.kind == "nominal":
        return all(map(_DECIMAL.fullmatch, attribute.values))
    return attribute.kind == "numeric"
