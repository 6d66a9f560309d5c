"""One fit from start to end: the folds, the first layer, the pairs, and the held-out evidence."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.svm import LinearSVC
from sklearn.utils import check_consistent_length, check_random_state

from pwcore._fitting.first_layer import (
    OneVsRest,
    WholeTarget,
    one_vs_rest,
)
from pwcore._fitting.first_pass import fit_first_layer
from pwcore._fitting.folds import Fold, make_folds, user_splits
from pwcore._fitting.layers import Layers
from pwcore._fitting.learner import Learner, or_default, seeded_copy
from pwcore._fitting.linear_trainer import LinearTrainer
from pwcore._fitting.out_of_fold import OutOfFold, sample_sizes
from pwcore._fitting.pair_models import TRAINERS, PairModels, Training, fit_pairs
from pwcore._fitting.progress import Progress
from pwcore._fitting.repeats import find_repeats
from pwcore._fitting.routing import route
from pwcore._fitting.svc_trainer import SVCTrainer, fits_in_one_call
from pwcore._fitting.trainers import GenericTrainer, Trainer
from pwcore.held_out import HeldOut
from pwcore.inputs import as_rows, select
from pwcore.pairs import FloatArray, PairSet, all_pairs, count_pairs
from pwcore.targets import MAX_LABELS, ClassTarget, LabelSetTarget, Target, limit_labels
from pwcore.threads import map_in_threads

#: From this many rows, the folds of an SVC that is fitted in one call run in threads.
MIN_THREADED_ROWS = 1000


@dataclass
class Plan:
    """What an estimator wants of a fit, beyond what its common parameters say."""

    #: Whether to hold rows out even if no sigmoid needs them, and whether to keep all their scores.
    wants_evidence: bool = True
    keeps_all: bool = False
    first_estimator: Any = None
    #: Whether classes need a first layer, even without a `first_estimator`.
    needs_first_layer: bool = False
    max_rivals: int | None = None


class Fit:
    """The state of one fit. `owner` is the estimator, whose parameters it follows."""

    def __init__(
        self, owner: Any, X: Any, y: Any, target: Target, params: dict[str, Any], plan: Plan
    ) -> None:
        if plan.max_rivals is None:
            limit_labels(target.n_labels - isinstance(target, LabelSetTarget), MAX_LABELS)
        self.owner = owner
        self.plan = plan
        self.target = target.with_weight()
        classifiers = self._classifiers()
        arguments, for_splitter = route(owner, classifiers, target, params)
        self.learner = Learner(classifiers["estimator"], arguments["estimator"], self.target)
        self.X = self._checked(X, target)
        self.seen = self._rows(self.X, self.target)
        self.learner.resolve_on_all_rows(self.seen)
        self.training = self._training(self.target)
        self.cv = owner.cv
        if not isinstance(self.cv, Integral | None):
            y = target.values if isinstance(y, Target) else y
            self.cv = user_splits(self.cv, X, y, target, for_splitter)
        #: What fits a first layer before the pairs, and X as it takes it.
        self.first: WholeTarget | OneVsRest | None = None
        self.first_X = self.X
        if plan.first_estimator is not None:
            self.first = WholeTarget(classifiers["first_estimator"], arguments["first_estimator"])
            self.first_X = self.X if self.learner.precomputed else as_rows(X)
        elif isinstance(target, ClassTarget) and plan.needs_first_layer:
            self.first = self._one_vs_rest()
        elif plan.max_rivals is not None:
            self.first = OneVsRest(self.training)

    def run(self) -> tuple[Layers, HeldOut]:
        """Train everything, and return it with the evidence."""
        is_margin_free = hasattr(self.learner.estimator, "predict_proba") and self.learner.is_flat
        folds = self._folds() if self.plan.wants_evidence or not is_margin_free else None
        sizes = self._sample_sizes(folds or [])
        first_layer = None
        first_sample = None
        if self.first is None:
            pairs = all_pairs(self.target.n_labels)
        else:
            features = partial(self._rows, self.first_X)
            settings = (self.plan.max_rivals, self.owner.verbose)
            first = fit_first_layer(
                self.first, features, self.target, folds or [], sizes, *settings
            )
            pairs = first.pairs
            sizes = first.sizes
            # For label sets, the models against the calibration label are one-vs-rest already.
            if isinstance(self.first, WholeTarget) or isinstance(self.target, ClassTarget):
                first_layer = first.layer
                first_sample = first.sample
        models, held_out = self._fit_pairs(pairs, folds, sizes, first_sample)
        has_gaps = self.learner.precomputed and len(self.target) < self.X.shape[0]
        # The fitted model keeps no training data, and no function that pickle would refuse.
        self.learner.restaters = {}
        self.learner.arguments = replace(self.learner.arguments, per_row={}, shared={})
        columns = self.target.rows if has_gaps else None
        return Layers(self.training, models, first_layer, columns), held_out

    def _classifiers(self) -> dict[str, Any]:
        seed = self.owner.random_state
        learner = seeded_copy(or_default(self.owner.estimator), "the base learner", seed)
        if self.plan.first_estimator is None:
            return {"estimator": learner}
        first = seeded_copy(self.plan.first_estimator, "the first_estimator", seed)
        return {"estimator": learner, "first_estimator": first}

    def _checked(self, X: Any, target: Target) -> Any:
        X = self._candidates(self.target)[0].check_input(self.learner, X)
        check_consistent_length(X, target.values)
        if self.learner.precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"A precomputed kernel must be square, of shape ({len(target)}, {len(target)}), "
                f"not {X.shape}."
            )
        return X

    def _sample_sizes(self, folds: list[Fold]) -> list[int]:
        if self.plan.keeps_all:
            return [len(fold.test) for fold in folds]
        n_labels = self.target.n_labels
        n_pairs = count_pairs(n_labels)
        if self.plan.max_rivals is not None:
            n_pairs = min(n_pairs, (self.plan.max_rivals + 1) * n_labels)
        return sample_sizes(folds, n_pairs, n_labels)

    def _candidates(self, target: Target) -> list[type[Trainer]]:
        if self.owner.engine not in ("auto", "generic"):
            raise ValueError(f"engine must be 'auto' or 'generic', not {self.owner.engine!r}.")
        trainers = TRAINERS if self.owner.engine == "auto" else (GenericTrainer,)
        return [trainer for trainer in trainers if trainer.reproduces(self.learner, target)]

    def _training(self, target: Target) -> Training:
        trainer = next(t for t in self._candidates(target) if t.suits(self.learner, self.seen))
        return Training(self.learner, trainer, self.owner.n_jobs)

    def _one_vs_rest(self) -> WholeTarget | OneVsRest:
        model = self.learner.estimator
        if type(model) is LinearSVC and model.multi_class == "ovr":  # it does that in one call
            return WholeTarget(model, self.learner.arguments)
        return OneVsRest(self._training(one_vs_rest(self.target)))

    def _rows(self, X: Any, target: Target, train: Target | None = None) -> Any:
        """Return a target's rows, as a model that was fitted on `train`, or on them, takes them."""
        if train is None and len(target) == X.shape[0] and np.all(np.diff(target.rows) > 0):
            return X
        return select(X, target.rows, (train or target).rows, self.learner.precomputed)

    def _folds(self) -> list[Fold] | None:
        if self.plan.keeps_all:
            _require_partition(self.cv, len(self.target))
        if self.cv is None:
            return None
        repeats = find_repeats(self.seen, self.target)
        if self.plan.keeps_all and repeats.kind == "counts":  # each row must be in one fold
            repeats = replace(repeats, kind="copies")
        folds = make_folds(self.cv, self.X, self.target, repeats, self.plan.keeps_all)
        random = check_random_state(self.owner.random_state or 0)
        return [Fold(f.train, f.test.take(random.permutation(len(f.test)))) for f in folds]

    def _fit_pairs(
        self,
        pairs: PairSet,
        folds: list[Fold] | None,
        sizes: list[int],
        first_sample: FloatArray | None,
    ) -> tuple[PairModels, HeldOut]:
        progress = Progress("pair models", len(pairs), 1 + len(folds or ()), self.owner.verbose)
        evidence = OutOfFold(self.learner, self.X, folds or [], sizes, pairs)

        def fit_fold(number: int, final: PairModels | None = None) -> None:
            train = evidence.folds[number].train
            X = self._rows(self.X, train)
            models = fit_pairs(self.training, X, train, pairs, progress, final, in_fold=True)
            evidence.score_fold(number, models)

        def fit_final() -> PairModels:
            return fit_pairs(self.training, self.seen, self.target, pairs, progress)

        numbers = range(len(evidence.folds))
        if self._runs_in_threads(pairs):
            n_threads = self.owner.n_jobs and effective_n_jobs(self.owner.n_jobs)
            jobs = [None, *numbers]
            models: Any = map_in_threads(
                lambda k: fit_final() if k is None else fit_fold(k), jobs, n_threads
            )[0]
        elif self.training.trainer is LinearTrainer and self.plan.wants_evidence:
            # On wide X these weights can take a gigabyte, so only one set exists at a time.
            for number in numbers:
                fit_fold(number)
            models = fit_final()
        else:
            models = fit_final()
            if not (self.plan.wants_evidence or models.link.has_margins):
                folds = None
            for number in numbers if folds else ():
                fit_fold(number, models)
        progress.finish()
        if folds is None:
            return models, replace(HeldOut.without_evidence(self.target), first_layer=first_sample)
        return models, evidence.gather(self.target, models, first_sample)

    def _runs_in_threads(self, pairs: PairSet) -> bool:
        return (
            self.training.trainer is SVCTrainer
            and len(self.target) >= MIN_THREADED_ROWS
            and fits_in_one_call(self.learner, self.target, pairs)
        )


def _require_partition(cv: Any, n_rows: int) -> None:
    if isinstance(cv, Integral):
        return
    held_out = np.sort(np.concatenate([[], *(test for _, test in cv or ())]))
    if not np.array_equal(held_out, np.arange(n_rows)):
        raise ValueError(
            "fit_transform needs a cv that is a partition, holding out every row exactly once. "
            "With cv=None or other splits, use fit or fit_held_out."
        )
