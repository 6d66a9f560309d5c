"""Does a row lie on the line between two others?

Oversamplers round what they put in a column of integers, so a row may miss its line by less than
one of the steps in which each column is recorded.
"""

import numpy as np

from pwcore._fitting.neighbourhoods import ROUNDING, probe, squared_distances
from pwcore.pairs import BoolArray, FloatArray, IntArray, row_chunks

#: The columns' steps are read from at most this many rows.
SAMPLED_ROWS = 1000
#: A column is fine if its step is under this share of the range of its middle 80%, or irregular.
FINE = 2e-4
#: With this many fine columns, rounding plays no part.
MIN_COLUMNS = 4
#: A line is checked in at most this many columns: those with the most values.
MAX_COLUMNS = 128
#: No step is under this share of that range, which allows for the digits of a saved file.
MIN_STEP = 2e-6
#: A row's surroundings are this many of its furthest probed neighbours. They span a dimension if
#: it has this share of the first one's variance.
SURROUNDINGS = 8
MIN_VARIANCE = 0.02
#: One end of a row's line is among its nearest few. The other is sought among more, and among
#: still more once the probe has succeeded.
NEAREST = 16
PROBED_NEIGHBOURS = 48
SEARCHED_NEIGHBOURS = 192


class Lines:
    """The lines between the distinct, standardised rows of a table."""

    def __init__(self, points: FloatArray) -> None:
        sample = np.sort(points[:: len(points) // SAMPLED_ROWS + 1], axis=0)
        gaps = np.diff(sample, axis=0)
        n_values = 1 + np.count_nonzero(gaps, axis=0)
        smallest = gaps.min(axis=0, where=gaps > 0, initial=np.inf)
        step = np.where(n_values < len(sample), smallest, 0)  # without ties, there is no grid
        spread = sample[-len(sample) // 10] - sample[len(sample) // 10]  # outliers have no say
        # Mixing rows on a grid leaves many ties, and other values in no regular steps.
        multiples = gaps / smallest
        is_irregular = np.sum(np.abs(multiples - np.rint(multiples)) > 0.1, axis=0) > n_values / 2
        # Errors add up over a long gap, but a step that recurs is a grid's.
        is_irregular &= np.sum(np.rint(multiples) == 1, axis=0) < 3
        is_fine = (step < FINE * spread) | is_irregular
        self.is_exact = is_fine.sum() >= MIN_COLUMNS
        # Categories are voted on and not interpolated, so they are left out if the rest will do.
        has_numbers = np.sum(n_values > 2) >= MIN_COLUMNS
        columns = np.flatnonzero(is_fine if is_fine.sum() > 1 else n_values > 1 + has_numbers)
        self.columns = columns[np.argsort(-n_values[columns])[:MAX_COLUMNS]]
        self.step = np.maximum(step, MIN_STEP * spread)[self.columns]

    def share(self, points: FloatArray, others: FloatArray | None = None) -> float:
        """Estimate the share of the points that lie between two others, or two of themselves."""
        others = points if others is None else others
        points = points[probe(len(points))]
        dimensions = self.dimensions(points, others, squared_distances(points, others))
        return float(np.mean(dimensions > 1))

    def dimensions(self, points: FloatArray, others: FloatArray, distances: FloatArray) -> IntArray:
        """Return how many dimensions each point's surroundings span, or 0 if it is on no line.

        Along a curve, any row is almost between its neighbours. In a plane, many are by chance.
        """
        neighbours = _nearest(distances, PROBED_NEIGHBOURS)
        is_on_line, _ = self._ends(points, others, neighbours)
        around = others[neighbours[is_on_line, -SURROUNDINGS:, None], self.columns]
        around -= points[is_on_line][:, None, self.columns]
        variances = np.linalg.eigvalsh(around @ around.mT)
        dimensions = np.zeros(len(points), dtype=np.intp)
        dimensions[is_on_line] = np.sum(variances > MIN_VARIANCE * variances[:, -1:], axis=1)
        return dimensions

    def search(self, points: FloatArray, others: FloatArray) -> tuple[BoolArray, IntArray]:
        """Say which points lie between two others, and return the best two, the nearer first."""
        width = len(others) + SEARCHED_NEIGHBOURS * (len(self.columns) + NEAREST)
        parts = []
        for rows in row_chunks(len(points), width, budget=2**22):
            neighbours = _nearest(squared_distances(points[rows], others), SEARCHED_NEIGHBOURS)
            parts.append(self._ends(points[rows], others, neighbours))
        is_on_line, ends = map(np.concatenate, zip(*parts))
        return is_on_line, ends

    def _ends(
        self, points: FloatArray, others: FloatArray, neighbours: IntArray
    ) -> tuple[BoolArray, IntArray]:
        needed, position = np.unique(neighbours, return_inverse=True)
        others = others[needed]
        offsets = others[:, self.columns][position] - points[:, None, self.columns]
        steps = offsets / self.step
        if self.is_exact:
            # Sparse rows line up along a few columns without having been interpolated.
            is_end = np.count_nonzero(np.abs(steps) > 1, axis=2) >= MIN_COLUMNS
        else:
            # Two rows a step apart are on each other's lines. Mixing moves toward the centre.
            is_outer = np.vecdot(others, others)[position] > np.vecdot(points, points)[:, None]
            is_end = np.abs(steps).max(axis=2, initial=0) > np.where(is_outer, 0, 1.5)
        offsets /= np.sqrt(np.vecdot(offsets, offsets))[..., None] + np.finfo(float).tiny
        cosines = offsets[:, :NEAREST] @ offsets.mT
        cosines += np.where(is_end, 0, np.inf)[:, None]
        opposite = cosines.argmin(axis=2)
        cosines = cosines.min(axis=2)
        fits = is_end[:, :NEAREST] & (cosines < ROUNDING)
        row, near = np.nonzero(fits)
        fits[row, near] = _passes_origin(steps[row, near], steps[row, opposite[row, near]])
        each = np.arange(len(points))[:, None]
        # Off every line, the nearest neighbour is the surest parent.
        one = np.where(fits, cosines, np.inf).argmin(axis=1, keepdims=True)
        return fits.any(axis=1), neighbours[each, np.sort(np.hstack([one, opposite[each, one]]))]


def _nearest(distances: FloatArray, n_neighbours: int) -> IntArray:
    """Return the columns of each row's smallest distances, in order."""
    n_neighbours = min(n_neighbours, distances.shape[1])
    places = np.argpartition(distances, n_neighbours - 1, axis=1)[:, :n_neighbours]
    return np.take_along_axis(places, np.take_along_axis(distances, places, 1).argsort(), 1)


def _passes_origin(start: FloatArray, end: FloatArray) -> BoolArray:
    """Say which segments have a point that is clearly less than 1 from 0 in every column."""
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = ((edge - start) / (end - start) for edge in (-0.999, 0.999))
    enters = np.minimum(low, high).max(axis=-1, initial=0)
    leaves = np.maximum(low, high).min(axis=-1, initial=1)
    return enters < leaves
