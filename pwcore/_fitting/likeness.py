"""Are a class's neighbouring rows alike, as those of one speaker or one hour are?

Sorting makes neighbours alike too, yet they are as independent as shuffled rows. So a likeness
counts only if the table's own columns do not account for it.
"""

from typing import Any

import numpy as np

from pwcore.inputs import as_floats, take_rows
from pwcore.pairs import BoolArray, FloatArray, IntArray

PROBED_ROWS = 500
PROBED_COLUMNS = 500
#: A row is compared with two earlier ones, at these shares of its class. The near one is as far as
#: a fold's training rows would typically be.
NEAR_LAG = 1 / 100
FAR_LAG = 1 / 4
#: If a column is sorted, others may follow its trend, which hardly shows over this shorter lag.
SORTED_LAG = 1 / 16
#: A column is too constant to be sorted by if it differs in under this share of the far rows.
MIN_CHANGES = 0.1
#: A column comes in stretches if it differs this many times as often in far rows as in near ones.
STRETCH = 4
#: Beside such a column, likeness in coarse ones looks just like sorting by them. Only those count
#: then that are equal in under this share of the far rows.
MAX_TIES = 0.1
MIN_COLUMNS = 2
#: A category may name the speaker if it is one of more than this many. Else it is just a trait.
MIN_CATEGORIES = 3
#: The near row must be the closer one this much more often than the far row, as it is at a
#: correlation of about 0.5, and by this many standard errors.
MIN_LIKENESS = 0.22
SIGNIFICANCE = 4.0


def neighbours_are_alike(X: Any, rows: IntArray, strata: IntArray) -> bool:
    """Judge some distinct rows of X, which are in the order of the table."""
    values, near, far = _steps(X, rows, strata, FAR_LAG)
    changes = np.count_nonzero(far, axis=0)
    varies = changes > MIN_CHANGES * len(far)
    is_sorted = varies & (np.abs(np.sign(far).sum(axis=0)) == changes)
    near_changes = np.count_nonzero(near, axis=0)
    is_indicator, is_category = _column_kinds(values)
    names_group = is_category & (2 * near_changes < changes)
    counts = ~(is_sorted | (STRETCH * near_changes < changes))
    if np.any(varies & ~counts):
        counts &= changes > (1 - MAX_TIES) * len(far)
    if counts.sum() < MIN_COLUMNS:
        return False
    if np.any(is_sorted & ~is_indicator & ~names_group):
        _, near, far = _steps(X, rows, strata, SORTED_LAG)
    # A model that is told who the speaker is, is meant for those speakers. So compare within them.
    is_comparable = ~far[:, names_group].any(axis=1)
    near_is_closer = np.sign(np.abs(far) - np.abs(near))[is_comparable][:, counts]
    by_row = near_is_closer.sum(axis=1)
    is_significant = by_row.sum() > SIGNIFICANCE * np.linalg.norm(by_row)
    return bool(is_significant and by_row.sum() > MIN_LIKENESS * np.count_nonzero(near_is_closer))


def _steps(
    X: Any, rows: IntArray, strata: IntArray, far_lag: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return all the rows that are compared, and the probed ones less their near and far rows."""
    order = np.argsort(strata, kind="stable")
    strata = strata[order]
    lags = np.outer([0, NEAR_LAG, far_lag], np.bincount(strata)[strata]).astype(np.intp)
    triples = np.arange(len(rows)) - np.maximum(lags, [[0], [1], [2]])
    triples = triples[:, triples[2] >= np.searchsorted(strata, strata)]
    # At even steps, the probe could fall in with a period of the table.
    triples = triples[:, np.random.default_rng(0).permutation(triples.shape[1])[:PROBED_ROWS]]
    values = as_floats(take_rows(X, rows[order[triples.ravel()]]), PROBED_COLUMNS)
    here, near, far = np.split(values, 3)
    return values, np.nan_to_num(here - near), np.nan_to_num(here - far)


def _column_kinds(values: FloatArray) -> tuple[BoolArray, BoolArray]:
    """Say which columns have two values, and which encode many categories: one-hot, or from 0."""
    low = np.fmin.reduce(values, initial=np.inf)
    high = np.fmax.reduce(values, initial=-np.inf)
    is_indicator = ~np.any((low < values) & (values < high), axis=0)
    is_one_hot = is_indicator & (MIN_CATEGORIES * np.sum(values == high, axis=0) < len(values))
    is_code = (low == 0) & (high >= MIN_CATEGORIES) & ~np.any(values % 1 > 0, axis=0)
    return is_indicator, is_one_hot | is_code
