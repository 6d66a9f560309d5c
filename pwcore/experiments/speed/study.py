"""Time pwcore beside its peers, and measure its memory.

Both sides run one after the other, with ``n_jobs`` at its default and, but for `ON_ONE_THREAD`,
every core allowed. A time is the best of as many calls as start in three seconds.
"""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import choix
import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import pwcore
from pwcore import CalibratedLabelRanker, PairScorer, PairwiseClassifier
from pwcore.aggregators import bradley_terry, exact_posterior
from pwcore.experiments.quiet import quiet_peers
from pwcore.experiments.runner.tasks import Task, task_grid
from pwcore.experiments.runner.timing import hardware, run_python, seconds, time_model
from pwcore.experiments.speed.intel import find_intel_python, time_intel_svc
from pwcore.experiments.speed.memory import MEMORY_JOBS
from pwcore.experiments.splits import is_generated, numeric_split
from pwcore.experiments.two_layers.trials import try_model_apart
from pwcore.pairs import count_pairs, to_matrix

Tables = dict[str, pd.DataFrame]

LEARNERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "scaler and logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "ridge": RidgeClassifier(),
    "lda": LinearDiscriminantAnalysis(),
    "svm": SVC(),
    "knn": KNeighborsClassifier(10),
    "tree": DecisionTreeClassifier(random_state=0),
}
#: pwcore's settings, by their ``aggregator`` and ``strategy`` in the table.
VARIANTS: dict[tuple[str, str], dict[str, Any]] = {
    ("auto", "full"): {},
    ("auto, cv=None", "full"): {"cv": None},
    ("adaptive", "full"): {"aggregator": "adaptive"},
    ("adaptive", "qweighted"): {"aggregator": "adaptive", "strategy": "qweighted"},
}
DEFAULT = list(VARIANTS)[:1]
WITH_AND_WITHOUT_CV = list(VARIANTS)[:2]
#: Each comparison's data set, learner and variants.
RACES = [
    ("letter", "logistic", list(VARIANTS)),
    ("letter", "scaler and logistic", DEFAULT),
    ("letter", "ridge", DEFAULT),
    ("letter", "lda", DEFAULT),
    ("letter", "svm", list(VARIANTS)),
    ("letter", "knn", DEFAULT),
    ("letter", "tree", DEFAULT),
    ("glass", "logistic", DEFAULT),
    ("glass", "svm", WITH_AND_WITHOUT_CV),
    ("90x9000x2000", "logistic", WITH_AND_WITHOUT_CV),
    ("100x4000x2000", "svm", DEFAULT),
    ("250x5000x1000", "svm", DEFAULT),
    ("banking77", "logistic", DEFAULT),
    ("enron", "logistic", DEFAULT),
    ("medical", "logistic", DEFAULT),
    ("enron", "svm", DEFAULT),
]
#: With two BLAS threads, the race on these very wide rows takes over five minutes.
ON_ONE_THREAD = ("banking77",)
#: choix couples one row at a time, so a sample of rows is enough to time it.
N_COUPLED_ROWS = 500


def peers(learner: str, has_label_sets: bool) -> dict[str, Any]:
    """Return what a user would run in place of pwcore.

    Parameters
    ----------
    learner : str
        A key of `LEARNERS`.
    has_label_sets : bool

    Returns
    -------
    dict
        Unfitted models by name.
    """
    estimator = LEARNERS[learner]
    if has_label_sets:
        return {"OneVsRestClassifier": OneVsRestClassifier(estimator)}
    if learner == "logistic":
        return {"OneVsOneClassifier": OneVsOneClassifier(estimator), "multinomial": estimator}
    if learner != "svm":
        return {"OneVsOneClassifier": OneVsOneClassifier(estimator), "learner alone": estimator}
    models = {"SVC": SVC(), "CalibratedClassifierCV": CalibratedClassifierCV(SVC(), ensemble=False)}
    if "probability" in SVC().get_params():
        models["SVC(probability=True)"] = SVC(probability=True, random_state=0)
    return models


def race(
    dataset: str, learner: str, variants: Sequence[tuple[str, str]], intel_python: str | None = None
) -> Tables:
    """Time variants of pwcore and every peer on one set, and set each beside each.

    Parameters
    ----------
    dataset : str
        As for `numeric_split`.
    learner : str
        A key of `LEARNERS`.
    variants : sequence
        Keys of `VARIANTS`.
    intel_python : str, optional
        An interpreter that has scikit-learn-intelex, whose ``SVC`` then joins the peers.

    Returns
    -------
    dict
        Rows of the table ``speed``.
    """
    split = numeric_split(dataset)
    has_label_sets = np.ndim(split.y) == 2
    task = CalibratedLabelRanker if has_label_sets else PairwiseClassifier
    with threadpool_limits(1 if dataset in ON_ONE_THREAD else None), quiet_peers():
        ours = {
            key: time_model(task(LEARNERS[learner], **VARIANTS[key]), split) for key in variants
        }
        theirs = {name: time_model(m, split) for name, m in peers(learner, has_label_sets).items()}
    if intel_python and learner == "svm" and not has_label_sets:
        theirs["scikit-learn-intelex"] = time_intel_svc(intel_python, split)
    return {"speed": side_by_side(ours, theirs, dataset, learner)}


def side_by_side(
    ours: Mapping[tuple[str, str], pd.DataFrame],
    theirs: Mapping[str, pd.DataFrame],
    dataset: str,
    learner: str,
) -> pd.DataFrame:
    """Pair each of our times with each peer's time for the same operation.

    Parameters
    ----------
    ours : mapping
        For each aggregator and strategy, a result of `time_model`.
    theirs : mapping
        The same for each peer.
    dataset, learner : str

    Returns
    -------
    DataFrame
        Rows of the table ``speed``. The ``ratio`` is the peer's time divided by ours.
    """
    left = pd.concat(ours, names=["aggregator", "strategy"]).reset_index(["aggregator", "strategy"])
    right = pd.concat(theirs, names=["peer"]).reset_index("peer")
    right = right.rename(
        columns={"timed": "peer_operation", "seconds": "peer_seconds", "error": "peer_error"}
    )
    rows = left.merge(right, on="operation").assign(dataset=dataset, learner=learner)
    # Our fit counts as one with probabilities if it calibrates them on held-out rows.
    is_calibrating = (rows["operation"] == "fit") & ~rows["aggregator"].str.endswith("cv=None")
    rows.loc[is_calibrating, "operation"] = "fit with probabilities"
    rows = rows.assign(ratio=rows["peer_seconds"] / rows["seconds"], hardware=hardware())
    return rows[
        [
            *("dataset", "learner", "aggregator", "strategy", "operation", "seconds"),
            *("peer", "peer_seconds", "ratio", "hardware", "peer_operation", "error", "peer_error"),
        ]
    ]


def time_coupling(dataset: str, learner: str) -> Tables:
    """Time Bradley–Terry on real scores, beside choix's quickest solver.

    Parameters
    ----------
    dataset : str
    learner : str
        A key of `LEARNERS`.

    Returns
    -------
    dict
        A row of the table ``speed``.
    """
    split = numeric_split(dataset)
    scorer = PairScorer(LEARNERS[learner]).fit(split.X, split.y)
    scores = scorer.transform(split.X_test[:N_COUPLED_ROWS])
    matrices = to_matrix(scores.clip(1e-12, 1 - 1e-12))  # choix needs a finite solution
    bradley_terry(scores[0])  # compiles

    def by_choix() -> None:
        for matrix in matrices:
            choix.ilsr_pairwise_dense(matrix, max_iter=1000)

    row = pd.DataFrame({"operation": ["couple"], "timed": "couple", "error": np.nan})
    ours = {("bradley-terry", "full"): row.assign(seconds=seconds(bradley_terry, scores))}
    theirs = {"choix": row.assign(seconds=seconds(by_choix))}
    return {"speed": side_by_side(ours, theirs, dataset, learner)}


def time_growth(learner: str, n_classes: int, n_rows: int) -> Tables:
    """Time one round of pair models beside one-vs-one and one-vs-rest, predicting 2,000 rows.

    Parameters
    ----------
    learner : str
        A key of `LEARNERS`.
    n_classes, n_rows : int
        The size of the generated training data.

    Returns
    -------
    dict
        Rows of the table ``speed_growth``.
    """
    split = numeric_split(f"{n_classes}x{n_rows}x2000")
    models = {
        "pwcore": PairwiseClassifier(LEARNERS[learner], aggregator="weighted", cv=None),
        "one-vs-one": SVC() if learner == "svm" else OneVsOneClassifier(LEARNERS[learner]),
        "one-vs-rest": OneVsRestClassifier(LEARNERS[learner]),
    }
    rows = [
        {"learner": learner, "varied": "classes", "classes": n_classes, "rows": n_rows}
        | {"method": method, "fit_seconds": seconds(model.fit, split.X, split.y)}
        | {"predict_seconds": seconds(model.predict, split.X_test)}
        for method, model in models.items()
    ]
    return {"speed_growth": pd.DataFrame(rows).assign(hardware=hardware())}


def time_limits(package: ModuleType) -> Tables:
    """Time an import on top of scikit-learn's, and the exact posterior on ten labels.

    Parameters
    ----------
    package : module
        What is imported. As an argument, its code counts in the cache.

    Returns
    -------
    dict
        Rows of the table ``speed_limits``.
    """
    program = (
        "import time, sklearn.linear_model\nstart = time.perf_counter()\n"
        f"import {package.__name__}\nprint(time.perf_counter() - start)"
    )
    import_seconds = min(float(run_python(program)) for _ in range(3))
    scores = np.random.default_rng(0).random((20_000, count_pairs(10)))
    exact_posterior(scores[0], 5)  # compiles
    rate = len(scores) / seconds(exact_posterior, scores, 5)
    rows = [
        ("import", "seconds", import_seconds),
        ("exact posterior, 10 labels", "rows a second", rate),
    ]
    return {"speed_limits": pd.DataFrame(rows, columns=["job", "unit", "value"])}


def measure_memory(job: str) -> Tables:
    """Measure the peak memory of a process that fits and predicts, data included.

    Parameters
    ----------
    job : str
        A key of `MEMORY_JOBS`.

    Returns
    -------
    dict
        A row of the table ``speed_limits``.
    """
    model, generate = MEMORY_JOBS[job]
    peak = try_model_apart(model, generate()).peak_gib
    return {"speed_limits": pd.DataFrame([{"job": job, "unit": "GiB", "value": peak}])}


def tasks() -> list[Task]:
    """List the measurements of memory, and those of time, which run alone.

    Returns
    -------
    list of Task
    """
    intel = {"intel_python": find_intel_python()}
    races = [
        Task(
            race,
            {"dataset": dataset, "learner": learner, "variants": variants} | intel,
            datasets=[] if is_generated(dataset) else [dataset],
            alone=True,
        )
        for dataset, learner, variants in RACES
    ]
    sizes: dict[str, Any] = {"learner": ["logistic", "svm"], "n_classes": [3, 10, 30, 100]}
    return [
        *task_grid(measure_memory, {"job": MEMORY_JOBS}),
        *races,
        *task_grid(time_coupling, {"dataset": ["letter"]}, learner="logistic", alone=True),
        *task_grid(time_growth, sizes, n_rows=4000, alone=True),
        Task(time_limits, {"package": pwcore}, alone=True),
    ]
