"""The benchmark of Madjarov et al. (2010, §4), on their four sets and on three more.

The *reading* "paper" is `readings`, and "pwcore" is what the estimator does. Every figure is
measured on the test rows of a standard split, and every choice is made without them.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

from pwcore import CalibratedLabelRanker
from pwcore.experiments.measures import labelled, measure_rows, summarise
from pwcore.experiments.multilabel import readings
from pwcore.experiments.multilabel.data import PRINTED_THRESHOLDS, Split
from pwcore.experiments.multilabel.models import fitted

#: "auto" is the estimator's default, the learned blend.
RULES = ("binary", "weighted", "adaptive", "auto")


class Method(NamedTuple):
    """A way to predict. `choice` says where two-stage voting's threshold comes from."""

    reading: str
    rule: str
    strategy: str
    choice: str | None = None
    threshold: float | None = None

    @property
    def baseline(self) -> Method:
        """Full voting with the same rule or, for full voting itself, with binary votes."""
        return Method(self.reading, "binary" if self.strategy == "full" else self.rule, "full")


def measure(method: Method, model: CalibratedLabelRanker, split: Split) -> pd.DataFrame:
    """Measure a method on each test row.

    Parameters
    ----------
    method : Method
    model : CalibratedLabelRanker
        Fitted with the method's rule.
    split : Split

    Returns
    -------
    rows : DataFrame
        The five measures, and the number of `models` consulted.
    """
    _, Y, X_test, Y_test = split
    if method.strategy == "constant":
        # Labels in the order of their frequency, with none predicted.
        decision = np.broadcast_to(Y.mean(axis=0) - 1, Y_test.shape)
        return measure_rows(Y_test, decision).assign(models=0)
    if method.strategy == "binary-relevance":
        return measure_rows(Y_test, model.first_layer(X_test) - 0.5).assign(models=Y.shape[1])
    if method.reading == "paper":
        scores = model.pair_scores(X_test)
        votes, consulted = readings.vote(scores, method.strategy, method.threshold)
        rows = measure_rows(Y_test, readings.decide_by_index(votes))
        return rows.assign(models=consulted.sum(axis=1))
    model = copy(model).set_params(strategy=method.strategy, threshold=method.threshold or 0)
    rows = measure_rows(Y_test, model.decision_function(X_test))
    return rows.assign(models=model.models_consulted(X_test))


def _methods(rule: str, model: CalibratedLabelRanker, dataset: str, setup: str) -> Iterator[Method]:
    """List what is measured under a rule. Binary votes are the paper's, and get the most."""
    yield Method("pwcore", rule, "full")
    if rule in ("binary", "auto"):
        yield Method("pwcore", rule, "two-stage", "auto", model.threshold_)
    if rule != "binary":
        return
    for strategy in ("qweighted", "binary-relevance", "constant"):
        yield Method("pwcore", rule, strategy)
    if setup == "paper":
        printed = PRINTED_THRESHOLDS[dataset]
        yield Method("pwcore", rule, "two-stage", "printed", printed)
        for strategy in ("full", "qweighted", "binary-relevance"):
            yield Method("paper", rule, strategy)
        yield Method("paper", rule, "two-stage", "printed", printed)


def compare(dataset: str, setup: str) -> dict[str, pd.DataFrame]:
    """Measure the strategies and the rules on the same pair models, with intervals.

    Parameters
    ----------
    dataset : str
    setup : {"paper", "scaled"}
        "paper" is for the four sets that have a printed threshold.

    Returns
    -------
    tables : dict
        "multilabel", with a row for each method and measure.
    """
    binary, held_out, split = fitted(dataset, setup)
    per_row = {}
    for rule in RULES:
        model = binary if rule == "binary" else binary.with_aggregator(rule, held_out)
        for method in _methods(rule, model, dataset, setup):
            per_row[method] = measure(method, model, split)
    parts = [
        labelled(summarise(rows, per_row[method.baseline]), **method._asdict())
        for method, rows in per_row.items()
    ]
    table = pd.concat(parts, ignore_index=True).astype({"threshold": float})
    return {"multilabel": labelled(table, dataset=dataset, setup=setup)}


def sweep(dataset: str, setup: str, thresholds: Sequence[float]) -> dict[str, pd.DataFrame]:
    """Measure two-stage voting with binary votes at each t, for Madjarov et al.'s Figure 2.

    Parameters
    ----------
    dataset : str
    setup : {"paper", "scaled"}
    thresholds : sequence of float

    Returns
    -------
    tables : dict
        "multilabel_sweep", with a row for each reading and threshold.
    """
    model, _, split = fitted(dataset, setup)
    rows = []
    for reading in ("paper", "pwcore") if setup == "paper" else ("pwcore",):
        for threshold in thresholds:
            method = Method(reading, "binary", "two-stage", threshold=threshold)
            means = measure(method, model, split).mean()
            rows.append({"reading": reading, "threshold": threshold, **means})
    return {"multilabel_sweep": labelled(pd.DataFrame(rows).round(5), dataset=dataset, setup=setup)}
