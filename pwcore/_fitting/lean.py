"""How far a base learner favours some labels, measured from its held-out mistakes.

A learner that aims at the true probabilities gives as much probability to the wrong side of a pair
in one direction as in the other. One that resamples, reweights or shifts its cut-off does so only
once the labels are weighted. Calibration uses those weights, and so leaves the lean as it is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from pwcore._fitting.control import Control
from pwcore.held_out import Cells
from pwcore.pairs import FloatArray, PairSet
from pwcore.targets import ClassTarget, LabelSetTarget

#: Classes count as balanced if their frequencies are within this factor.
BALANCED = 1.5
#: Mistakes must be this many times as common in one direction: toward rare labels, or any other.
RARE_LEAN = 1.5
OTHER_LEAN = 3.0
#: The difference must be this many standard errors, and show in this share of the pairs.
SIGNIFICANCE = 3.0
MOST_PAIRS = 0.6
#: A lean is put down to the rows as far as the control shows it too, by this many standard errors.
CONTROL_SIGNIFICANCE = 2.0
#: Timid probabilities look like a lean toward rare labels. So the learner's own predictions must
#: bear it out, to within this factor.
PREDICTION_SLACK = 3.0
#: No label is favoured over another by more than this factor.
MAX_LEAN = 1e4


@dataclass
class Direction:
    """A way to lean: toward the labels with the higher values, which lie from 0 to 1."""

    values: FloatArray
    least_ratio: float
    #: The largest logarithm of the factor between the two ends.
    limit: float = float(np.log(MAX_LEAN))


def class_lean(
    cells: Cells, pairs: PairSet, target: ClassTarget, control: Control, stated: FloatArray
) -> FloatArray:
    """Return a weight for each class, which is 1 for all unless the learner clearly leans.

    That is beyond the lean that its parameters have `stated`, by which the cells are weighted.
    """
    learner = control.learner
    frequency = target.frequency * stated
    rarity = np.log(frequency.max() / np.where(frequency > 0, frequency, frequency.max()))
    is_balanced = rarity.max() < np.log(BALANCED)
    # A margin tells only the side, and one that gives up a whole cluster errs all one way unasked.
    is_telling = learner.has_cut_off or hasattr(learner.estimator, "predict_proba")
    directions = []
    if not is_balanced:
        directions.append(Direction(rarity / rarity.max(), RARE_LEAN))
        if not is_telling:
            directions[0].limit = rarity.max() + np.log(BALANCED)
    # A setting for "class 1" favours the later class of each pair, or the earlier. Among unequal
    # classes, though, a learner favours the common ones unasked.
    if learner.has_cut_off or (is_telling and is_balanced and not np.ptp(stated)):
        order = np.linspace(0, 1, target.n_labels)
        directions += [Direction(order, OTHER_LEAN), Direction(1 - order, OTHER_LEAN)]
    if learner.restaters and not np.ptp(stated):  # a resampler or a search names some classes
        rarer = np.flatnonzero(rarity > np.log(BALANCED))
        directions += [Direction(1.0 * (np.arange(len(rarity)) == k), OTHER_LEAN) for k in rarer]
    return _clearest(cells, pairs, directions, control)


def label_lean(
    cells: Cells, calibrated: Cells, pairs: PairSet, target: LabelSetTarget, control: Control
) -> FloatArray:
    """Return the factor by which the models against the calibration label raise each one's odds.

    The `calibrated` cells are the same after any sigmoids, which undo a lean.
    """
    learner = control.learner
    present = np.einsum("r,rl->l", target.weight / target.weight.mean(), target.relevant)
    rarity = np.append(np.log((len(target) - present + 1) / (present + 1)), 0)
    limit = np.abs(rarity).max()
    if limit < np.log(BALANCED):
        return np.ones(len(present))
    is_own = pairs.second[cells.pair] == len(present)
    own = cells.take(is_own)
    lean = _clearest(own, pairs, [Direction(rarity / limit, RARE_LEAN, limit)], control)[:-1]
    if hasattr(learner.estimator, "predict_proba") or not (learner.balances or np.ptp(lean)):
        return lean
    # Raise the odds until rare labels are predicted as often as the margins predict them.
    is_rare = rarity[pairs.first[own.pair]] > 0
    needed = -logit(calibrated.score[is_own][is_rare]) / rarity[pairs.first[own.pair[is_rare]]]
    share = np.quantile(needed, own.score[is_rare].mean(), method="lower") if len(needed) else 0
    return np.exp(np.clip(share, 0, 1) * rarity[:-1])


def _clearest(
    cells: Cells, pairs: PairSet, directions: list[Direction], control: Control
) -> FloatArray:
    """Return the weights that even out the mistakes, in the direction that shows most clearly."""
    lean = np.ones(pairs.n_labels)
    clearest = SIGNIFICANCE
    for direction in directions:
        gap = direction.values[pairs.first] - direction.values[pairs.second]
        # Positive where a mistake goes toward the favoured label.
        toward = np.where(cells.first_wins, -gap[cells.pair], gap[cells.pair])
        soft = cells.weight * cells.error * toward
        by_pair = np.bincount(cells.pair, soft, len(pairs))
        is_marked = soft[soft > 0].sum() > -direction.least_ratio * soft[soft < 0].sum()
        if not is_marked or np.sum(by_pair > 0) < MOST_PAIRS * np.count_nonzero(by_pair):
            continue
        standard_errors = float(soft.sum() / np.sqrt(soft @ soft))
        if standard_errors > clearest and (strength := _strength(cells, toward, direction.limit)):
            clearest = standard_errors
            strength *= _share_asked_for(cells, pairs, int(by_pair.argmax()), control)
            lean = np.exp(strength * direction.values)
    return lean


def _share_asked_for(cells: Cells, pairs: PairSet, pair: int, control: Control) -> float:
    """Return how much of a pair's lean the controls put down to the learner, and not the rows."""
    own = cells.take(cells.pair == pair)
    errors = np.bincount(own.first_wins, own.weight * own.error, 2)
    labels = np.array([pairs.first[pair], pairs.second[pair]])[np.argsort(-errors)].tolist()
    if control.is_neutral(*labels):
        return 0.0
    remaining = control.errors(*labels)
    favoured, other = remaining
    if favoured - other <= CONTROL_SIGNIFICANCE * np.sqrt(favoured + other):
        return 1.0
    # Half a mistake each way keeps the ratios finite, and weighs the same in both.
    errors *= remaining.sum() / errors.sum()
    left = np.ptp(np.log(remaining + 0.5))
    return float(1 - left / max(np.ptp(np.log(errors + 0.5)), left))


def _strength(cells: Cells, toward: FloatArray, limit: float) -> float:
    """Return the logarithm of the lean under which mistakes weigh the same both ways."""
    soft = cells.weight * cells.error * toward
    hard = cells.weight * cells.mistakes * toward * np.where(toward > 0, PREDICTION_SLACK, 1)
    one_mistake = np.average(np.abs(toward), weights=np.abs(soft)) * cells.weight.mean()

    def excess(strength: float) -> float:
        factor = np.exp(-strength * toward / 2)
        # Half a mistake against the lean keeps it finite where there was none.
        return min(soft @ factor, hard @ factor) - one_mistake * factor.max() / 2

    if excess(0) <= 0:
        return 0.0
    return limit if excess(limit) >= 0 else brentq(excess, 0, limit, xtol=0.01)
