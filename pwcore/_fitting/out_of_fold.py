"""The one pass that scores rows with models that never saw them."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from pwcore._evaluators.base import MARGIN
from pwcore._fitting.clusters import design_effect
from pwcore._fitting.control import Control
from pwcore._fitting.folds import Fold
from pwcore._fitting.lean import class_lean, label_lean
from pwcore._fitting.learner import Learner
from pwcore._fitting.pair_models import Link, PairModels
from pwcore._fitting.sigmoids import fit_sigmoids
from pwcore.alpha import sigmoid
from pwcore.held_out import Cells, HeldOut, evidence_scale
from pwcore.inputs import select
from pwcore.pairs import FloatArray, IntArray, PairSet, row_chunks
from pwcore.targets import ClassTarget, LabelSetTarget, Target

#: All scores are kept for a random sample of held-out rows: as many as these budgets allow, of
#: scores and of first-layer probabilities, within these bounds.
SAMPLE_CELLS = 2**26
SAMPLE_LABEL_CELLS = 2**22
MIN_SAMPLE_ROWS = 256
MAX_SAMPLE_ROWS = 20_000
#: A larger sample than this is kept in single precision.
MAX_DOUBLE_CELLS = 2**23
#: Random held-out rows give the cells that they order, until there are about this many.
ORDERED_CELLS = 2**23


def sample_sizes(folds: list[Fold], n_pairs: int, n_labels: int) -> list[int]:
    """Return how many of each fold's test rows join the sample."""
    affordable = min(SAMPLE_CELLS // max(n_pairs, 1), SAMPLE_LABEL_CELLS // n_labels)
    n_rows = min(max(affordable, MIN_SAMPLE_ROWS), MAX_SAMPLE_ROWS)
    total = sum(len(fold.test) for fold in folds)
    return [min(len(fold.test), -(-n_rows * len(fold.test) // total)) for fold in folds]


@dataclass
class FoldOutputs:
    """What is left of a fold once its models are dropped, beside its part of the sample."""

    link: Link
    failures: dict[int, Exception]
    #: Runs of (pair, output, whether the first label wins, weight), for pairs that have a model.
    cells: list[tuple[NDArray[Any], ...]]
    #: The groups of those cells' rows, if the rows come in groups.
    groups: list[IntArray]


class OutOfFold:
    """Collects the folds' outputs, and then turns them into evidence.

    The folds' test rows must be in random order, so that their start is a sample.
    """

    def __init__(
        self, learner: Learner, X: Any, folds: list[Fold], sizes: list[int], pairs: PairSet
    ) -> None:
        self.learner = learner
        self.X = X
        self.folds = folds
        self.pairs = pairs
        self.control = Control(learner, X, folds)
        self.starts = np.cumsum([0, *sizes])
        is_large = self.starts[-1] * len(pairs) > MAX_DOUBLE_CELLS
        self.sample = np.empty((len(pairs), self.starts[-1]), np.float32 if is_large else float)
        self.results: dict[int, FoldOutputs] = {}

    def score_fold(self, number: int, models: PairModels) -> None:
        """Evaluate a fold's models on its test rows."""
        fold = self.folds[number]
        evaluator = models.evaluator
        sample = self.sample[:, self.starts[number] : self.starts[number + 1]]
        room = ORDERED_CELLS * len(fold.test) / sum(len(other.test) for other in self.folds)
        cells: list[tuple[NDArray[Any], ...]] = []
        groups = []
        for rows in models.chunks(len(fold.test)):
            n_sampled = sample[:, rows].shape[1]
            if room <= 0 and not n_sampled:
                break
            test = fold.test.take(rows)
            X = select(self.X, test.rows, fold.train.rows, self.learner.precomputed)
            features = evaluator.features(X)
            if is_dense := n_sampled or evaluator.compiles:
                outputs = evaluator.outputs(features)
                sample[:, rows] = outputs[:, :n_sampled]
            if room <= 0:
                continue
            row, pair, first_wins = test.ordered_cells(self.pairs)
            has_model = np.isnan(models.link.fixed)[pair]
            row = row[has_model]
            pair = pair[has_model]
            output = outputs[pair, row] if is_dense else evaluator.cell_outputs(features, row, pair)
            # The cells wait while the final models are fitted, which is when memory peaks.
            pair = pair.astype(np.min_scalar_type(len(self.pairs)))
            cells.append((pair, output, first_wins[has_model], test.weight[row]))
            if test.groups is not None:
                groups.append(test.groups[row])
            room -= len(pair)
        self.results[number] = FoldOutputs(models.link, models.failures, cells, groups)

    def gather(self, target: Target, final: PairModels, first_layer: FloatArray | None) -> HeldOut:
        """Join the folds, fit the sigmoids of the `final` models, and turn outputs into scores."""
        results = [self.results[number] for number in range(len(self.folds))]
        cells, is_margin = _join_cells(results, len(self.pairs))
        lean = None
        # Before its sigmoid, all that a margin says is which label it prefers.
        sides = np.where(is_margin, (1 + np.sign(cells.score)) / 2, cells.score)
        if isinstance(target, ClassTarget):
            lean = self._weigh_by_lean(cells, sides, target)
        redundancy = 1.0
        if groups := [run for result in results for run in result.groups]:
            trial = replace(cells, score=cells.score.copy())
            _calibrate(trial, is_margin, final.link, target)
            redundancy = design_effect(trial, np.concatenate(groups))
            cells.weight /= redundancy
        final.link.sigmoids = sigmoids = _calibrate(cells, is_margin, final.link, target)
        if isinstance(target, LabelSetTarget):
            lean = label_lean(replace(cells, score=sides), cells, self.pairs, target, self.control)
            if sigmoids is not None and np.any(lean != 1):
                _restore_lean(cells, is_margin, sigmoids[1], self.pairs, lean)
        usable = np.ones(self.sample.shape[1], dtype=bool)
        rows = np.empty(len(usable), dtype=np.intp)
        weight = np.empty(len(usable))
        for number, result in enumerate(results):
            part = slice(self.starts[number], self.starts[number + 1])
            test = self.folds[number].test.take(slice(part.stop - part.start))
            rows[part] = np.searchsorted(target.rows, test.rows)
            weight[part] = test.weight / redundancy
            scores = self.sample[:, part]
            link = replace(result.link, sigmoids=sigmoids)
            for some in row_chunks(len(scores), len(test), budget=2**17):
                scores[some] = link(scores[some].astype(float), np.arange(some.start, some.stop))
            if result.failures:
                usable[part] = self._stand_in(
                    final, target, test, scores, np.array([*result.failures])
                )
        if failures := {pair: e for result in results for pair, e in result.failures.items()}:
            who = f"The base learner fits all rows, but for {len(failures)} pairs"
            warn_of_failure(who, next(iter(failures.values())))
        if lean is not None and isinstance(target, ClassTarget):
            weight *= lean[target.values[rows]]
        kept = slice(None) if usable.all() else usable
        first_layer = None if first_layer is None else first_layer[kept]
        scores = self.sample.T[kept]
        return HeldOut(
            target, self.pairs, cells, rows[kept], scores, weight[kept], first_layer, lean
        )

    def _weigh_by_lean(self, cells: Cells, sides: FloatArray, target: ClassTarget) -> FloatArray:
        """Weigh the cells as the learner weighs classes, or calibration would undo that."""
        winner = np.where(
            cells.first_wins, self.pairs.first[cells.pair], self.pairs.second[cells.pair]
        )
        lean = self.learner.stated_lean(target)
        stated = replace(cells, score=sides, weight=cells.weight * lean[winner])
        lean *= class_lean(stated, self.pairs, target, self.control, lean)
        # Uneven weights are less evidence than even ones.
        lean *= evidence_scale(lean[target.values])
        cells.weight *= lean[winner]
        return lean

    def _stand_in(
        self, final: PairModels, target: Target, test: Target, scores: FloatArray, failed: IntArray
    ) -> Any:
        """Let the final models score pairs that a fold lacks, on the rows that they never saw."""
        failed = np.sort(failed)
        for rows in final.chunks(len(test)):
            X = select(self.X, test.rows[rows], target.rows, self.learner.precomputed)
            scores[failed, rows] = final.batch(X).scores(failed).T
        return ~np.isin(np.arange(len(test)), test.ordered_cells(self.pairs[failed])[0])


def _calibrate(
    cells: Cells, is_margin: Any, link: Link, target: Target
) -> tuple[FloatArray, FloatArray] | None:
    """Turn the cells' margins into scores, and return the sigmoids, if any model needs them."""
    if not (link.has_margins or is_margin.any()):
        return None
    margins = cells if is_margin.all() else cells.take(is_margin)
    slope, intercept = fit_sigmoids(margins, needs_base_rates=isinstance(target, LabelSetTarget))
    cells.score[is_margin] = sigmoid(slope[margins.pair] * margins.score + intercept[margins.pair])
    return slope, intercept


def _restore_lean(
    cells: Cells, is_margin: Any, intercept: FloatArray, pairs: PairSet, lean: FloatArray
) -> None:
    """Give the labels' lean back to the sigmoids' intercepts, and to the scores made with them."""
    log_lean = np.log(np.append(lean, 1))
    shift = log_lean[pairs.first] - log_lean[pairs.second]
    intercept += shift
    cells.score[is_margin] = sigmoid(logit(cells.score[is_margin]) + shift[cells.pair[is_margin]])


def _join_cells(results: list[FoldOutputs], n_pairs: int) -> tuple[Cells, Any]:
    """Return all folds' cells, emptying their lists, and which hold margins and not yet scores."""
    runs = [(np.empty(0, np.intp), np.empty(0), np.empty(0, bool), np.empty(0), np.empty(0, bool))]
    for result in results:
        while result.cells:
            pair, output, first_wins, weight = result.cells.pop(0)
            is_margin = result.link.kinds[pair] == MARGIN
            if not is_margin.all():
                output = np.where(is_margin, output, result.link(output.copy(), pair))
            runs.append((pair, output, first_wins, weight, is_margin))
    *fields, is_margin = map(np.concatenate, zip(*runs))
    return Cells(n_pairs, *fields), is_margin


def warn_of_failure(who: str, error: Exception) -> None:
    """Say that a fold gives less evidence, and why."""
    warnings.warn(
        f"{who} not the fewer rows of a fold, which so gives no evidence there. More folds would "
        f"leave it more rows. {type(error).__name__}: {error} "
        + " ".join(getattr(error, "__notes__", ())),
        stacklevel=2,
    )
