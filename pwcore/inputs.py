"""X in the forms that models take, and rows taken from it."""

from math import ceil
from numbers import Number, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from pwcore.pairs import FloatArray, IntArray

#: On fewer numbers than this, scikit-learn's checks take as long as a prediction.
SMALL_INPUT = 10_000


def as_numbers(X: Any) -> Any:
    """Check that X holds finite numbers.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (rows, features)

    Returns
    -------
    X : ndarray of float, or a CSR matrix with sorted, unique indices
    """
    is_table = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2
    if is_table and 0 < X.size < SMALL_INPUT and np.isfinite(X).all():
        return X
    X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32], input_name="X")
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()  # the caller's matrix stays as it is
        X.sum_duplicates()
    return X


def as_rows(X: Any, needs_table: bool = False) -> Any:
    """Put X in a form that rows can be taken from, and leave its contents to the learner.

    Parameters
    ----------
    X : array-like, sparse matrix, DataFrame or list of documents
    needs_table : bool, default=False
        Whether to refuse a flat array of numbers.

    Returns
    -------
    X : ndarray, CSR matrix or DataFrame
    """
    if sparse.issparse(X):
        return X.tocsr()
    if hasattr(X, "columns") or hasattr(X, "iloc"):
        return X
    if _is_list_of_objects(X):
        # Texts, token lists and mixed rows stay objects: a fixed-width copy could be enormous.
        return np.array(X, dtype=object)
    if needs_table:
        return check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True, input_name="X")
    return np.asarray(X)


def as_dense(X: Any) -> Any:
    """Fill in a sparse matrix's zeros.

    Parameters
    ----------
    X : ndarray or sparse matrix

    Returns
    -------
    X : ndarray
    """
    return X.toarray() if sparse.issparse(X) else X


def as_table(X: Any) -> Any:
    """Put all that each row holds, of whatever type, into columns.

    Parameters
    ----------
    X : ndarray, CSR matrix or DataFrame

    Returns
    -------
    table : ndarray or CSR matrix of shape (rows, columns)
    """
    if sparse.issparse(X):
        return X
    X = np.asarray(X)
    return X.reshape(len(X), np.prod(X.shape[1:], dtype=int))


def as_floats(X: Any, max_columns: int | None = None) -> FloatArray:
    """Get the numbers out of any kind of X, to look at and not to train on.

    Parameters
    ----------
    X : ndarray, CSR matrix or DataFrame
    max_columns : int, optional
        Of a wider X, at most this many columns are taken, evenly spread.

    Returns
    -------
    numbers : ndarray of shape (rows, columns)
        A new array, with NaN for whatever is not a finite number.
    """
    X = as_table(X)
    if max_columns and X.shape[1] > max_columns:
        X = X[:, :: ceil(X.shape[1] / max_columns)]
    X = as_dense(X)
    if X.dtype.kind not in "biuf":
        is_number = np.vectorize(lambda value: isinstance(value, Real), otypes=[bool])
        X = np.where(is_number(X), X.astype(object), np.nan)
    numbers = X.astype(float)
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def take_rows(X: Any, rows: IntArray | slice) -> Any:
    """Take some rows.

    Parameters
    ----------
    X : ndarray, CSR matrix or DataFrame
    rows : ndarray of int, or slice

    Returns
    -------
    part : of the same type as X
    """
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def select(X: Any, rows: IntArray | slice, training_rows: IntArray, precomputed: bool) -> Any:
    """Take some rows as a model needs them that was trained on others.

    Parameters
    ----------
    X : ndarray, CSR matrix or DataFrame
    rows : ndarray of int, or slice
    training_rows : ndarray of int
    precomputed : bool
        Whether X holds kernel values or distances. Then only the training rows' columns are kept.

    Returns
    -------
    part : of the same type as X
    """
    if not precomputed:
        return take_rows(X, rows)
    X = X if sparse.issparse(X) else np.asarray(X)
    if isinstance(rows, slice):
        return X[rows][:, training_rows]
    return X[np.ix_(rows, training_rows)]


def check_features(estimator: Any, X: Any, reset: bool) -> None:
    """Record or check the number and names of X's columns. A list of documents has none.

    Parameters
    ----------
    estimator : estimator
    X : array-like, sparse matrix, DataFrame or list of documents
    reset : bool
        Whether to record them on the estimator.
    """
    fitted = vars(estimator)
    if _is_list_of_objects(X):
        if reset:
            fitted.pop("n_features_in_", None)
            fitted.pop("feature_names_in_", None)
        return
    is_unnamed = type(X) is np.ndarray and "feature_names_in_" not in fitted
    if reset or not is_unnamed or X.shape[1:] != (fitted.get("n_features_in_"),):
        validate_data(estimator, X, reset=reset, skip_check_array=True)


def _is_list_of_objects(X: Any) -> bool:
    if not isinstance(X, list | tuple):
        return False
    first = np.asarray(X[0] if X else [], dtype=object).ravel()
    return not (first.size and all(isinstance(value, Number | np.bool_) for value in first))
