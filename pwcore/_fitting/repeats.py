"""Equal rows of X: are they copies of one observation, or separate draws that happen to agree?

A copy that is held out while its original is trained on tests nothing. A separate draw does, and
keeping all such draws out of training would test the models on rows that they were meant to know.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pwcore._evaluators.base import positions_by_key
from pwcore._fitting.derived import EVEN_SIZES, Derived
from pwcore._fitting.mixtures import repeat_evenly
from pwcore.inputs import as_dense, as_table, take_rows
from pwcore.pairs import IntArray, row_chunks
from pwcore.targets import ClassTarget, Target

#: Repeats are draws if this share of them have an equal row with a different target.
MIN_DISAGREEMENT = 0.25
#: Or if columns take so few values that chance would give a row this many equals.
MIN_CHANCE_REPEATS = 10
#: They are copies all the same if under the first share of a class's distinct rows are single,
#: and over the second in a class that is as large and twice as varied.
FEW_SINGLE = 0.1
MANY_SINGLE = 0.25
#: By chance, the counts of this many distinct rows share a divisor once in a million tables.
MIN_DIVISIBLE = 20


@dataclass
class Repeats:
    """Which rows are equal, and what that means."""

    #: A number for each row, in order of appearance, shared by equal rows of X and by near-copies.
    #: In a copied table of draws, only the copies of one draw share it.
    features: IntArray
    #: The same for rows that have equal targets as well.
    cases: IntArray
    #: With "counts" the repeats are draws, and each case has one row whose weight counts them.
    kind: Literal["copies", "draws", "counts"]
    #: If rows were interpolated, the two cases that each case was made from, or its own.
    parents: IntArray | None = None


def find_repeats(X: Any, target: Target) -> Repeats:
    """Find the equal rows, and judge them."""
    features = number_distinct(_hash_rows(X))
    n_distinct = features.max() + 1
    weight = target.weight
    is_whole = np.all(weight % 1 == 0) and np.ptp(weight) > 0
    if n_distinct == len(target) and not is_whole:
        return _with_derived(X, Repeats(features, features, "copies"), target)
    outcomes = number_distinct(_hash_rows(target.values))
    cases = number_distinct(features * len(target) + outcomes)
    is_table = cases.max() + 1 == len(target)
    if is_table and not is_whole and np.ptp(weight) > 0:
        return Repeats(features, cases, "copies")  # fractions, such as soft labels, count nothing
    counts = weight if is_table and is_whole else np.ones(len(target))
    draws = np.bincount(features, counts)
    disagree = np.bincount(features[np.unique(cases, return_index=True)[1]]) > 1
    # Copies come in threes as readily as in twos, so each repeated row counts once.
    are_draws = bool(disagree.sum() > MIN_DISAGREEMENT * np.sum(draws > 1)) or bool(
        draws.mean() >= MIN_CHANCE_REPEATS
        and _chance_of_equal_rows(X, features) * draws.sum() >= MIN_CHANCE_REPEATS
    )
    if are_draws and is_table and is_whole:
        return Repeats(features, cases, "counts")
    times = np.gcd.reduce(np.bincount(cases))
    if are_draws and times > 1 and cases.max() + 1 >= MIN_DIVISIBLE:
        # A table of draws was copied whole, so that many equal rows make one draw.
        draw = number_distinct(cases * len(target) + rank_within(cases)[0] // times)
        return Repeats(draw, draw, "copies")
    are_draws = are_draws and not _has_copied_class(cases, target)
    return _with_derived(X, Repeats(features, cases, "draws" if are_draws else "copies"), target)


def _has_copied_class(cases: IntArray, target: Target) -> bool:
    """Say whether a class was copied up to the size of another, as random oversampling does.

    Among separate draws, some rows are common and others single. Copies are all about as common.
    """
    if not isinstance(target, ClassTarget):
        return False
    _, first_rows, times = np.unique(cases, return_index=True, return_counts=True)
    is_large = target.sizes * EVEN_SIZES >= target.sizes.max()
    large = [times[rows] for k, rows in positions_by_key(target.values[first_rows]) if is_large[k]]
    varied = max(large, key=len)
    return bool(np.mean(varied == 1) > MANY_SINGLE) and any(
        2 * len(own) <= len(varied) and np.mean(own == 1) < FEW_SINGLE and repeat_evenly(own)
        for own in large
    )


def _with_derived(X: Any, repeats: Repeats, target: Target) -> Repeats:
    """Add any rows that were derived from others. Equal rows among such are copies."""
    # A mixture that rounds to a row of another class is no copy of that row.
    search = Derived(X, repeats.cases, target)
    if (parents := search.parents(repeats.kind == "copies")) is not None:
        return replace(repeats, kind="copies", parents=parents)
    if repeats.cases.max() > repeats.features.max():
        search = Derived(X, repeats.features, target)
    if (originals := search.originals()) is not None:
        return replace(
            repeats, kind="copies", features=number_distinct(originals)[repeats.features]
        )
    return repeats


def number_distinct(keys: NDArray[Any]) -> IntArray:
    """Number the distinct keys in order of appearance."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def rank_within(keys: IntArray) -> tuple[IntArray, IntArray]:
    """Return how many equal keys come before each, and how many there are in all."""
    order = np.argsort(keys, kind="stable")
    return np.argsort(order) - np.searchsorted(keys[order], keys), np.bincount(keys)[keys]


def _chance_of_equal_rows(X: Any, features: IntArray) -> float:
    """Return the chance that two rows are equal, if the columns were independent."""
    distinct = as_table(take_rows(X, np.unique(features, return_index=True)[1]))
    chance = 1.0
    for columns in row_chunks(distinct.shape[1], distinct.shape[0]):
        for column in as_dense(distinct[:, columns]).T:
            shares = np.unique(_hash_rows(column), return_counts=True)[1] / len(column)
            chance *= float(shares @ shares)
        if chance * len(features) < np.finfo(float).eps:
            break
    return chance


def _hash_rows(X: Any) -> NDArray[Any]:
    """Return 64 bits for each row, which differ between different rows all but surely."""
    X = as_table(X)
    if not sparse.issparse(X) and X.dtype.kind not in "biuf":
        return np.array([hash(repr(row)) for row in X.tolist()])
    factors = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    if sparse.issparse(X):
        totals = np.cumsum(_bits(X.data) * factors[X.indices])
        return np.diff(np.insert(totals, 0, 0)[X.indptr])
    return np.concatenate([_bits(X[rows]) @ factors for rows in row_chunks(*X.shape)])


def _bits(values: NDArray[Any]) -> NDArray[np.uint64]:
    bits = np.add(values, 0.0, dtype=float).view(np.uint64)  # adding 0 turns −0 into 0
    # Round numbers end in zeros, which a product would keep.
    bits ^= bits >> np.uint64(32)
    return bits ^ (bits >> np.uint64(16))
