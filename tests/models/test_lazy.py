"""QWeighted and two-stage voting, on arbitrary scores and against plain loops."""

import runpy
import shutil
from itertools import combinations

import numba
import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from pwcore import CalibratedLabelRanker, PairwiseClassifier
from pwcore._evaluators import compiled, shared_kernel
from pwcore.aggregators import AGGREGATORS
from pwcore.datasets import load
from pwcore.models.calibration import first_layer_pairs
from pwcore.models.lazy import qweighted_relevant, qweighted_top, two_stage_votes
from pwcore.pairs import count_pairs

ADDITIVE = ["binary", "weighted", "adaptive"]


@pytest.fixture(params=[(name, m) for name in ADDITIVE for m in (2, 3, 9)], ids=str)
def game(request):
    """A fitted rule, scores full of ties, and a `consult` that records what it is asked."""
    name, m = request.param
    random = np.random.default_rng(m)
    scores = random.choice([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1], (200, count_pairs(m)))
    ranks = random.random((200, m)).argsort() + 1
    rule = AGGREGATORS[name]().fit(scores, ranks)
    asked = np.zeros(scores.shape, int)

    def consult(rows, pairs):
        np.add.at(asked, (rows, pairs), 1)
        return scores[rows, pairs]

    return rule, scores, consult, asked


def test_qweighted_finishes_every_label_that_ties_for_the_top(game):
    rule, scores, consult, asked = game
    tournament, finished = qweighted_top(consult, rule, len(scores))
    votes = rule.votes(scores)
    assert finished[votes >= votes.max(axis=1, keepdims=True) - 1e-10].all()
    np.testing.assert_allclose(tournament.votes[finished], votes[finished], atol=1e-12)
    assert asked.max() == 1
    np.testing.assert_array_equal(tournament.consulted, asked.sum(axis=1))


def test_qweighted_finishes_exactly_the_relevant_labels(game):
    rule, scores, consult, asked = game
    votes = rule.votes(scores)
    first_layer = consult(*np.ix_(range(200), first_layer_pairs(votes.shape[1] - 1)))
    tournament, finished = qweighted_relevant(consult, rule, first_layer)
    np.testing.assert_array_equal(finished, votes >= votes[:, -1:] - 1e-10)
    assert asked.max() == 1
    np.testing.assert_array_equal(tournament.consulted, asked.sum(axis=1))


@pytest.mark.parametrize("threshold", [0, 0.3, 0.6, 1])
def test_two_stage_voting_is_full_voting_on_filled_in_scores(game, threshold):
    rule, scores, consult, asked = game
    last = len(rule.classes_) - 1
    p = scores[:, first_layer_pairs(last)]
    filled = scores.copy()
    needed = np.zeros_like(asked)
    for pair, (i, j) in enumerate(combinations(range(last + 1), 2)):
        for row in range(len(scores) if j < last else 0):
            if threshold == 0 or min(p[row, i], p[row, j]) > threshold:
                needed[row, pair] = 1
            else:
                filled[row, pair] = 0.5 if p[row, i] == p[row, j] else p[row, i] > p[row, j]
    votes = two_stage_votes(consult, rule, p, threshold)
    np.testing.assert_allclose(votes, rule.votes(filled), atol=1e-12)
    np.testing.assert_array_equal(asked, needed)


@pytest.mark.parametrize("aggregator", ADDITIVE)
@pytest.mark.parametrize("learner", [None, SVC(), KNeighborsClassifier(2), GaussianNB()], ids=str)
def test_qweighted_gives_the_class_of_full_voting(learner, aggregator):
    X, y = load_digits(n_class=7, return_X_y=True)
    X = X[:, ::7] / 16  # few, coarse features make for many ties
    model = PairwiseClassifier(learner, aggregator=aggregator).fit(X[:90], y[:90], y[:90] != 3)
    full = model.predict(X)
    assert set(model.models_consulted(X)) == {21}
    np.testing.assert_array_equal(model.set_params(strategy="qweighted").predict(X), full)
    assert model.models_consulted(X).mean() < 16


@pytest.mark.parametrize("strategy", ["full", "qweighted", "two-stage"])
def test_the_models_counted_are_the_models_called(strategy):
    calls = []

    class Counting(GaussianNB):
        def predict_proba(self, X):
            calls.append(len(X))
            return super().predict_proba(X)

    X, Y = load("overlaid-digits", "test")
    model = CalibratedLabelRanker(Counting(), strategy=strategy, threshold=0.2, cv=None).fit(X, Y)
    model.predict(X)
    assert sum(calls) == model.models_consulted(X).sum()


def test_lazy_svc_works_in_a_read_only_install_without_a_home(tmp_path, monkeypatch):
    # A file in a folder's place stops every user, where permissions do not stop root.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    add_margins = runpy.run_path(shutil.copy(compiled.__file__, tmp_path))["add_margins"]
    monkeypatch.setattr(shared_kernel, "add_margins", add_margins)
    X, y = load_digits(n_class=4, return_X_y=True)
    model = PairwiseClassifier(SVC(), aggregator="binary", cv=None).fit(X[:80], y[:80])
    full = model.predict(X)
    np.testing.assert_array_equal(model.set_params(strategy="qweighted").predict(X), full)
    assert add_margins.signatures
    assert add_margins.stats.cache_path is None


def test_qweighted_needs_under_a_fifth_of_the_models_on_letter(data_folder):
    X, y = load("letter")
    X = StandardScaler().fit_transform(X)
    fitted = PairwiseClassifier(SVC(), aggregator="binary")
    held_out = fitted.fit_held_out(X[:4000], y[:4000])
    for aggregator in ADDITIVE:
        model = fitted.with_aggregator(aggregator, held_out)
        full = model.predict(X[-1000:])
        lazy = model.set_params(strategy="qweighted").predict(X[-1000:])
        np.testing.assert_array_equal(lazy, full, err_msg=aggregator)
        assert model.models_consulted(X[-1000:]).mean() < 0.2 * 325, aggregator
