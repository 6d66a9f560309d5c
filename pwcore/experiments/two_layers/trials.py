"""Fit one model on one split, and keep its answers and what they cost."""

from __future__ import annotations  # so that a peer's cached trial does not depend on HeldOut

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from time import process_time
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy
from sklearn.base import clone
from sklearn.metrics import brier_score_loss, log_loss
from threadpoolctl import threadpool_limits

from pwcore import metrics
from pwcore.experiments.quiet import quiet_peers
from pwcore.experiments.runner.timing import peak_memory
from pwcore.experiments.splits import Split
from pwcore.held_out import HeldOut
from pwcore.pairs import FloatArray, IntArray

#: One-vs-rest gives exactly 0 to a label that it never saw, which would cost an infinite loss.
LEAST_LABEL_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Trial:
    """What one fitted model leaves behind. What a model does not have is None.

    Parameters
    ----------
    probabilities : ndarray of shape (test rows, labels)
    fit_seconds, predict_seconds : float
        CPU time.
    first_layer : ndarray of shape (test rows, labels), optional
        The probabilities of the first layer alone.
    pairs : ndarray of shape (trained pairs, 2), optional
    pair_errors : ndarray of shape (trained pairs,), optional
    held_out : HeldOut, optional
        The evidence of the out-of-fold pass.
    scores : ndarray of shape (test rows, pairs), optional
    full_voting : ndarray of shape (test rows, labels), optional
        For two-stage voting, the probabilities that consulting every model gives.
    threshold, models : float, optional
        For two-stage voting, its t and the mean number of models that it consults.
    peak_gib : float, optional
        The peak memory of the whole process.
    """

    probabilities: FloatArray
    fit_seconds: float
    predict_seconds: float
    first_layer: FloatArray | None = None
    pairs: IntArray | None = None
    pair_errors: FloatArray | None = None
    held_out: HeldOut | None = None
    scores: FloatArray | None = None
    full_voting: FloatArray | None = None
    threshold: float | None = None
    models: float | None = None
    peak_gib: float | None = None


def try_model(model: Any, split: Split, keep_evidence: bool = False) -> Trial:
    """Fit a clone of a model, and let it answer the test rows.

    Parameters
    ----------
    model : classifier
        One of pwcore's or a peer, with ``predict_proba``.
    split : Split
    keep_evidence : bool, default=False
        Also keep what another rule would need: the held-out evidence and the test rows' scores.

    Returns
    -------
    Trial
    """
    model = clone(model)
    start = process_time()
    with quiet_peers():
        fitted = (model.fit_held_out if keep_evidence else model.fit)(split.X, split.y)
    fit_end = process_time()
    probabilities = model.predict_proba(split.X_test)
    trial = Trial(probabilities, fit_end - start, process_time() - fit_end)
    if keep_evidence:
        trial = replace(trial, held_out=fitted, scores=model.pair_scores(split.X_test))
    if hasattr(model, "first_layer"):
        trial = replace(trial, first_layer=model.first_layer(split.X_test))
    if hasattr(model, "pairs_"):
        trial = replace(trial, pairs=model.pairs_, pair_errors=model.pair_errors_)
    if getattr(model, "strategy", None) == "two-stage":
        models = model.models_consulted(split.X_test).mean()
        trial = replace(trial, threshold=model.threshold_, models=models)
        model.set_params(strategy="full")
        trial = replace(trial, full_voting=model.predict_proba(split.X_test))
    return trial


def try_model_apart(model: Any, split: Split) -> Trial:
    """Run `try_model` in a process of its own, to learn its peak memory as well.

    Parameters
    ----------
    model : classifier
    split : Split

    Returns
    -------
    Trial
    """
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "trial.joblib")
        joblib.dump((_try_and_store, model, split), path)
        peak = peak_memory(f"import joblib; f, *job = joblib.load({path!r}); f(*job, {path!r})")
        return replace(joblib.load(path), peak_gib=peak)


def _try_and_store(model: Any, split: Split, path: str) -> None:
    """Write a trial to a file. Idle threads would count as CPU time, so there is only one."""
    with threadpool_limits(1):
        joblib.dump(try_model(model, split), path)


def measure(truth: IntArray, answer: NDArray[Any]) -> dict[str, float]:
    """Judge an answer for classes.

    Parameters
    ----------
    truth : ndarray of shape (rows,)
        The classes, numbered from 0.
    answer : ndarray of shape (rows, classes) or (rows,)
        Probabilities or, from a method that has none, classes.

    Returns
    -------
    dict
        The ``error`` and, for probabilities, the ``log_loss`` and the ``brier`` score (0 to 2).
    """
    if answer.ndim == 1:
        return {"error": np.mean(answer != truth), "log_loss": np.nan, "brier": np.nan}
    labels = np.arange(answer.shape[1])
    return {
        "error": np.mean(answer.argmax(axis=1) != truth),
        "log_loss": log_loss(truth, answer, labels=labels),
        "brier": brier_score_loss(truth, answer, labels=labels, scale_by_half=False),
    }


def measure_label_probabilities(Y: Any, probabilities: FloatArray) -> dict[str, float]:
    """Judge the probabilities of label sets.

    Parameters
    ----------
    Y : ndarray of shape (rows, labels)
        1 for a relevant label, and otherwise 0.
    probabilities : ndarray of shape (rows, labels)

    Returns
    -------
    dict
        The ``error`` (Hamming loss) and ``log_loss`` per row and label, the ``average_precision``
        and the ``ranking_loss``.
    """
    clipped = probabilities.clip(LEAST_LABEL_PROBABILITY, 1 - LEAST_LABEL_PROBABILITY)
    return {
        "error": metrics.hamming_loss(Y, probabilities > 0.5),
        "log_loss": -np.mean(xlogy(Y, clipped) + xlogy(1 - Y, 1 - clipped)),
        "average_precision": metrics.average_precision(Y, probabilities),
        "ranking_loss": metrics.ranking_loss(Y, probabilities),
    }


def class_numbers(split: Split) -> IntArray:
    """Return each test row's class as a column of the probabilities.

    Parameters
    ----------
    split : Split
        Every class of its test rows also has training rows.

    Returns
    -------
    ndarray of shape (test rows,)
    """
    return np.searchsorted(np.unique(split.y), split.y_test)
