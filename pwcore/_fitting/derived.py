"""Rows that were made from other rows: by a little noise, or by interpolating, as SMOTE does.

They are looked for in earnest only if a few probed rows, or the order of the classes, show them.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pwcore._fitting.mixtures import Mixtures
from pwcore._fitting.neighbourhoods import NEIGHBOURHOOD, Neighbourhoods
from pwcore.pairs import BoolArray, IntArray
from pwcore.targets import ClassTarget, Target

#: The search compares each two rows, so it takes at most this many.
MAX_ROWS = 100_000
#: Rows count as derived from others only if a typical class then still has this many originals.
MIN_ORIGINALS = 3
#: An oversampler's block counts if it is this share of its class.
MIN_BLOCK = 0.2
#: ADASYN makes the classes equally large only to within about this factor.
EVEN_SIZES = 1.25
#: A table may hold up to this many versions of its rows, one version after the other.
MAX_VERSIONS = 20
#: Then this share more of the probed rows than by chance must have a version as nearest neighbour.
MIN_VERSION_SHARE = 0.4


class Derived:
    """A search among the rows of X that have distinct `numbers`. Its answers list each once."""

    def __init__(self, X: Any, numbers: IntArray, target: Target) -> None:
        self.X = X if sparse.issparse(X) else np.asarray(X)
        _, self.rows, self.times = np.unique(numbers, return_index=True, return_counts=True)
        self.target = target
        self.table_strata = target.strata()
        self.strata = self.table_strata[self.rows]
        self.is_searched = NEIGHBOURHOOD < len(self.rows) <= MAX_ROWS

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.X[self.rows])

    def parents(self, are_copies: bool) -> IntArray | None:
        """Return the two originals that each row was interpolated between, if any row was.

        Equal rows can only have been made if they `are_copies`, and not separate draws.
        """
        if not self.is_searched or self.X.ndim != 2 or self.X.dtype.kind in "US":
            return None
        mixtures = Mixtures(self.neighbourhoods, self.strata)
        is_made = self._appended()
        is_appended = is_made.any() and (
            self.neighbourhoods.lie_among(is_made, self.strata) or mixtures.lie_between(is_made)
        )
        if not is_appended:
            sizes = np.bincount(self.table_strata)
            is_large = sizes[self.strata] * EVEN_SIZES >= sizes.max()
            is_made = mixtures.interpolated(self.times, is_large)
            if are_copies:
                is_made |= mixtures.repeated(self.times, is_large)
        if is_made.any() and self._are_enough(~is_made):
            return mixtures.parents(is_made)
        return None

    def originals(self) -> IntArray | None:
        """Number the rows so that altered copies of one row are alike, if many rows have any."""
        # In a sketch of sparse rows, different rows may fall together.
        if not self.is_searched or sparse.issparse(self.X) or self.X.dtype.kind != "f":
            return None
        numbers = self._versions()
        if numbers is None:
            numbers = self.neighbourhoods.near_copies(self.strata)
        if numbers is None or not self._are_enough(np.unique(numbers, return_index=True)[1]):
            return None
        return numbers

    def _appended(self) -> BoolArray:
        """Mark the rows that stand where oversamplers put theirs.

        That is last, class by class, until those classes are as large as one that got none.
        """
        none = np.zeros(len(self.rows), dtype=bool)
        if not isinstance(self.target, ClassTarget):
            return none
        classes = self.target.values
        sizes = self.target.sizes
        in_tail = np.arange(len(classes)) > np.flatnonzero(np.diff(classes) < 0).max(initial=-1)
        block = np.bincount(classes, in_tail, len(sizes))
        has_block = (block >= MIN_BLOCK * sizes) & (block <= sizes - 2)
        if has_block.all() or np.any(sizes[has_block] * EVEN_SIZES < sizes.max()):
            return none
        return (in_tail & has_block[classes])[self.rows]

    def _versions(self) -> IntArray | None:
        """Number the rows by their place in the first version, if the table has several."""
        strata = self.table_strata
        for n_versions in range(MAX_VERSIONS, 1, -1):
            period, rest = divmod(len(strata), n_versions)
            if rest or period <= NEIGHBOURHOOD or np.any(strata[period:] != strata[:-period]):
                continue
            gaps = np.ptp(self.rows[self.neighbourhoods.probed_with_nearest()], axis=1)
            # Classes that take turns have a period too, and any row of a class may be the nearest.
            by_chance = len(np.unique(strata)) / period
            if np.mean(gaps % period == 0) >= by_chance + MIN_VERSION_SHARE:
                return self.rows % period
        return None

    def _are_enough(self, originals: IntArray | BoolArray) -> bool:
        # A small, tight class is no single row: that would leave the folds nothing to test.
        sizes = np.unique(self.strata[originals], return_counts=True)[1]
        return bool(np.median(sizes) >= MIN_ORIGINALS)
