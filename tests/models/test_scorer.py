import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from pwcore import PairScorer, PairwiseClassifier, PairwiseRanker
from pwcore._fitting import out_of_fold
from pwcore._fitting.sigmoids import fit_sigmoids
from pwcore.aggregators import AdaptiveVoting
from pwcore.held_out import Cells

X, Y = load_iris(return_X_y=True)


def test_fit_transform_scores_each_row_with_models_that_never_saw_it():
    cv = KFold(4, shuffle=True, random_state=0)
    scorer = PairScorer(GaussianNB(), cv=cv)
    held_out = scorer.fit_transform(X, Y)
    for train, test in cv.split(X):
        expected = PairScorer(GaussianNB()).fit(X[train], Y[train]).transform(X[test])
        np.testing.assert_allclose(held_out[test], expected)
    np.testing.assert_allclose(scorer.transform(X), PairScorer(GaussianNB()).fit(X, Y).transform(X))


def test_the_parts_give_what_the_classifier_gives():
    X, Y = (np.delete(data, 142, axis=0) for data in load_iris(return_X_y=True))  # row 101 again
    scorer = PairScorer(SVC())
    rule = AdaptiveVoting().fit(scorer.fit_transform(X, Y), Y)
    expected = PairwiseClassifier(SVC(), aggregator="adaptive").fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(rule.predict_proba(scorer.transform(X)), expected, atol=1e-6)


def test_a_row_whose_class_its_fold_never_saw_is_left_out():
    scores = PairScorer().fit_transform(X[:101], Y[:101], sample_weight=np.arange(101) > 0)
    assert np.isnan(scores).any(axis=1).tolist() == [False] * 100 + [True]


@pytest.mark.parametrize("cv", [None, ShuffleSplit(2, random_state=0)])
def test_fit_transform_needs_a_partition(cv):
    with pytest.raises(ValueError, match="partition"):
        PairScorer(cv=cv).fit_transform(X, Y)


@pytest.mark.parametrize("learner", [GaussianNB(), SVC()], ids=str)
def test_the_sample_keeps_to_its_budget_and_loses_no_ordered_cell(learner, monkeypatch):
    whole = PairScorer(learner).fit_held_out(X, Y)
    monkeypatch.setattr(out_of_fold, "SAMPLE_CELLS", 90)
    monkeypatch.setattr(out_of_fold, "MIN_SAMPLE_ROWS", 1)
    part = PairScorer(learner).fit_held_out(X, Y)
    assert 25 < len(part.rows) < 35
    np.testing.assert_allclose(part.scores, whole.scores[np.argsort(whole.rows)][part.rows])
    np.testing.assert_allclose(
        part.cells.total(part.cells.error), whole.cells.total(whole.cells.error)
    )


def test_a_learner_that_only_predicts_gets_sigmoids_too():
    class Crisp(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.model_ = GaussianNB().fit(X, y)
            return self

        def predict(self, X):
            return self.model_.predict(X)

    scores = PairScorer(Crisp()).fit(X, Y).transform(X[[50, 100]])[:, 2]
    assert 0.85 < scores[0] < 0.99
    assert 0.01 < scores[1] < 0.15


def test_sigmoids_recover_the_truth_and_pool_a_pair_with_few_rows():
    random = np.random.default_rng(0)
    slope = np.array([2.0, 3, 4])
    intercept = np.array([0.0, -1, 2])
    pair = np.repeat(range(3), 20_000)
    margin = random.normal(size=60_000)
    wins = random.random(60_000) < expit(slope[pair] * margin + intercept[pair])
    # A fourth pair has two rows, both on the wrong side, and a fifth has none.
    cells = Cells(
        5, np.r_[pair, 3, 3], np.r_[margin, 1, -1], np.r_[wins, False, True], np.ones(60_002)
    )
    fitted_slope, fitted_intercept = fit_sigmoids(cells)
    np.testing.assert_allclose(fitted_slope[:3], slope, rtol=0.05)
    np.testing.assert_allclose(fitted_intercept[:3], intercept, atol=0.1)
    assert 1 < fitted_slope[3] < fitted_slope[4] == pytest.approx(3, rel=0.05)


def test_one_sided_and_empty_pairs_vote_with_due_doubt():
    ranks = [[1, 2, np.nan], [1, 2, np.nan], [np.nan, 2, 1], [1, 1, 1]]
    scorer = PairScorer(SVC()).fit(X[:4], ranks)
    np.testing.assert_allclose(scorer.transform(X[:2]), [[3 / 4, 1 / 2, 1 / 3]] * 2)
    assert scorer.get_feature_names_out().tolist() == ["0>1", "0>2", "1>2"]


@pytest.mark.parametrize(
    "read",
    [PairScorer().fit, PairwiseRanker().fit, AdaptiveVoting().fit],
    ids=["scorer", "ranker", "rule"],
)
@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], "rankdata"),
        ([[70, 20, 20], [10, 35, 60]], "rankdata"),
        ([[1, 2, -1], [-1, 1, 2]], "unranked label with NaN"),
        ([[1, 0, 0], [2, 0, 1]], "unranked label with NaN"),
        ([[True, False, True], [False, True, False]], "CalibratedLabelRanker takes label sets"),
    ],
)
def test_tables_that_are_not_ranks_are_refused_at_every_entry(read, table, advice):
    with pytest.raises(ValueError, match=advice):
        read(np.full((2, 3), 0.5), table)


def test_the_default_path_needs_no_compiler_and_none_of_the_book():
    program = """
import sys
from sklearn.datasets import load_iris
from sklearn.svm import SVC
from pwcore import CalibratedLabelRanker, PairwiseClassifier, PairwiseRanker
X, y = load_iris(return_X_y=True)
for learner in None, SVC():
    PairwiseClassifier(learner).fit(X, y).predict_proba(X)
    PairwiseClassifier(learner, first_estimator=SVC()).fit(X, y).predict_proba(X)
    CalibratedLabelRanker(learner).fit(X, X > 3).predict_proba(X)
    PairwiseRanker(learner).fit(X, X.argsort() + 1).predict(X)
print({"numba", "matplotlib", "pooch", "skrub"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
