"""Pairs that are trained together, against scikit-learn's own fit of each pair."""

import warnings
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC

from pwcore import CalibratedLabelRanker, PairScorer, PairwiseClassifier
from pwcore._fitting import joint_trainer, linear_trainer
from pwcore._fitting.learner import Learner
from pwcore.inputs import as_dense

RANDOM = np.random.default_rng(0)
Y = RANDOM.choice(4, 90, p=[0.4, 0.3, 0.2, 0.1])
WIDE = RANDOM.normal(size=(90, 60)) + 0.6 * RANDOM.normal(size=(4, 60))[Y]
NARROW = WIDE[:, :5]
TABLES = {
    "narrow": NARROW,
    "wide": WIDE,
    "sparse": sparse.csr_array(np.where(WIDE > 1.7, WIDE, 0)),
    "narrow and sparse": sparse.csr_array(np.maximum(NARROW, 0)),
    "unscaled": NARROW * [1e-3, 1, 30, 1e3, 1] + [0, 500, 0, 2e3, 0],
    "wide and unscaled": WIDE * np.geomspace(0.01, 30, 60) + 10,
}
WEIGHT = RANDOM.choice([0, 0.2, 1, 7], 90)
LABEL_SETS = (NARROW[:, :3] + RANDOM.normal(size=(90, 3)) > 0.4).astype(int)
RANKS = np.where(RANDOM.random((90, 3)) < 0.2, np.nan, 2 + np.sign(NARROW[:, :3].round()))
EXACT = [
    LogisticRegression(alpha=1.4, solver="newton-cholesky", tol=1e-12),
    RidgeClassifier(alpha=2, solver="cholesky", tol=1e-12),
]
learners = pytest.mark.parametrize("learner", EXACT, ids=["logistic", "ridge"])
pytestmark = pytest.mark.filterwarnings(
    "error", "ignore:lbfgs failed to converge after 2 iteration"
)


@pytest.fixture
def separate_fits(monkeypatch):
    """The labels of each model that goes through the learner's own `fit`."""
    fits = []
    fit = Learner.fit

    def record(self, X, codes, labels, *args, **changes):
        fits.append(labels)
        return fit(self, X, codes, labels, *args, **changes)

    monkeypatch.setattr(Learner, "fit", record)
    return fits


def as_ranks(classes):
    return 2 - np.eye(classes.max() + 1)[classes]


def margins_by_hand(learner, X, ranks, weight=None):
    X = as_dense(X)
    margins = []
    for first, second in combinations(ranks.T, 2):
        rows = (first < second) | (first > second)
        arguments = {} if weight is None else {"sample_weight": weight[rows]}
        model = clone(learner).fit(X[rows], (first < second)[rows], **arguments)
        margins.append(model.decision_function(X))
    return np.column_stack(margins)


def assert_same_margins(model, X, expected):
    margins = X @ as_dense(model.coef_).T + model.intercept_
    np.testing.assert_allclose(margins, expected, atol=1e-5)
    np.testing.assert_allclose(model.pair_scores(X), expit(expected), atol=1e-6)


@learners
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["even", "weighted"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_classes(learner, table, weight, fit_intercept, separate_fits):
    X = TABLES[table]
    learner = clone(learner).set_params(fit_intercept=fit_intercept)
    model = PairwiseClassifier(learner, cv=None).fit(X, Y, weight)
    assert not separate_fits
    assert_same_margins(model, X, margins_by_hand(learner, X, as_ranks(Y), weight))


@pytest.mark.parametrize("table", ["narrow", "wide", "sparse", "narrow and sparse"])
@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["even", "weighted"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_linear_svc(table, weight, fit_intercept, separate_fits):
    X = TABLES[table]
    learner = LinearSVC(C=0.3, fit_intercept=fit_intercept, dual=False, tol=1e-12)
    model = PairwiseClassifier(learner, cv=None).fit(X, Y, weight)
    assert not separate_fits
    assert_same_margins(model, X, margins_by_hand(learner, X, as_ranks(Y), weight))


@learners
@pytest.mark.parametrize("table", ["narrow", "sparse"])
@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["even", "weighted"])
def test_class_weights_are_weights_of_the_classes_rows(learner, table, weight, separate_fits):
    X = TABLES[table]
    by_class = clone(learner).set_params(class_weight={1: 0.3, 3: 6})
    model = PairwiseClassifier(by_class, cv=None).fit(X, Y, weight)
    assert not separate_fits
    by_row = np.array([1, 0.3, 1, 6])[Y] * (1 if weight is None else weight)
    assert_same_margins(model, X, margins_by_hand(learner, X, as_ranks(Y), by_row))


@learners
@pytest.mark.parametrize("table", ["narrow", "wide", "sparse"])
@pytest.mark.parametrize(
    ("class_weight", "weight"),
    [(None, None), (None, WEIGHT), ("balanced", None)],
    ids=["even", "weighted", "balanced"],
)
def test_every_kind_of_target(learner, table, class_weight, weight, separate_fits):
    X = TABLES[table]
    learner = clone(learner).set_params(class_weight=class_weight)
    tiers = np.column_stack([3 - 2 * LABEL_SETS, np.full(90, 2)])
    for scores, ranks in [
        (PairScorer(learner, cv=None).fit(X, Y, weight).transform(X), as_ranks(Y)),
        (PairScorer(learner, cv=None).fit(X, RANKS, weight).transform(X), RANKS),
        (CalibratedLabelRanker(learner, cv=None).fit(X, LABEL_SETS, weight).pair_scores(X), tiers),
    ]:
        expected = expit(margins_by_hand(learner, X, ranks, weight))
        np.testing.assert_allclose(scores, expected, atol=1e-6)
    assert not separate_fits


@pytest.mark.parametrize("table", TABLES)
def test_the_default_tolerance_gets_closer_than_the_learners_solver(table, separate_fits):
    X = TABLES[table]
    splits = [(np.arange(45), np.arange(45, 90)), (np.arange(45, 90), np.arange(45))]
    scorer = PairScorer(LogisticRegression(alpha=1.4), cv=splits)
    held_out = scorer.fit_transform(X, Y)
    assert not separate_fits
    expected = expit(margins_by_hand(EXACT[0], X, as_ranks(Y)))
    theirs = expit(margins_by_hand(LogisticRegression(alpha=1.4, max_iter=1000), X, as_ranks(Y)))
    assert np.abs(scorer.transform(X) - expected).max() < np.abs(theirs - expected).max()
    expected = expit(margins_by_hand(EXACT[0], X, as_ranks(Y), 1.0 * (np.arange(90) < 45)))
    assert np.abs(held_out[45:] - expected[45:]).mean() < 0.02


@pytest.mark.parametrize("solver", joint_trainer.LOGISTIC_SOLVERS)
def test_every_listed_solver_has_the_same_optimum(solver, separate_fits):
    learner = LogisticRegression(alpha=3, solver=solver, tol=1e-12, max_iter=10_000)
    model = PairwiseClassifier(learner, cv=None).fit(NARROW, Y)
    assert not separate_fits
    with warnings.catch_warnings(action="ignore"):  # some solvers stop short of such a tolerance
        expected = margins_by_hand(learner, NARROW, as_ranks(Y))
    assert_same_margins(model, NARROW, expected)


def test_c_is_the_inverse_of_alpha_and_both_at_once_are_refused(separate_fits):
    model = PairwiseClassifier(LogisticRegression(C=1 / 1.4, tol=1e-12), cv=None).fit(NARROW, Y)
    assert not separate_fits
    assert_same_margins(model, NARROW, margins_by_hand(EXACT[0], NARROW, as_ranks(Y)))
    with pytest.raises(ValueError, match="not both"):
        PairwiseClassifier(LogisticRegression(C=2, alpha=2)).fit(NARROW, Y)


def test_a_fold_that_starts_from_all_rows_models_forgets_its_test_rows():
    noise = 50 * np.random.default_rng(1).normal(size=(90, 200))
    model = PairwiseClassifier(LogisticRegression(alpha=0.01)).fit(noise, Y)
    assert np.all(model.pair_scores(noise)[Y == 0, :3] > 0.99)
    assert model.pair_errors_.mean() > 0.3


@learners
def test_several_runs_and_sparse_weights_give_the_same_models(learner, monkeypatch):
    monkeypatch.setattr(joint_trainer, "MAX_RUN_CELLS", 100)
    monkeypatch.setattr(linear_trainer, "MAX_DENSE_WEIGHTS", 0)
    X = TABLES["sparse"]
    model = PairwiseClassifier(learner, cv=None, n_jobs=2).fit(X, Y)
    assert sparse.issparse(model.coef_)
    assert_same_margins(model, X, margins_by_hand(learner, X, as_ranks(Y)))


@pytest.mark.parametrize(
    "X",
    [
        NARROW,
        TABLES["unscaled"],
        np.column_stack([NARROW, NARROW[:, 0] - NARROW[:, 1]]),
        np.column_stack([NARROW, np.ones(90), (Y == 0) * NARROW[:, 0] ** 2]),
    ],
    ids=["narrow", "unscaled", "collinear", "constant in some pairs"],
)
def test_discriminant_analysis(X, separate_fits):
    learner = LinearDiscriminantAnalysis()
    model = PairwiseClassifier(learner, cv=None).fit(X, Y)
    assert not separate_fits
    assert_same_margins(model, X, margins_by_hand(learner, X, as_ranks(Y)))


@pytest.mark.parametrize(
    ("learner", "X", "weight"),
    [
        (LogisticRegression(l1_ratio=0.5, tol=1e-12), NARROW, None),
        (LogisticRegression(alpha=0), NARROW[:, 3:], None),
        (LogisticRegression(solver="saga", l1_ratio=1, random_state=0), NARROW, None),
        (LogisticRegression(max_iter=2), NARROW, None),
        (LogisticRegression(tol=0.1), NARROW, None),
        (LogisticRegression(class_weight="balanced", tol=1e-12), NARROW, WEIGHT + 1),
        (RidgeClassifier(alpha=0), NARROW, None),
        (LinearSVC(intercept_scaling=9, tol=1e-12), NARROW, None),
        (LinearSVC(class_weight="balanced", tol=1e-12), NARROW, None),
        (LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5), NARROW, None),
        (LinearDiscriminantAnalysis(), WIDE, None),
    ],
)
def test_other_settings_go_through_the_learner(learner, X, weight, separate_fits):
    model = PairwiseClassifier(learner, cv=None).fit(X, Y, weight)
    assert len(separate_fits) == 6
    assert_same_margins(model, X, margins_by_hand(learner, X, as_ranks(Y), weight))


def test_a_run_that_does_not_converge_goes_through_the_learner(separate_fits, monkeypatch):
    monkeypatch.setattr("pwcore._fitting.newton.MAX_STEPS", 1)
    model = PairwiseClassifier(EXACT[0], cv=None).fit(NARROW, Y)
    assert len(separate_fits) == 6
    assert_same_margins(model, NARROW, margins_by_hand(EXACT[0], NARROW, as_ranks(Y)))


@pytest.mark.parametrize(
    ("steps", "table"),
    [
        ([StandardScaler(), EXACT[0]], "unscaled"),
        ([StandardScaler(with_std=False), EXACT[1]], "narrow"),
        ([MinMaxScaler((-1, 2)), LinearSVC(dual=False, tol=1e-12)], "unscaled"),
        ([RobustScaler(), MinMaxScaler(), EXACT[0]], "unscaled"),
        ([RobustScaler(with_centering=False), LinearDiscriminantAnalysis()], "unscaled"),
        ([MaxAbsScaler(), EXACT[0]], "sparse"),
        ([StandardScaler(with_mean=False), EXACT[0]], "sparse"),
    ],
)
def test_scalers_fold_into_the_weights(steps, table):
    X = TABLES[table]
    learner = make_pipeline(*steps)
    model = PairwiseClassifier(learner, cv=None).fit(X, Y)
    assert model.engine_ == "linear"
    assert_same_margins(model, X, margins_by_hand(learner, X, as_ranks(Y)))


def test_a_scaler_that_clips_is_not_linear():
    learner = make_pipeline(MinMaxScaler(clip=True), LogisticRegression())
    assert PairScorer(learner).fit(NARROW, Y).engine_ == "generic"
