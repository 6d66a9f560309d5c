"""How rows lie among their nearest: very close to one, or in the midst of some."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import clarkson_woodruff_transform
from scipy.sparse.csgraph import connected_components

from pwcore._evaluators.base import positions_by_key
from pwcore.inputs import as_floats
from pwcore.pairs import BoolArray, FloatArray, IntArray, row_chunks

PROBED_ROWS = 32
CONFIRMED_ROWS = 128
ROUNDING = 1e-9
#: Sparse rows are projected to this many columns, which keeps straight lines straight.
SKETCH_COLUMNS = 64
#: A near-copy of a row is within this share of the distance to its neighbour of this number.
NEAR = 0.1
NEIGHBOURHOOD = 20
#: Or it comes before a gap, where the distance is under this share of the next neighbour's.
GAP = 0.6
#: Twice as many neighbours reach 2 times as far along a curve, and 1.4 times in a plane.
CURVE_GROWTH = (1.7, 2.6)
#: The shares of the probed rows that must have a near-copy of each kind.
MIN_NEAR_SHARE = 0.4
MIN_GAP_SHARE = 0.7
#: A column may hold noise if this share of its values are distinct.
MIN_DISTINCT_SHARE = 0.75
#: A stray is within this share of the distance to its neighbour of this number, and within this
#: share of the volume, which in few columns is less.
STRAY = 0.6
STRAY_NEIGHBOUR = 10
STRAY_VOLUME = 0.02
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
        self.points -= self.points.mean(axis=0)
        spread = np.sqrt(np.einsum("rf,rf->f", self.points, self.points) / len(self.points))
        self.points /= np.maximum(spread, np.finfo(float).tiny)
        #: The squared distances from the probed rows to all.
        self.probed = self._distances(probe(len(self.points)))

    def near_copies(self, strata: IntArray) -> IntArray | None:
        """Number the rows so that near-copies are alike, or return None if few have any."""
        n_rows, n_columns = self.points.shape

        def before_gap(rows: IntArray | slice, distances: FloatArray) -> BoolArray:
            is_near = _is_before_gap(distances)
            # Categories make gaps too, but around rows of several classes.
            return is_near & ~np.any(is_near & (strata != strata[rows, None]), 1, keepdims=True)

        more = probe(n_rows, CONFIRMED_ROWS)
        # Noise leaves few ties. On a grid or in few columns, chance puts rows as close together.
        changes = np.diff(np.sort(self.points[more], axis=0), axis=0) > 0
        n_noisy = np.sum(changes.mean(axis=0) >= MIN_DISTINCT_SHARE)
        has_gaps = (
            n_noisy > max(n_columns / 2, 1)
            and _share(before_gap(probe(n_rows), self.probed)) >= MIN_GAP_SHARE
            and _share(before_gap(more, self._distances(more))) >= MIN_GAP_SHARE
        )
        is_roomy = n_columns > 3 or n_noisy == 3
        are_close = is_roomy and _share(_is_close(self.probed)) >= MIN_NEAR_SHARE
        if not (has_gaps or are_close) or self._follows_a_curve():
            return None
        links = []
        for rows in row_chunks(n_rows, n_rows, budget=2**22):
            distances = self._distances(rows)
            is_near = before_gap(rows, distances) if has_gaps else _is_close(distances)
            links.append(sparse.csr_array(is_near))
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
            low = self.points[others].min(axis=0) - ROUNDING
            high = self.points[others].max(axis=0) + ROUNDING
            is_inside = (low <= self.points[marked]) & (self.points[marked] <= high)
            if is_inside.all(axis=1).mean() < MIN_INSIDE_SHARE:
                return False
            marked_gap += self._distances(marked, others).min(axis=1).mean()
            gaps = np.sort(self._distances(others[:COMPARED_ROWS], others))[:, 1]
            usual_gap += gaps.mean()
            uncertainty += gaps.var(ddof=1) / len(gaps)
        return marked_gap < CLOSE * (usual_gap - np.sqrt(uncertainty))

    def _follows_a_curve(self) -> bool:
        """Say whether twice as many neighbours reach about twice as far. Then many are close."""
        rank = min(len(self.points) // 8, 2 * NEIGHBOURHOOD)
        near, far = np.sort(self.probed)[:, [rank, 2 * rank]].T
        low, high = CURVE_GROWTH
        return bool(low**2 < np.median(far / near.clip(ROUNDING)) < high**2)

    def _distances(self, rows: IntArray | slice, others: IntArray | slice = slice(None)) -> Any:
        return squared_distances(self.points[rows], self.points[others])


def probe(n_rows: int, n_probed: int = PROBED_ROWS) -> IntArray:
    """Pick a few rows, at even steps."""
    return np.arange(0, n_rows, n_rows // n_probed + 1)


def squared_distances(points: FloatArray, others: FloatArray) -> FloatArray:
    """Return the squared distance from each point to each other one."""
    distances = (-2 * points) @ others.T
    distances += np.vecdot(points, points)[:, None]
    distances += np.vecdot(others, others)
    return distances


def are_strays(points: FloatArray) -> BoolArray:
    """Mark the points that are unusually close to one that lies further out."""
    rank = min(STRAY_NEIGHBOUR, len(points) // 2)
    closeness = min(STRAY, STRAY_VOLUME ** (1 / points.shape[1]))
    squares = np.vecdot(points, points)
    parts = []
    for rows in row_chunks(len(points), len(points), budget=2**22):
        distances = squared_distances(points[rows], points)
        is_close = distances < closeness**2 * np.partition(distances, rank, axis=1)[:, [rank]]
        parts.append(np.any(is_close & (squares > squares[rows, None]), axis=1))
    return np.concatenate(parts)


def _is_close(distances: FloatArray) -> BoolArray:
    around = np.partition(distances, NEIGHBOURHOOD, axis=1)[:, [NEIGHBOURHOOD]]
    return distances <= NEAR**2 * around


def _is_before_gap(distances: FloatArray) -> BoolArray:
    """Mark the neighbours before the widest gap in each row's distances, if it is wide."""
    nearest = np.sort(np.partition(distances, NEIGHBOURHOOD)[:, : NEIGHBOURHOOD + 1])[:, 1:]
    nearest = nearest.clip(ROUNDING)
    ratios = nearest[:, :-1] / nearest[:, 1:]
    reach = np.take_along_axis(nearest, ratios.argmin(axis=1, keepdims=True), axis=1)
    return (distances <= reach) & (ratios.min(axis=1, keepdims=True) < GAP**2)


def _share(is_near: BoolArray) -> float:
    """Return the share of the rows that are near any but themselves."""
    return float(np.mean(is_near.sum(axis=1) > 1))
