"""How rows lie among their nearest: very close to one, or on the line between two."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import clarkson_woodruff_transform
from scipy.sparse.csgraph import connected_components

from pwcore._evaluators.base import positions_by_key
from pwcore.inputs import as_floats
from pwcore.pairs import BoolArray, FloatArray, IntArray, row_chunks

#: With fewer features, chance puts rows close together or in line.
MIN_FEATURES = 4
PROBED_ROWS = 32
#: Sparse rows are projected to this many columns, which keeps straight lines straight.
SKETCH_COLUMNS = 64
#: A near-copy of a row is within this share of the distance to its neighbour of this number.
NEAR = 0.1
NEIGHBOURHOOD = 20
#: An interpolated row has two neighbours whose cosine is this close to −1. One is among its
#: nearest few. The other is sought among more, and among still more once the probe has succeeded.
STRAIGHTNESS = 1e-6
NEAREST = 16
PROBED_NEIGHBOURS = 48
SEARCHED_NEIGHBOURS = 192
#: Interpolated rows crowd one another's neighbourhoods, so the rest are searched again.
SEARCHES = 3
#: The shares of the probed rows that must have a near-copy, or be interpolated.
MIN_NEAR_SHARE = 0.4
MIN_INTERPOLATED_SHARE = 0.1
#: Rows lie among others if, of this many, this share is within the others' range, and their
#: squared gaps to them are under this share of the usual. A few others would tell nothing.
COMPARED_ROWS = 100
MIN_INSIDE_SHARE = 0.9
CLOSE = 0.7
MIN_OTHERS = 6


class Neighbourhoods:
    """Distinct rows, standardised, and how each lies among its nearest."""

    def __init__(self, X: Any) -> None:
        if sparse.issparse(X):
            X = clarkson_woodruff_transform(X.T, SKETCH_COLUMNS, np.random.default_rng(0)).T
        self.points = np.nan_to_num(as_floats(X), copy=False)
        self.probe = np.arange(0, len(self.points), len(self.points) // PROBED_ROWS + 1)
        # Oversamplers round what they put in a column of integers, which bends the line there.
        has_fractions = np.any(self.points[self.probe] % 1, axis=0)
        self.exact = has_fractions if has_fractions.sum() >= MIN_FEATURES else slice(None)
        self.points -= self.points.mean(axis=0)
        spread = np.sqrt(np.einsum("rf,rf->f", self.points, self.points))
        self.points /= np.maximum(spread, np.finfo(float).tiny)
        self.squares = np.vecdot(self.points, self.points)
        self.probed = self._distances(self.probe)

    def near_copies(self) -> IntArray | None:
        """Number the rows so that near-copies are alike, or return None if few have any."""
        if np.mean(_is_near(self.probed).sum(axis=1) > 1) < MIN_NEAR_SHARE:
            return None
        chunks = row_chunks(len(self.points), len(self.points), budget=2**22)
        links = [sparse.csr_array(_is_near(self._distances(rows))) for rows in chunks]
        return connected_components(sparse.vstack(links))[1]

    def probed_with_nearest(self) -> IntArray:
        """Return each probed row and its nearest neighbour, in either order."""
        return np.argpartition(self.probed, 1, axis=1)[:, :2]

    def lie_among(self, is_marked: BoolArray, strata: IntArray) -> bool:
        """Say whether some rows lie among their strata's others, as even rounded mixtures do.

        That is within their range in every column, and closer to them than they are to each other.
        """
        marked_gap = usual_gap = uncertainty = 0.0
        for _, rows in positions_by_key(strata):
            marked = rows[is_marked[rows]][:COMPARED_ROWS]
            others = rows[~is_marked[rows]]
            if not len(marked):
                continue
            if len(others) < MIN_OTHERS:
                return False
            low = self.points[others].min(axis=0) - STRAIGHTNESS
            high = self.points[others].max(axis=0) + STRAIGHTNESS
            is_inside = (low <= self.points[marked]) & (self.points[marked] <= high)
            if is_inside.all(axis=1).mean() < MIN_INSIDE_SHARE:
                return False
            marked_gap += self._distances(marked, others).min(axis=1).mean()
            gaps = np.sort(self._distances(others[:COMPARED_ROWS], others))[:, 1]
            usual_gap += gaps.mean()
            uncertainty += gaps.var(ddof=1) / len(gaps)
        return marked_gap < CLOSE * (usual_gap - np.sqrt(uncertainty))

    def interpolated(self, strata: IntArray) -> BoolArray:
        """Mark the rows that lie exactly between two of their stratum, unless few rows do."""
        is_made = np.zeros(len(strata), dtype=bool)
        everyone = np.arange(len(strata))
        is_straight, _ = self._ends(self.probe, everyone, self.probed, PROBED_NEIGHBOURS)
        if is_straight.mean() < MIN_INTERPOLATED_SHARE:
            return is_made
        for _, rows in positions_by_key(strata):
            for _ in range(SEARCHES):
                is_made[rows], _ = self._search(rows, rows)
                if not is_made[rows].any():
                    break
                rows = rows[~is_made[rows]]
        return is_made

    def parents(self, is_made: BoolArray, strata: IntArray) -> IntArray:
        """Return the two originals that each row was made from. An original has itself twice."""
        parents = np.arange(len(strata)).repeat(2).reshape(-1, 2)
        for _, rows in positions_by_key(strata):
            if 0 < len(made := rows[is_made[rows]]) < len(rows):
                _, parents[made] = self._search(made, rows[~is_made[rows]])
        return parents

    def _distances(self, rows: IntArray | slice, others: IntArray | slice = slice(None)) -> Any:
        """Return the squared distances from some rows to others."""
        products = self.points[rows] @ self.points[others].T
        return self.squares[rows, None] + self.squares[others] - 2 * products

    def _search(self, rows: IntArray, others: IntArray) -> tuple[BoolArray, IntArray]:
        width = len(others) + SEARCHED_NEIGHBOURS * (self.points.shape[1] + NEAREST)
        parts = [
            self._ends(rows[some], others, self._distances(rows[some], others), SEARCHED_NEIGHBOURS)
            for some in row_chunks(len(rows), width, budget=2**22)
        ]
        is_straight, ends = map(np.concatenate, zip(*parts))
        return is_straight, ends

    def _ends(
        self, rows: IntArray, others: IntArray, distances: FloatArray, n_neighbours: int
    ) -> tuple[BoolArray, IntArray]:
        """Say which rows lie exactly between two others, and return the two that fit best."""
        n_neighbours = min(n_neighbours, len(others))
        places = np.argpartition(distances, n_neighbours - 1, axis=1)[:, :n_neighbours]
        ranking = np.argsort(np.take_along_axis(distances, places, axis=1), axis=1)
        neighbours = others[np.take_along_axis(places, ranking, axis=1)]
        offsets = (self.points[neighbours] - self.points[rows, None])[..., self.exact]
        offsets /= np.sqrt(np.vecdot(offsets, offsets))[..., None] + np.finfo(float).tiny
        cosines = offsets[:, :NEAREST] @ offsets.mT
        each = np.arange(len(rows))
        one = cosines.min(axis=2).argmin(axis=1)
        is_straight = cosines[each, one].min(axis=1) < STRAIGHTNESS - 1
        # Off every line, the nearest neighbour is the surest parent.
        one[~is_straight] = 0
        other = cosines[each, one].argmin(axis=1)
        # On a grid, rows line up along a few columns without having been interpolated.
        is_straight &= np.count_nonzero(offsets[each, one], axis=1) >= MIN_FEATURES
        return is_straight, np.column_stack([neighbours[each, one], neighbours[each, other]])


def _is_near(distances: FloatArray) -> BoolArray:
    around = np.partition(distances, NEIGHBOURHOOD, axis=1)[:, [NEIGHBOURHOOD]]
    return distances <= NEAR**2 * around
