"""What rows that share a speaker, a patient or a moment are worth as evidence."""

import numpy as np

from pwcore._fitting.repeats import number_distinct
from pwcore.held_out import Cells
from pwcore.pairs import IntArray


def design_effect(cells: Cells, groups: IntArray) -> float:
    """Return how many cells of one group tell as much as one independent cell.

    That is how much more the groups' total errors vary than those of unrelated rows would.
    """
    side = 2 * cells.pair.astype(np.intp) + cells.first_wins
    size = np.bincount(side, cells.weight)
    residual = cells.error - np.bincount(side, cells.weight * cells.error)[side] / size[side]
    variance = np.bincount(side, cells.weight * residual**2) / np.maximum(size - 1, 1)
    cluster = number_distinct(side * (groups.max(initial=0) + 1) + groups)
    observed = np.sum(np.bincount(cluster, cells.weight * residual) ** 2)
    share = np.bincount(cluster, cells.weight)[cluster] / size[side]
    expected = np.sum(cells.weight * variance[side] * (1 - share))
    return max(observed / expected, 1.0) if expected > 1e-12 else 1.0
