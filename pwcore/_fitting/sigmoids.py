"""A sigmoid per pair that turns its margins into scores, pooled where a pair has few rows."""

import numpy as np

from pwcore.alpha import sigmoid
from pwcore.held_out import Cells
from pwcore.pairs import FloatArray

Spread = float | FloatArray

#: A pair counts toward the typical slope if each of its labels wins on this many held-out rows.
ENOUGH_WINS = 5
#: Prior standard deviations: of a slope, as a share of the typical slope, and of an intercept.
SLOPE_SPREAD = 0.25
INTERCEPT_SPREAD = 0.15
#: That of an intercept which must carry the base rate.
WIDE_INTERCEPT_SPREAD = 2.0
#: A prior standard deviation that leaves a fit to its data.
VAGUE = 100
#: No slope is less than this share of the typical one, so that no model is reversed.
MIN_SLOPE = 0.1
#: Few rows cannot show that margins tell nothing. With n rows in a pair, the typical slope gives
#: the mean margin log-odds of at least this many standard errors, 1/√n each, up to 1.
BENEFIT_OF_DOUBT = 3.0
MAX_STEPS = 100


def fit_sigmoids(cells: Cells, needs_base_rates: bool = False) -> tuple[FloatArray, FloatArray]:
    """Return each pair's slope and intercept, given cells whose scores are still margins.

    This is Platt's method with a prior. Fitted freely, a pair with a few minority rows often gets
    a negative slope, so slopes are drawn toward the typical one, and intercepts toward 0.
    A label that is set against the rest `needs_base_rates`, for a rare one's margins tell little.
    """
    platt = _Platt(cells)
    if not cells.score.any():
        return np.ones(cells.n_pairs), platt.fit(1, 1, WIDE_INTERCEPT_SPREAD)[1]
    unit = 1 / np.abs(cells.score).mean()
    rarer_side = np.minimum(platt.wins, platt.losses)
    if (informed := rarer_side >= ENOUGH_WINS).any():
        slopes = platt.fit(unit, VAGUE * unit, VAGUE, tolerance=0.05)[0][informed]
    else:
        slopes = _Platt(_as_one_pair(cells)).fit(unit, 3 * unit, 1)[0]
    n_rows = platt.wins + platt.losses
    least = np.clip(BENEFIT_OF_DOUBT / np.sqrt(n_rows.mean()), MIN_SLOPE, 1)
    typical = max(np.median(slopes), least * unit)
    # The priors widen with the rows of a pair's rarer side. And margins may all lie close to −1,
    # where a good fit needs an intercept as large as the slope.
    widening = np.sqrt(1 + rarer_side / 2)
    offset = typical * np.abs(cells.total(cells.score)) / np.where(n_rows > 0, n_rows, 1)
    slope_spread = SLOPE_SPREAD * typical * widening
    intercept_spread = INTERCEPT_SPREAD * (1 + offset) * widening
    if needs_base_rates:
        intercept_spread = WIDE_INTERCEPT_SPREAD * widening**2
    floor = MIN_SLOPE * typical
    slope, intercept = platt.fit(typical, slope_spread, intercept_spread, floor=floor)
    # Margins that tell nothing in the folds do not tell where their zero belongs either.
    base_odds = (platt.wins + 1) / (platt.losses + 1)
    return slope, np.where(slope > floor * (1 + 1e-6), intercept, np.log(base_odds))


def _as_one_pair(cells: Cells) -> Cells:
    """Pool all cells, each in both directions so that no label is favoured."""
    return Cells(
        1,
        np.zeros(2 * len(cells.pair), dtype=np.intp),
        np.concatenate([cells.score, -cells.score]),
        np.concatenate([cells.first_wins, ~cells.first_wins]),
        np.tile(cells.weight / 2, 2),
    )


class _Platt:
    """Newton's method on all pairs' two-parameter logistic regressions at once."""

    def __init__(self, cells: Cells) -> None:
        self.n_pairs = cells.n_pairs
        self.wins = cells.total(cells.first_wins)
        self.losses = cells.total(~cells.first_wins)
        order = np.argsort(cells.pair.astype(np.min_scalar_type(cells.n_pairs)), kind="stable")
        self.sizes = np.bincount(cells.pair, minlength=cells.n_pairs)
        self.seen = np.flatnonzero(self.sizes)
        self.starts = (np.cumsum(self.sizes) - self.sizes)[self.seen]
        self.margin = cells.score[order]
        self.weight = cells.weight[order]
        # Platt's targets stop short of 0 and 1, by as much as the number of rows leaves open.
        high = (self.wins + 1) / (self.wins + 2)
        low = 1 / (self.losses + 2)
        self.goal = np.where(cells.first_wins[order], self._each(high), self._each(low))

    def _each(self, per_pair: FloatArray) -> FloatArray:
        return per_pair.repeat(self.sizes)

    def _sum(self, per_cell: FloatArray) -> FloatArray:
        total = np.zeros(self.n_pairs)
        total[self.seen] = np.add.reduceat(per_cell, self.starts)
        return total

    def fit(
        self,
        prior_mean: float,
        slope_spread: Spread,
        intercept_spread: Spread,
        tolerance: float = 1e-3,
        floor: float = -np.inf,
    ) -> tuple[FloatArray, FloatArray]:
        """Return the most probable slopes and intercepts under independent normal priors."""
        slope = np.zeros(self.n_pairs)
        intercept = np.zeros(self.n_pairs)
        slope_precision = slope_spread**-2.0
        intercept_precision = intercept_spread**-2.0
        for _ in range(MAX_STEPS):
            score = sigmoid(self._each(slope) * self.margin + self._each(intercept))
            residual = self.weight * (self.goal - score)
            variance = self.weight * score * (1 - score)
            slope_gradient = (
                self._sum(residual * self.margin) + (prior_mean - slope) * slope_precision
            )
            intercept_gradient = self._sum(residual) - intercept * intercept_precision
            # About the margins' mean, the slope and the intercept are independent.
            total = self._sum(variance) + intercept_precision
            variance *= self.margin
            mean = self._sum(variance) / total
            spread = self._sum(variance * self.margin) + slope_precision - total * mean**2
            slope_step = np.maximum(
                (slope_gradient - mean * intercept_gradient) / spread, floor - slope
            )
            shift = intercept_gradient / total
            # No step moves typical log-odds by much more than the curvature can vouch for.
            damping = 1 / np.maximum(1, np.abs(shift) / 2)
            slope += damping * slope_step
            intercept += damping * (shift - mean * slope_step)
            if np.max(shift**2 + slope_step**2 * spread / total) < tolerance**2:
                break
        return slope, intercept
