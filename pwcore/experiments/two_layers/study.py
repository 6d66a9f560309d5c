"""The table ``two_layers``: each job beside its first layer alone, and beside its peers.

Every setting is fixed beforehand. Times are CPU seconds on one thread, so that tasks can share
the machine.
"""

import warnings
from collections.abc import Mapping
from functools import partial
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from pwcore import CalibratedLabelRanker, PairwiseClassifier
from pwcore.experiments.multiclass.benchmark import DATASETS, N_FOLDS
from pwcore.experiments.probabilities.peers import penalty_search
from pwcore.experiments.recommended import recipe
from pwcore.experiments.runner.tasks import Task, cached, task_grid
from pwcore.experiments.runner.timing import best_time
from pwcore.experiments.splits import Split, benchmark_fold, is_generated, numeric_split, raw_split
from pwcore.experiments.two_layers.recipe_runs import recipe_features, try_averages, try_recipe
from pwcore.experiments.two_layers.trials import (
    Trial,
    class_numbers,
    measure,
    measure_label_probabilities,
    try_model,
    try_model_apart,
)

Tables = dict[str, pd.DataFrame]

COLUMNS = [
    *("job", "dataset", "fold", "method"),
    *("error", "log_loss", "average_precision", "ranking_loss"),
    *("labels", "pairs", "threshold", "models", "fit_seconds", "predict_seconds", "peak_gib"),
]
LOGISTIC = LogisticRegression(max_iter=1000)
ONE_VS_REST = OneVsRestClassifier(LOGISTIC)
LINEAR_SVM = LinearSVC(random_state=0)

#: The models for banking77, which the case study shares.
TEXT_MODELS = {
    "two layers": PairwiseClassifier(LINEAR_SVM, max_rivals=8),
    "all pairs": PairwiseClassifier(LINEAR_SVM),
    "one-vs-rest, sigmoid": CalibratedClassifierCV(LINEAR_SVM, ensemble=False),
    "one-vs-rest, temperature": CalibratedClassifierCV(
        LINEAR_SVM, method="temperature", ensemble=False
    ),
    # At its default C, a softmax on TF-IDF is far too timid to be a fair peer.
    "softmax": penalty_search(LOGISTIC, [10, 100, 1000], "neg_log_loss"),
}
CLUSTER_MODELS = {
    "all pairs": PairwiseClassifier(),
    "all pairs, coupled": PairwiseClassifier(aggregator="wu-lin-weng"),
    "one-vs-rest": ONE_VS_REST,
    "softmax": LOGISTIC,
}
#: About a twentieth of the labels, so that just under a tenth of the pairs are trained.
MAX_RIVALS = {"bibtex": 9, "corel5k": 19}
#: Learners that have no packed evaluator, so that every model consulted has its own cost.
FOREST = RandomForestClassifier(30, random_state=0)
NETWORK = MLPClassifier(20, solver="lbfgs", max_iter=100, random_state=0)
STRATEGIES: dict[str, dict[str, Any]] = {
    "two-stage": {"strategy": "two-stage", "threshold": "auto"},
    "two-stage, t = 0.05": {"strategy": "two-stage", "threshold": 0.05},
    "full voting": {"strategy": "full"},
}


def compare_models(
    job: str, dataset: str, models: Mapping[str, Any], with_memory: bool = False
) -> Tables:
    """Try several models on one set.

    Parameters
    ----------
    job : str
        The name of the rows in the table.
    dataset : str
        As for `numeric_split`.
    models : mapping
        Each method's unfitted model.
    with_memory : bool, default=False
        Whether to measure peak memory.

    Returns
    -------
    dict
        Rows of the table ``two_layers``.
    """
    split = numeric_split(dataset)
    step = try_model_apart if with_memory else try_model
    trials = {name: cached(step, model=model, split=split) for name, model in models.items()}
    return _table(_rows(trials, split), job=job, dataset=dataset)


def recipe_on_classes(dataset: str, fold: int) -> Tables:
    """Try the recipe on a fold of the benchmark. Times leave out the shared column handling.

    Parameters
    ----------
    dataset : str
    fold : int

    Returns
    -------
    dict
        Rows of the table ``two_layers``.
    """
    features = recipe_features(benchmark_fold(dataset, fold))
    trials = {"two layers": try_recipe(features), **try_averages(features)}
    return _table(_rows(trials, features), job="recipe", dataset=dataset, fold=fold)


def recipe_on_label_sets(dataset: str) -> Tables:
    """Try the recipe for label sets, beside one-vs-rest of its SVM.

    Parameters
    ----------
    dataset : str

    Returns
    -------
    dict
        Rows of the table ``two_layers``.
    """
    features = recipe_features(raw_split(dataset))
    model = recipe(CalibratedLabelRanker)[-1]
    peer = OneVsRestClassifier(clone(model.estimator).set_params(probability=True, random_state=0))
    trials = {
        "two layers": cached(try_model, model=model, split=features),
        "one-vs-rest": cached(try_model, model=peer, split=features),
    }
    return _table(_rows(trials, features), job="recipe for label sets", dataset=dataset)


def time_two_stage(job: str, dataset: str, learner: Any, first_estimator: Any = None) -> Tables:
    """Time `predict` with two-stage voting, with full voting, and in `OneVsOneClassifier`.

    Parameters
    ----------
    job : str
        The name of the rows in the table.
    dataset : str
        As for `numeric_split`.
    learner : classifier
    first_estimator : classifier, optional
        By default, one-vs-rest of the learner.

    Returns
    -------
    dict
        Rows of the table ``two_layers``.
    """
    split = numeric_split(dataset)
    ours = PairwiseClassifier(learner, first_estimator=first_estimator, strategy="two-stage")
    peer = OneVsOneClassifier(learner)
    ours_fit = _fit_seconds(ours, split)
    peer_fit = _fit_seconds(peer, split)
    rows = []
    for method, settings in STRATEGIES.items():
        ours.set_params(**settings)
        row = {"method": method, "models": ours.models_consulted(split.X_test).mean()}
        if ours.strategy == "two-stage":
            row["threshold"] = ours.threshold_
        rows.append(row | {"fit_seconds": ours_fit} | _time_answers(ours.predict, split))

    def by_first_layer(X: Any) -> Any:
        return ours.classes_[ours.first_layer(X).argmax(axis=1)]

    rows.append({"method": "first layer"} | _time_answers(by_first_layer, split))
    row = {"method": "one-vs-one", "models": len(peer.estimators_), "fit_seconds": peer_fit}
    rows.append(row | _time_answers(peer.predict, split))
    return _table(rows, job=job, dataset=dataset, labels=len(ours.classes_))


def tasks() -> list[Task]:
    """List the study's tasks.

    Returns
    -------
    list of Task
    """
    default = {"two layers": CalibratedLabelRanker(), "one-vs-rest": ONE_VS_REST}
    unpruned = {
        "two-stage": CalibratedLabelRanker(strategy="two-stage"),
        "one-vs-rest": ONE_VS_REST,
    }
    pruned = {
        name: {"two layers": CalibratedLabelRanker(max_rivals=max_rivals), **unpruned}
        for name, max_rivals in MAX_RIVALS.items()
    }
    most_labels = {"two layers": CalibratedLabelRanker(max_rivals=5), "one-vs-rest": ONE_VS_REST}
    first_layers = {"many classes": None, "many classes, LDA first": LinearDiscriminantAnalysis()}
    most_classes = {
        job: {"two layers": PairwiseClassifier(first_estimator=first, max_rivals=5)}
        for job, first in first_layers.items()
    }
    two_stage = {
        "forests": {"learner": FOREST},
        "forests, one forest first": {"learner": FOREST, "first_estimator": FOREST},
        "networks": {"learner": NETWORK},
    }
    paper_sets = ["emotions", "scene", "yeast", "enron"]
    return [
        *task_grid(recipe_on_classes, {"dataset": DATASETS, "fold": range(N_FOLDS)}),
        *task_grid(recipe_on_label_sets, {"dataset": paper_sets}),
        *[_comparison("label sets", name, default) for name in [*paper_sets, "medical"]],
        _comparison("text", "banking77", TEXT_MODELS),
        *[
            _comparison("clusters", f"clusters-{m}x{100 * m}x3000", CLUSTER_MODELS)
            for m in (40, 41, 44, 90)
        ],
        *[
            _comparison(job, "3000x33000x3000", models, with_memory=True)
            for job, models in most_classes.items()
        ],
        *[_comparison("many labels", name, models) for name, models in pruned.items()],
        _comparison("many labels", "delicious", most_labels, with_memory=True),
        *[
            Task(time_two_stage, {"job": job, "dataset": "letter", **models}, datasets=["letter"])
            for job, models in two_stage.items()
        ],
    ]


def _comparison(
    job: str, dataset: str, models: Mapping[str, Any], with_memory: bool = False
) -> Task:
    """Return the task that calls `compare_models`."""
    arguments = {"job": job, "dataset": dataset, "models": models, "with_memory": with_memory}
    return Task(compare_models, arguments, datasets=[] if is_generated(dataset) else [dataset])


def _rows(trials: Mapping[str, Trial], split: Split) -> list[dict[str, Any]]:
    """Return a row for each trial, and for the first layer and full voting that come with one."""
    if np.ndim(split.y) == 1:
        judge = partial(measure, class_numbers(split))
    else:
        judge = partial(measure_label_probabilities, split.y_test)
    rows = []
    for method, trial in trials.items():
        n_labels = trial.probabilities.shape[1]
        row = {"method": method, "labels": n_labels, **judge(trial.probabilities)}
        row["fit_seconds"] = trial.fit_seconds
        row["predict_seconds"] = trial.predict_seconds
        row["peak_gib"] = trial.peak_gib
        row["threshold"] = trial.threshold
        row["models"] = trial.models
        if trial.pairs is not None:
            # Pairs with the calibration label, which comes last, belong to the first layer.
            row["pairs"] = np.sum(trial.pairs[:, 1] < n_labels)
        rows.append(row)
        if method == "two layers" and trial.first_layer is not None:
            rows.append({"method": "first layer", "labels": n_labels, **judge(trial.first_layer)})
        if trial.full_voting is not None:
            all_pairs = {"method": "all pairs", "predict_seconds": None, "threshold": None}
            rows.append(row | all_pairs | {"models": None} | judge(trial.full_voting))
    return rows


def _fit_seconds(model: Any, split: Split) -> float:
    """Fit a model, and return the CPU time."""
    with warnings.catch_warnings():
        # The networks get a fixed number of steps, the same on both sides.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return best_time(partial(model.fit, split.X, split.y), at_most=1, clock=process_time)


def _time_answers(predict: Any, split: Split) -> dict[str, Any]:
    """Return the error of a function that predicts classes, and its CPU time."""
    error = np.mean(predict(split.X_test) != split.y_test)
    seconds = best_time(partial(predict, split.X_test), budget=1, at_most=5, clock=process_time)
    return {"error": error, "predict_seconds": seconds}


def _table(rows: list[dict[str, Any]], **keys: Any) -> Tables:
    """Give rows the table's columns."""
    table = pd.DataFrame(rows).assign(**keys).reindex(columns=COLUMNS)
    return {"two_layers": table.astype(dict.fromkeys(COLUMNS[4:], float)).round(5)}
