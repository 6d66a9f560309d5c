"""Rows that were made by mixing two others of their class, as SMOTE does.

They lie on the line between those two. Where columns are few or coarse, chance puts rows on lines
too, and is measured.
"""

from functools import cached_property
from itertools import compress

import numpy as np

from pwcore._evaluators.base import positions_by_key
from pwcore._fitting.lines import Lines
from pwcore._fitting.neighbourhoods import (
    MIN_OTHERS,
    NEIGHBOURHOOD,
    Neighbourhoods,
    are_strays,
    probe,
)
from pwcore.pairs import BoolArray, FloatArray, IntArray

#: Interpolated rows crowd one another's neighbourhoods, so the rest are searched again.
SEARCHES = 3
#: This share of the probed rows must be on a line.
MIN_SHARE = 0.1
#: Where chance matters, it takes this share of a class beyond so many times what chance gives.
MIN_CLASS_SHARE = 0.3
CHANCE_FACTOR = 1.5
#: A class that is not among the largest takes this share, and no chance at all.
MIN_SMALL_CLASS_SHARE = 0.7
#: Or the rows of a class must repeat this many times as often as by chance, and yet this share
#: more must be single than among plain copies.
MIN_REPEATS = 1.5
SINGLES_MARGIN = 0.04
#: Beside such a class, this many times as often is enough.
FEWER_REPEATS = 1.25
#: The numbers of repeats that an oversampler makes deviate by under this share of their mean.
EVEN_REPEATS = 0.8
#: Lines explain some rows if this share of them are on one.
NEARLY_ALL = 0.8


class Mixtures:
    """A search among the distinct rows of a table, each of which has a stratum."""

    def __init__(self, neighbourhoods: Neighbourhoods, strata: IntArray) -> None:
        self.points = neighbourhoods.points
        self.probed = neighbourhoods.probed
        self.lines = Lines(self.points)
        self.strata = strata

    @cached_property
    def classes(self) -> list[IntArray]:
        return [rows for _, rows in positions_by_key(self.strata)]

    def lie_between(self, is_marked: BoolArray) -> bool:
        """Say whether nearly all of some rows lie between two others of their stratum."""
        if len(self.lines.columns) < 2:
            return False
        shares = [
            self.lines.share(self.points[marked], self.points[rows[~is_marked[rows]]])
            for rows in self.classes
            if len(marked := rows[is_marked[rows]])
        ]
        return bool(np.mean(shares) >= NEARLY_ALL)

    def interpolated(self, times: IntArray, is_large: BoolArray) -> BoolArray:
        """Mark the rows that lie between two of their stratum, unless chance explains them.

        The table holds each row so many `times`. Those that `is_large` marks are in the largest
        strata, of which an oversampler leaves one as it is.
        """
        is_made = np.zeros(len(self.points), dtype=bool)
        if len(self.lines.columns) < 2:
            return is_made
        probed = self.points[probe(len(self.points))]
        dimensions = self.lines.dimensions(probed, self.points, self.probed)
        if np.mean(dimensions > 1) < MIN_SHARE:
            return is_made
        is_no_chance = self.lines.is_exact and np.mean(dimensions > 2) >= MIN_SHARE
        for rows in self.classes if is_no_chance else self._beyond_chance(times, is_large):
            is_made[rows] = self._made(self.points[rows])
        return is_made

    def repeated(self, times: IntArray, is_large: BoolArray) -> BoolArray:
        """Mark the repeated rows of classes that run together, unless lines explain them.

        Rounded down, most mixtures of two texts' word counts are the same row.
        """
        is_made = np.zeros(len(self.points), dtype=bool)
        for rows in self._running_together(times, is_large) if times.max() > 1 else ():
            if self.lines.share(self.points[rows]) < NEARLY_ALL:
                is_made[rows] = times[rows] > 1
        return is_made

    def parents(self, is_made: BoolArray) -> IntArray:
        """Return the two originals that each row was made from. An original has itself twice."""
        parents = np.arange(len(is_made)).repeat(2).reshape(-1, 2)
        for rows in self.classes:
            if 0 < len(made := rows[is_made[rows]]) < len(rows):
                originals = rows[~is_made[rows]]
                _, ends = self.lines.search(self.points[made], self.points[originals])
                parents[made] = originals[ends]
        return parents

    def _running_together(self, times: IntArray, is_large: BoolArray) -> list[IntArray]:
        """Return the large classes whose rows run together, unless those are few among many."""
        large = [rows for rows in self.classes if is_large[rows[0]]]
        least_repeats = min(times[rows].mean() for rows in large)
        found = [r for r in large if _run_together(self.points[r], times[r], least_repeats)]
        return found if 2 * len(found) >= len(self.classes) - 1 else []

    def _beyond_chance(self, times: IntArray, is_large_row: BoolArray) -> list[IntArray]:
        """Return the classes whose rows are on lines, or run together, far more than two controls.

        One is the class that was left as it was, whose columns are related in the same way. The
        other is the class itself with each column shuffled, which is as tight.
        """
        classes = [rows for rows in self.classes if len(rows) > NEIGHBOURHOOD]
        is_large = is_large_row[[rows[0] for rows in classes]]
        if not is_large.any():
            return []
        shares = np.array([self.lines.share(self.points[rows]) for rows in classes])
        repeats = np.array([times[rows].mean() for rows in classes])
        least_share = shares[is_large].min()
        least_repeats = repeats[is_large].min()
        # Oversamplers mostly even out the sizes, so a smaller class must leave no room for doubt.
        chance_allowed = np.where(
            is_large,
            (shares - MIN_CLASS_SHARE) / CHANCE_FACTOR,
            np.minimum(shares - MIN_SMALL_CLASS_SHARE, 0),
        )
        untouched = np.median(shares[is_large & (chance_allowed < least_share)])
        is_lined_up = [
            untouched <= allowed and self.lines.share(_shuffled(self.points[rows])) <= allowed
            for rows, allowed in zip(classes, chance_allowed)
        ]
        if not (any(is_lined_up) or self._running_together(times, is_large_row)):
            return []
        # Once the table is known to be oversampled, a weaker sign will do.
        has_sign = shares >= untouched + MIN_CLASS_SHARE
        has_sign |= repeats >= FEWER_REPEATS * least_repeats
        has_sign &= is_large & (shares >= MIN_CLASS_SHARE)
        return list(compress(classes, has_sign | is_lined_up))

    def _made(self, points: FloatArray) -> BoolArray:
        """Mark the points of one class that were made from others."""
        is_made = np.zeros(len(points), dtype=bool)
        for _ in range(SEARCHES):
            is_on_line, _ = self.lines.search(points[~is_made], points[~is_made])
            if is_on_line.all() or not is_on_line.any():
                break
            is_made[~is_made] = is_on_line
        if is_made.mean() >= MIN_SHARE:
            # Where a split has taken an original away, the last row of each of its lines is left.
            rest = points[~is_made]
            is_on_line, ends = self.lines.search(points[is_made], rest)
            lines = np.unique(np.sort(ends[is_on_line]), axis=0)
            ends_one_line = np.bincount(lines.ravel(), minlength=len(rest)) <= 1
            is_made[~is_made] = ends_one_line & are_strays(rest)
        return is_made


def repeat_evenly(times: IntArray) -> bool:
    """Say whether no rows are far commoner than the others, as some are among separate draws."""
    return bool(times.std() < EVEN_REPEATS * times.mean())


def _run_together(points: FloatArray, times: IntArray, least_repeats: float) -> bool:
    """Say whether a class repeats its rows as rounded mixtures do: often, but not all of them."""
    if times.mean() < MIN_REPEATS * least_repeats or np.sum(times == 1) < MIN_OTHERS:
        return False
    if not repeat_evenly(times):
        return False
    by_chance = times.sum() / len(_shuffled(points.repeat(times, axis=0)))
    excess = times.mean() / max(by_chance, least_repeats)
    # Plain copies, drawn at random, would leave a share exp(1 − excess) of the rows single.
    return bool(excess >= MIN_REPEATS and np.mean(times == 1) > np.exp(1 - excess) + SINGLES_MARGIN)


def _shuffled(points: FloatArray) -> FloatArray:
    """Return the distinct rows that come of shuffling each column by itself."""
    return np.unique(np.random.default_rng(0).permuted(points, axis=0), axis=0)
