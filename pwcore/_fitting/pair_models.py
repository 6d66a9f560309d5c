"""The fitted pair models, and the one loop that trains them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed

from pwcore._evaluators.base import MARGIN, PROBABILITY, Evaluator
from pwcore._fitting.joint_trainer import DiscriminantTrainer, JointTrainer
from pwcore._fitting.learner import Learner
from pwcore._fitting.linear_trainer import LinearTrainer
from pwcore._fitting.progress import Progress
from pwcore._fitting.svc_trainer import SVCTrainer
from pwcore._fitting.trainers import GenericTrainer, NeighborsTrainer, Run, Trainer
from pwcore.inputs import take_rows
from pwcore.pairs import FloatArray, IntArray, PairSet, row_chunks
from pwcore.targets import Target
from pwcore.threads import map_in_threads

#: ``engine="auto"`` takes the first that reproduces the base learner.
TRAINERS: tuple[type[Trainer], ...] = (
    JointTrainer,
    DiscriminantTrainer,
    LinearTrainer,
    SVCTrainer,
    NeighborsTrainer,
    GenericTrainer,
)
#: Runs of separately fitted models grow until a round of them takes this long.
ROUND_SECONDS = 0.5
#: A caller that asks for few of the cells gains from chunks of at least this many numbers.
LAZY_CHUNK = 2**21
#: Rules vote on this many scores at a time, and on at least this many rows.
VOTING_CHUNK = 2**17
MIN_VOTING_ROWS = 16
#: With more pairs, exponentials are a third of a prediction's time. They are then taken in single
#: precision, which moves a score by less than 1e-7.
MAX_DOUBLE_PAIRS = 2**10


@dataclass
class Link:
    """The way from each pair's output to its score."""

    kinds: NDArray[np.int8]
    #: The score of each pair that has no model, and NaN for the others.
    fixed: FloatArray
    #: Each pair's slope and intercept, which serve if its output is a margin.
    sigmoids: tuple[FloatArray, FloatArray] | None = None

    @cached_property
    def _summary(self) -> tuple[set[int], bool]:
        has_model = np.isnan(self.fixed)
        return set(np.unique(self.kinds[has_model]).tolist()), not has_model.all()

    @property
    def has_margins(self) -> bool:
        return MARGIN in self._summary[0]

    def __call__(self, outputs: FloatArray, pairs: IntArray | None = None) -> FloatArray:
        """Convert outputs, in place, whose first axis runs over the given pairs or over all."""
        kinds, has_fixed = self._summary
        wanted = slice(None) if pairs is None else pairs
        shape = (-1, 1) if outputs.ndim == 2 else (-1,)
        if len(kinds) > 1:  # a search may choose a different learner for each pair
            is_score = self.kinds[wanted] == PROBABILITY
            scores = outputs[is_score]
        if self.sigmoids is not None and MARGIN in kinds:
            outputs *= self.sigmoids[0][wanted].reshape(shape)
            outputs += self.sigmoids[1][wanted].reshape(shape)
        if kinds != {PROBABILITY}:
            _sigmoid(outputs, np.float32 if len(self.kinds) > MAX_DOUBLE_PAIRS else np.float64)
        if len(kinds) > 1:
            outputs[is_score] = scores
        if has_fixed:
            fixed = self.fixed[wanted]
            here = np.flatnonzero(~np.isnan(fixed))
            outputs[here] = fixed[here].reshape(shape)
        return outputs


def _sigmoid(log_odds: FloatArray, precision: type) -> None:
    np.negative(log_odds, out=log_odds)
    with np.errstate(over="ignore"):
        np.exp(log_odds, out=log_odds, dtype=precision)
    log_odds += 1
    np.reciprocal(log_odds, out=log_odds)


@dataclass
class PairModels:
    """A model for each pair of a set. X must be in the form that the trainer checked."""

    pairs: PairSet
    evaluator: Evaluator
    link: Link
    #: In a fold, the pairs that the learner could not fit, and why.
    failures: dict[int, Exception]

    def scores(self, X: Any) -> FloatArray:
        """Return the scores of every pair, of shape (rows, pairs)."""
        return np.vstack(
            [self.batch(take_rows(X, rows)).scores() for rows in self.chunks(X.shape[0])]
        )

    def consult(self, X: Any, rows: IntArray, pairs: IntArray) -> FloatArray:
        """Return the score of ``pairs[c]`` on ``rows[c]`` for each c, and evaluate no other."""
        return self.batch(X).consult(rows, pairs)

    def batch(self, X: Any, first_layer: FloatArray | None = None) -> Batch:
        """Prepare a chunk of rows for any of their scores to be asked for."""
        return Batch(self, self.evaluator.features(X), X.shape[0], first_layer)

    def chunks(self, n_rows: int, lazy: bool = False) -> list[slice]:
        """Cut rows into chunks, so that memory does not grow with rows × pairs."""
        width = max(self.evaluator.width, self.pairs.n_labels)
        if lazy:
            budget = max(self.evaluator.chunk_size // 4, LAZY_CHUNK)
            return row_chunks(n_rows, max(width, len(self.pairs) // 4), budget)
        return row_chunks(n_rows, max(width, len(self.pairs)), self.evaluator.chunk_size)


@dataclass
class Batch:
    """Some rows, with the work done that all pairs share."""

    models: PairModels
    features: Any
    n_rows: int
    #: The probabilities of a first layer that is a model of its own.
    first_layer: FloatArray | None

    def scores(self, pairs: IntArray | None = None) -> FloatArray:
        """Return the (rows, pairs) scores of some ascending pairs, or of all."""
        return self.models.link(self.models.evaluator.outputs(self.features, pairs), pairs).T

    def map(self, function: Callable[[FloatArray, Any], NDArray[Any]]) -> NDArray[Any]:
        """Apply a function of all scores and the first layer, to a cache-sized chunk at a time."""
        outputs = self.models.evaluator.outputs(self.features)
        results = []
        step = max(VOTING_CHUNK // len(outputs), MIN_VOTING_ROWS)
        for start in range(0, self.n_rows, step):
            rows = slice(start, start + step)
            scores = self.models.link(np.ascontiguousarray(outputs[:, rows])).T
            results.append(
                function(scores, None if self.first_layer is None else self.first_layer[rows])
            )
        return np.concatenate(results)

    def consult(self, rows: IntArray, pairs: IntArray) -> FloatArray:
        """Return the score of ``pairs[c]`` on ``rows[c]`` for each c, and evaluate no other."""
        outputs = self.models.evaluator.cell_outputs(self._cell_features, rows, pairs)
        return self.models.link(outputs, pairs)

    @cached_property
    def _cell_features(self) -> Any:
        return self.models.evaluator.cell_features(self.features)


@dataclass
class Training:
    """How pair models are trained: the same way on all rows and in each fold."""

    learner: Learner
    trainer: type[Trainer]
    n_jobs: int | None


def fit_pairs(
    training: Training,
    X: Any,
    target: Target,
    pairs: PairSet,
    progress: Progress,
    final: PairModels | None = None,
    in_fold: bool = False,
) -> PairModels:
    """Train a model for each pair whose labels both win somewhere, on the rows that order it.

    Any other pair gets the fixed score (wins + 1) / (rows + 2). In a fold, a pair that the learner
    cannot fit is no error, and `final` may hold the models of all rows as a starting point.
    """
    wins, losses = target.win_counts(pairs)
    trainable = np.minimum(wins, losses) > 0
    fixed = np.where(trainable, np.nan, (wins + 1) / (wins + losses + 2))
    progress.skip(int(np.count_nonzero(~trainable)))
    trainer = training.trainer(
        training.learner,
        X,
        target,
        pairs,
        in_fold or bool(final),
        final.evaluator if final else None,
    )
    models = []
    failures: dict[int, Exception] = {}
    for run in _train_runs(trainer, np.flatnonzero(trainable), training.n_jobs, progress):
        models.append(run.models)
        failures |= run.failures
        run.models = None  # so that packing can free each run once it is copied
    evaluator = trainer.pack(models)
    fixed[list(failures)] = 0.5
    return PairModels(pairs, evaluator, Link(evaluator.kinds, fixed), failures)


def _train_runs(
    trainer: Trainer, pairs: IntArray, n_jobs: int | None, progress: Progress
) -> Iterator[Run]:
    n_workers = effective_n_jobs(n_jobs)
    if trainer.run_size:
        size = trainer.run_size

        def train(start: int) -> Run:
            run = trainer.train(pairs[start : start + size])
            progress.advance(len(run.pairs), run.models)
            return run

        yield from map_in_threads(train, range(0, len(pairs), size), n_jobs and n_workers)
        return
    # Runs start short, so that progress is known early, and grow, so that they cost little.
    size = 1
    with Parallel(n_jobs) as parallel:
        while len(pairs):
            started = perf_counter()
            now, pairs = np.split(pairs, [size * n_workers])
            if n_workers == 1:
                runs = [trainer.train(now)]
            else:
                parts = np.array_split(now, min(n_workers, len(now)))
                runs = parallel(delayed(trainer.train)(part) for part in parts)
            progress.advance(len(now), [run.models for run in runs])
            size *= 1 + (perf_counter() - started < ROUND_SECONDS * n_workers)
            yield from runs
