"""Does a row lie on the line between two others?

Oversamplers round what they put in a column of integers, so a row may miss its line by less than
one of the steps in which each column is recorded.
"""

import numpy as np

from pwcore._fitting.neighbourhoods import (
    ROUNDING,
    probe,
    squared_distances,
)
from pwcore.pairs import BoolArray, FloatArray, IntArray, row_chunks

#: The columns' steps are read from at most this many rows.
SAMPLED_ROWS = 1000
#: A column is fine if its step is under this share of the range of its middle 80%.
FINE = 2e-4
#: With this many fine columns, chance puts no row on a line.
MIN_COLUMNS = 4
#: A line is checked in at most this many columns: those with the most values.
MAX_COLUMNS = 128
#: No step is under the first share, which allows for the digits of a saved file. In a plane,
#: chance would fill such wide lines.
MIN_STEP = 1e-4
MIN_STEP_IN_PLANE = 1e-6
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
        is_fine = step < FINE * spread
        self.is_exact = is_fine.sum() >= MIN_COLUMNS
        # Categories are voted on and not interpolated, so they are left out if the rest will do.
        enough = (columns for columns in (is_fine, n_values > 2) if columns.sum() >= MIN_COLUMNS)
        self.columns = np.flatnonzero(next(enough, n_values > 1))
        self.columns = self.columns[np.argsort(-n_values[self.columns])[:MAX_COLUMNS]]
        least = MIN_STEP if len(self.columns) > 2 else MIN_STEP_IN_PLANE
        self.step = np.maximum(step, least * spread)[self.columns]

    def share(self, points: FloatArray, others: FloatArray | None = None) -> float:
        """Estimate the share of the points that lie between two others, or two of themselves."""
        others = points if others is None else others
        points = points[probe(len(points))]
        return self.ends(points, others, squared_distances(points, others))[0].mean()

    def search(self, points: FloatArray, others: FloatArray) -> tuple[BoolArray, IntArray]:
        """Say which points lie between two others, and return the two that fit best."""
        width = len(others) + SEARCHED_NEIGHBOURS * (len(self.columns) + NEAREST)
        chunks = (points[rows] for rows in row_chunks(len(points), width, budget=2**22))
        parts = [
            self.ends(chunk, others, squared_distances(chunk, others), SEARCHED_NEIGHBOURS)
            for chunk in chunks
        ]
        is_on_line, ends = map(np.concatenate, zip(*parts))
        return is_on_line, ends

    def ends(
        self,
        points: FloatArray,
        others: FloatArray,
        distances: FloatArray,
        n_neighbours: int = PROBED_NEIGHBOURS,
    ) -> tuple[BoolArray, IntArray]:
        """Search some of each point's nearest neighbours, given its squared `distances`."""
        each = np.arange(len(points))[:, None]
        n_neighbours = min(n_neighbours, len(others))
        places = np.argpartition(distances, n_neighbours - 1, axis=1)[:, :n_neighbours]
        neighbours = places[each, np.argsort(distances[each, places], axis=1)]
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
        # Off every line, the nearest neighbour is the surest parent.
        one = np.where(fits, cosines, np.inf).argmin(axis=1, keepdims=True)
        return fits.any(axis=1), neighbours[each, np.hstack([one, opposite[each, one]])]


def _passes_origin(start: FloatArray, end: FloatArray) -> BoolArray:
    """Say which segments have a point that is clearly less than 1 from 0 in every column."""
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = ((edge - start) / (end - start) for edge in (-0.999, 0.999))
    enters = np.minimum(low, high).max(axis=-1, initial=0)
    leaves = np.maximum(low, high).min(axis=-1, initial=1)
    return enters < leaves
