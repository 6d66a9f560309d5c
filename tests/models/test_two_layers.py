"""A first layer beside the pairs: any classifier as one, pruning, and the second rule."""

from itertools import combinations

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.special import expit, logit, softmax
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score, get_scorer, log_loss, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pwcore import CalibratedLabelRanker, PairwiseClassifier
from pwcore.aggregators import LearnedAggregator

FOREST = ExtraTreesClassifier(4, min_samples_leaf=3, random_state=0)
BOOSTING = {"n_estimators": 4, "max_depth": 2, "learning_rate": 0.6, "n_jobs": 1}
EXACT = LogisticRegression(solver="newton-cholesky", tol=1e-12)
SPLITTER = KFold(2)
PRUNINGS = [{}, {"strategy": "two-stage"}, {"max_rivals": 2}]

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(900, 6))
LABELS = (2 * FEATURES + RANDOM.logistic(size=(900, 6)) > np.linspace(0, 3, 6)).astype(int)
SETS = (FEATURES[:200], LABELS[:200])
NEW_X = FEATURES[200:]
NEW_Y = LABELS[200:]
pytestmark = pytest.mark.filterwarnings("error")


def label_loss(probabilities):
    return log_loss(NEW_Y.ravel(), probabilities.ravel())


@pytest.mark.parametrize(
    "first",
    [
        FOREST,
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), GaussianNB()),
        LGBMClassifier(verbose=-1, **BOOSTING),
        XGBClassifier(**BOOSTING),
    ],
    ids=lambda first: type(first).__name__,
)
def test_the_first_layer_for_classes_is_the_classifier_on_all_rows(first, clouds):
    X, y = clouds([30] * 4, 0, 1.5)
    new_X, new_y = clouds([40] * 4, 1, 1.5)
    model = PairwiseClassifier(first_estimator=first).fit(X, y)
    expected = clone(first).fit(X, y).predict_proba(new_X)
    np.testing.assert_allclose(model.first_layer(new_X), expected, atol=1e-6)
    assert model.score(new_X, new_y) > 0.8


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_first_layer_of_margins_keeps_its_classes_and_is_calibrated(n_classes, clouds):
    X, y = clouds([60] * n_classes, 0, 0.8)
    new_X, new_y = clouds([200] * n_classes, 1, 0.8)
    first_layer = PairwiseClassifier(first_estimator=RidgeClassifier()).fit(X, y).first_layer(new_X)
    predicted = RidgeClassifier().fit(X, y).predict(new_X)
    np.testing.assert_array_equal(first_layer.argmax(axis=1), predicted)
    assert first_layer.max(axis=1).mean() == pytest.approx(np.mean(predicted == new_y), abs=0.07)


def test_without_a_first_estimator_the_first_layer_is_one_vs_rest(clouds):
    X, y = clouds([20] * 4)
    assert not hasattr(PairwiseClassifier().fit(X, y), "first_layer")
    model = PairwiseClassifier(EXACT, strategy="two-stage").fit(X, y)
    expected = OneVsRestClassifier(EXACT).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.first_layer(X), expected, atol=1e-8)


def test_a_linear_svc_is_its_own_first_layer(clouds):
    X, y = clouds([20] * 4)
    learner = LinearSVC(class_weight={2: 5}, random_state=0)
    first_layer = PairwiseClassifier(learner, max_rivals=1).fit(X, y).first_layer(X)
    expected = learner.fit(X, y).decision_function(X)
    np.testing.assert_array_equal(first_layer.argsort(), expected.argsort())


def test_the_rule_learns_from_the_first_layer_on_rows_that_it_never_saw(clouds):
    X, y = clouds([20] * 3)
    held_out = PairwiseClassifier(first_estimator=FOREST, cv=SPLITTER).fit_held_out(X, y)
    expected = cross_val_predict(FOREST, X, y, cv=SPLITTER, method="predict_proba")
    assert sorted(held_out.rows) == list(range(60))
    np.testing.assert_allclose(held_out.first_layer, expected[held_out.rows], atol=1e-12)


@pytest.mark.parametrize(
    ("first", "sizes"),
    [
        (XGBClassifier(**BOOSTING), [30, 1, 30, 2]),
        (LogisticRegression(class_weight={1: 5}), [30, 1, 30, 2]),
        (GaussianNB(priors=[0.25] * 4), [30, 1, 30, 2]),
        (LogisticRegression(), [9, 1]),
    ],
    ids=["XGBoost", "class_weight", "priors", "one class left"],
)
def test_no_fold_keeps_a_class_of_one_row_from_the_first_layer(first, sizes, clouds):
    X, y = clouds(sizes, 0, 4)
    assert PairwiseClassifier(first_estimator=first).fit(X, y).score(X, y) >= 0.9


def test_a_first_layer_that_a_fold_is_too_small_for_costs_only_the_evidence(clouds):
    X, y = clouds([2] * 3, 0, 4)
    with pytest.warns(UserWarning, match="first layer fits all rows, but not the fewer"):
        model = PairwiseClassifier(first_estimator=KNeighborsClassifier()).fit(X, y)
    assert model.score(X, y) == 1


def test_both_layers_read_texts():
    names = np.array(["red", "green", "blue", "grey"] * 6)
    texts = [f"{name} item{number}" for number, name in enumerate(names)]
    learner = make_pipeline(CountVectorizer(), MultinomialNB())
    model = PairwiseClassifier(learner, first_estimator=learner, max_rivals=1, cv=2)
    assert model.fit(texts, names).predict(["so blue", "grey"]).tolist() == ["blue", "grey"]


@pytest.mark.parametrize(
    "first",
    [
        FOREST,
        KNeighborsClassifier(),
        MultiOutputClassifier(GaussianNB()),
        ClassifierChain(GaussianNB()),
        XGBClassifier(**BOOSTING),
    ],
    ids=lambda first: type(first).__name__,
)
def test_the_first_layer_for_label_sets_is_the_classifier_on_all_rows(first):
    X, Y = SETS
    model = CalibratedLabelRanker(first_estimator=first).fit(X, sparse.csr_array(Y[:, :3]))
    expected = clone(first).fit(X, Y[:, :3]).predict_proba(NEW_X)
    if isinstance(expected, list):
        expected = np.column_stack([table[:, 1] for table in expected])
    np.testing.assert_allclose(model.first_layer(NEW_X), expected, atol=1e-6)
    np.testing.assert_array_equal(model.predict_proba(NEW_X) > 0.5, model.predict(NEW_X))


@pytest.mark.parametrize("pruning", PRUNINGS, ids=str)
def test_a_forest_copes_with_labels_seen_never_once_and_always(pruning):
    X, Y = SETS
    odd = np.column_stack([np.zeros(200), np.arange(200) == 0, np.ones(200), Y[:, :2]])
    model = CalibratedLabelRanker(first_estimator=FOREST, **pruning).fit(X, odd)
    np.testing.assert_allclose(model.first_layer(NEW_X).mean(axis=0)[:3], [0, 0, 1], atol=0.02)
    np.testing.assert_array_equal(model.predict(NEW_X).mean(axis=0)[:3], [0, 0, 1])


@pytest.mark.parametrize("pruning", PRUNINGS, ids=str)
@pytest.mark.parametrize("learner", [DummyClassifier(), DecisionTreeClassifier(max_depth=1)])
def test_poor_pairs_leave_the_first_layers_classes_as_good(learner, pruning, clouds):
    X, y = clouds([40] * 6)
    new_X, new_y = clouds([150] * 6, 1)
    first = LinearDiscriminantAnalysis().fit(X, y)
    model = PairwiseClassifier(learner, first_estimator=first, random_state=0, **pruning).fit(X, y)
    assert model.score(new_X, new_y) > first.score(new_X, new_y) - 0.02
    ours, alone = (log_loss(new_y, each.predict_proba(new_X)) for each in (model, first))
    # The automatic threshold guards the error and the Brier score, not the log-loss.
    assert ours < (1.1 if "strategy" in pruning else 1.03) * alone


@pytest.mark.parametrize("pruning", PRUNINGS, ids=str)
def test_poor_pairs_leave_the_first_layers_label_sets_as_good(pruning):
    first = OneVsRestClassifier(LinearDiscriminantAnalysis())
    model = CalibratedLabelRanker(DummyClassifier(), first_estimator=first, **pruning).fit(*SETS)
    assert label_loss(model.predict_proba(NEW_X)) < 1.03 * label_loss(model.first_layer(NEW_X))


@pytest.mark.parametrize("strategy", ["full", "two-stage"])
def test_a_useless_first_layer_leaves_the_pairs_as_good(strategy, clouds):
    X, y = clouds([30] * 8)
    new = clouds([100] * 8, 1)
    model = PairwiseClassifier(first_estimator=DummyClassifier(), strategy=strategy).fit(X, y)
    assert model.score(*new) > PairwiseClassifier().fit(X, y).score(*new) - 0.02


@pytest.mark.parametrize("max_rivals", [None, 2])
@pytest.mark.parametrize("threshold", [0, 0.05, 0.3, 1])
def test_two_stage_votes_for_classes_are_those_of_a_plain_loop(threshold, max_rivals, clouds):
    X, y = clouds([15] * 5)
    model = PairwiseClassifier(
        aggregator="weighted",
        first_estimator=GaussianNB(),
        strategy="two-stage",
        threshold=threshold,
        max_rivals=max_rivals,
    ).fit(X, y)
    trained = [tuple(pair) for pair in model.pairs_]
    votes = np.zeros((len(X), 5))
    consulted = np.zeros(len(X))
    for row, (p, scores) in enumerate(zip(model.first_layer(X), model.pair_scores(X))):
        for i, j in combinations(range(5), 2):
            plays = (i, j) in trained and min(p[i], p[j]) > threshold
            score = scores[trained.index((i, j))] if plays else float(p[i] > p[j])
            votes[row, [i, j]] += score, 1 - score
            consulted[row] += plays
    np.testing.assert_allclose(model.decision_function(X), votes, atol=1e-8)
    np.testing.assert_array_equal(model.models_consulted(X), consulted)


@pytest.mark.parametrize("max_rivals", [None, 1])
@pytest.mark.parametrize("threshold", [0, 0.2, 1])
def test_two_stage_votes_for_label_sets_are_those_of_a_plain_loop(threshold, max_rivals):
    model = CalibratedLabelRanker(
        aggregator="binary",
        first_estimator=OneVsRestClassifier(GaussianNB()),
        strategy="two-stage",
        threshold=threshold,
        max_rivals=max_rivals,
    ).fit(*SETS)
    X = NEW_X[:40]
    trained = [tuple(pair) for pair in model.pairs_]
    votes = np.zeros((len(X), 7))
    consulted = np.zeros(len(X))
    for row, (p, scores) in enumerate(zip(model.first_layer(X), model.pair_scores(X))):
        for i, j in combinations(range(7), 2):
            plays = j == 6 or ((i, j) in trained and min(p[i], p[j]) > threshold)
            first_wins = scores[trained.index((i, j))] > 0.5 if plays else p[i] > p[j]
            votes[row, i if first_wins else j] += 1
            consulted[row] += plays
    np.testing.assert_allclose(model.decision_function(X), votes[:, :6] - votes[:, 6:], atol=1e-8)
    np.testing.assert_array_equal(model.models_consulted(X), consulted)


def test_the_automatic_threshold_prunes_classes_at_little_cost(clouds):
    X, y = clouds([60] * 8, 0, 1.5)
    new_X, new_y = clouds([100] * 8, 1, 1.5)
    model = PairwiseClassifier(first_estimator=LinearDiscriminantAnalysis()).fit(X, y)
    full = model.score(new_X, new_y)
    model.set_params(strategy="two-stage")
    assert model.models_consulted(new_X).mean() < 28 / 4
    assert model.score(new_X, new_y) > full - 0.01
    probabilities = model.predict_proba(new_X)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(new_X))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("learner", [EXACT, SVC(tol=1e-9), KNeighborsClassifier()], ids=str)
def test_max_rivals_trains_the_pairs_that_get_confused_and_the_same_models(learner):
    # Each class overlaps the one three places on, and is far from all others.
    y = np.arange(180) % 6
    X = 8 * np.eye(3)[y % 3] + (y // 3)[:, None] + np.random.default_rng(0).normal(size=(180, 3))
    model = PairwiseClassifier(learner, max_rivals=1).fit(X, y)
    assert model.pairs_.tolist() == [[0, 3], [1, 4], [2, 5]]
    full = PairwiseClassifier(learner).fit(X, y)
    columns = [full.pairs_.tolist().index(pair) for pair in model.pairs_.tolist()]
    np.testing.assert_allclose(model.pair_errors_, full.pair_errors_[columns], atol=0.02)
    tolerance = 0.05 if isinstance(learner, SVC) else 1e-6  # the sigmoids share a prior
    np.testing.assert_allclose(
        model.pair_scores(X), full.pair_scores(X)[:, columns], atol=tolerance
    )


def test_max_rivals_keeps_every_model_against_the_calibration_label():
    model = CalibratedLabelRanker(max_rivals=1).fit(*SETS)
    is_calibration = model.pairs_[:, 1] == 6
    assert model.pairs_[is_calibration, 0].tolist() == list(range(6))
    assert 3 <= np.sum(~is_calibration) <= 6
    full = CalibratedLabelRanker().fit(*SETS)
    assert label_loss(model.predict_proba(NEW_X)) < 1.03 * label_loss(full.predict_proba(NEW_X))


@pytest.mark.parametrize("threshold", [0, 0.2])
def test_trained_rivals_imply_the_log_odds_of_a_plain_loop(threshold):
    model = CalibratedLabelRanker(max_rivals=2, strategy="two-stage", threshold=threshold)
    # With many words and few documents, the first layer is noisy and the rivals get weight.
    X, Y = make_multilabel_classification(320, 100, n_classes=6, n_labels=3, random_state=0)
    model.fit(X[20:], Y[20:])
    X = X[:20]
    first_layer = model.first_layer(X)
    own = logit(first_layer.clip(1e-4, 1 - 1e-4))
    log_odds = logit(model.pair_scores(X).clip(1e-4, 1 - 1e-4))
    implied = [[] for _ in range(6)]
    for pair, (i, j) in enumerate(model.pairs_):
        if j < 6:
            plays = np.minimum(first_layer[:, i], first_layer[:, j]) > threshold
            implied[i].append(np.where(plays, log_odds[:, pair] + own[:, j], own[:, i]))
            implied[j].append(np.where(plays, own[:, i] - log_odds[:, pair], own[:, j]))
    expected = np.column_stack([np.mean(estimates, axis=0) for estimates in implied])
    weight = model.aggregator_.blend_["trained rivals"]
    assert weight > 0
    np.testing.assert_allclose(model.vote_terms(X)["trained rivals"], weight * expected, atol=1e-8)


def test_max_rivals_lifts_the_limit_on_classes_and_lists_no_other_pairs(clouds, monkeypatch):
    with pytest.raises(ValueError, match="10,000 with max_rivals"):
        PairwiseClassifier().fit(*clouds([2] * 1001))
    with pytest.raises(ValueError, match="10,001 labels"):
        PairwiseClassifier(max_rivals=1).fit(*clouds([2] * 10_001))
    monkeypatch.setattr("pwcore._fitting.fit.MAX_LABELS", 50)
    monkeypatch.setattr("pwcore._fitting.fit.all_pairs", None)
    X, y = clouds([6] * 60, 0, 4)
    model = PairwiseClassifier(max_rivals=1)
    held_out = model.fit_held_out(X, y)
    assert len(model.pairs_) <= 60
    assert held_out.scores.shape == (len(y), len(model.pairs_))
    assert model.score(*clouds([6] * 60, 1, 4)) > 0.9


@pytest.mark.parametrize("n_classes", [20, 44])
def test_the_linear_term_helps_at_any_number_of_classes(n_classes, clouds):
    # Each class has two clusters, which no single linear pair model can separate.
    X, cluster = clouds([14] * 2 * n_classes, 0, 6, 4)
    new_X, new_cluster = clouds([5] * 2 * n_classes, 1, 6, 4)
    model = PairwiseClassifier()
    held_out = model.fit_held_out(X, cluster % n_classes)
    without = model.with_aggregator(LearnedAggregator(("votes", "frequency", "losses")), held_out)
    errors = [1 - each.score(new_X, new_cluster % n_classes) for each in (model, without)]
    assert errors[0] < 0.8 * errors[1]


def test_the_blend_for_classes_is_its_documented_sum(clouds):
    X, y = clouds([40, 30, 20, 10])
    model = PairwiseClassifier(first_estimator=GaussianNB()).fit(X, y)
    scores = np.zeros((len(X), 4, 4))
    for (i, j), column in zip(model.pairs_, model.pair_scores(X).T):
        scores[:, i, j] = column
        scores[:, j, i] = 1 - column
    rivals = ~np.eye(4, dtype=bool)
    rule = model.aggregator_
    cautious = scores.clip(rule.smoothing_ / 2, 1 - rule.smoothing_ / 2)
    coupled = 1 / (np.sum(1 / cautious, axis=2, where=rivals) - 2)
    first_layer = model.first_layer(X)
    terms = [
        np.log(coupled),
        scores.sum(axis=2),
        np.log([41, 31, 21, 11]),
        -np.log(0.01 + np.sum(cautious**2, axis=1, where=rivals)),
        np.log(first_layer + 0.005),
        first_layer,
    ]
    rule.blend_[:] = [0.9, 0.3, 0.2, 0.4, 0.5, 0.6]  # so that every term counts
    votes = sum(weight * term for weight, term in zip(rule.blend_, terms, strict=True))
    if rule.coef_ is not None:
        votes += model.pair_scores(X) @ rule.coef_ + rule.intercept_
    expected = (1 - rule.smoothing_) * softmax(votes, axis=1) + rule.smoothing_ / 4
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-9)


def test_the_blend_for_label_sets_is_the_same_in_full_and_on_a_shortlist_of_all():
    model = CalibratedLabelRanker(KNeighborsClassifier(9)).fit(*SETS)
    assert model.aggregator_.blend_["pairs"] + model.aggregator_.blend_["votes"] > 0.1
    X = NEW_X[model.first_layer(NEW_X).min(axis=1) > 0]
    full = model.decision_function(X)
    model.set_params(strategy="two-stage", threshold=1e-9)
    np.testing.assert_allclose(model.decision_function(X), full, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(X), expit(full), atol=1e-3)


@pytest.mark.parametrize("learner", [None, SVC(), KNeighborsClassifier(3)], ids=str)
def test_label_probabilities_are_calibrated_from_any_learner(learner):
    probabilities = CalibratedLabelRanker(learner).fit(*SETS).predict_proba(NEW_X)
    check = LogisticRegression(alpha=1e-4).fit(logit(probabilities).reshape(-1, 1), NEW_Y.ravel())
    assert check.coef_.item() == pytest.approx(1, abs=0.25)
    assert probabilities.mean() == pytest.approx(NEW_Y.mean(), abs=0.03)


@pytest.mark.parametrize("n_labels", [2, 6])
@pytest.mark.parametrize(
    ("name", "measure"),
    [("average_precision", average_precision_score), ("roc_auc", roc_auc_score)],
)
def test_scikit_learns_scorers_see_scores_that_compare_across_rows(name, measure, n_labels):
    X, Y = SETS
    truth = NEW_Y[:, :n_labels]
    model = CalibratedLabelRanker().fit(X, Y[:, :n_labels])
    score = get_scorer(name)(model, NEW_X, truth)
    assert score == pytest.approx(measure(truth, model.predict_proba(NEW_X)), abs=1e-6)
    assert score > measure(truth, model.first_layer(NEW_X)) - 0.02


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"first_estimator": LinearRegression()}, "must be a classifier"),
        ({"first_estimator": OutputCodeClassifier(SVC())}, "predict_proba or decision_function"),
        ({"first_estimator": GaussianNB(), "cv": None}, "cv=None"),
        ({"max_rivals": 0}, "whole number from 1"),
        ({"max_rivals": 1.5}, "whole number from 1"),
        ({"max_rivals": 1, "cv": None}, "cv=None"),
        ({"max_rivals": 1, "aggregator": "adaptive"}, "needs all pairs"),
        ({"max_rivals": 1, "strategy": "qweighted"}, "needs all pairs"),
        ({"strategy": "two-stage", "aggregator": "wu-lin-weng"}, "adds up"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(parameters, cause, clouds):
    with pytest.raises(ValueError, match=cause):
        PairwiseClassifier(**parameters).fit(*clouds([6] * 4))


def test_a_missing_or_unsuitable_first_layer_is_named(clouds):
    X, y = clouds([6] * 4)
    with pytest.raises(ValueError, match="fitted without one"):
        PairwiseClassifier().fit(X, y).set_params(strategy="two-stage").predict(X)
    with pytest.raises(ValueError, match="OneVsRestClassifier lets any classifier take label sets"):
        CalibratedLabelRanker(first_estimator=GaussianNB()).fit(*SETS)
