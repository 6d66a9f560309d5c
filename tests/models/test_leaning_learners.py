"""A learner that was asked to favour some classes still does so, and they are the user's."""

import pickle

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from xgboost import XGBClassifier

from pwcore import CalibratedLabelRanker, PairwiseClassifier
from pwcore.learners import C45Tree

try:
    from imblearn.ensemble import BalancedRandomForestClassifier
    from imblearn.over_sampling import SMOTE, RandomOverSampler
    from imblearn.pipeline import make_pipeline
    from imblearn.under_sampling import EditedNearestNeighbours, RandomUnderSampler
except ModuleNotFoundError:  # only uv installs it beside scikit-learn 1.10
    pytest.skip("needs imbalanced-learn", allow_module_level=True)

STUMPS = {"n_estimators": 12, "max_depth": 2, "learning_rate": 0.3, "n_jobs": 1}
NAMES = np.array(["ant", "bee", "cow"])
LEANING = {
    "SMOTE": (make_pipeline(SMOTE(), LogisticRegression()), [25, 300, 50]),
    "undersampling": (make_pipeline(RandomUnderSampler(), SVC()), [30, 300]),
    "cleaning": (make_pipeline(EditedNearestNeighbours(), LogisticRegression()), [300, 80]),
    "cleaning, rare first": (make_pipeline(EditedNearestNeighbours(), GaussianNB()), [80, 300]),
    "balanced forest": (BalancedRandomForestClassifier(7), [300, 30]),
    "scale_pos_weight": (XGBClassifier(scale_pos_weight=10, **STUMPS), [300, 30]),
    "scale_pos_weight below 1": (XGBClassifier(scale_pos_weight=0.1, **STUMPS), [30, 300]),
    "is_unbalance": (LGBMClassifier(is_unbalance=True, verbose=-1, **STUMPS), [30, 300]),
    "fit_prior": (BernoulliNB(fit_prior=False), [30, 300]),
    "fixed threshold": (
        FixedThresholdClassifier(GaussianNB(), threshold=0.1, pos_label=0),
        [30, 300],
    ),
    "tuned threshold": (TunedThresholdClassifierCV(GaussianNB(), cv=2, thresholds=15), [300, 30]),
    "a search with two measures": (
        GridSearchCV(
            LogisticRegression(),
            {"class_weight": [None, "balanced"]},
            scoring=["accuracy", "balanced_accuracy"],
            refit="balanced_accuracy",
            cv=2,
        ),
        [300, 30],
    ),
    "weights in a search": (GridSearchCV(SVC(), {"class_weight": [{0: 10}]}, cv=2), [30, 300]),
}


def seeded(learner):
    seeds = {name: 0 for name in learner.get_params() if name.endswith("random_state")}
    return clone(learner).set_params(**seeds)


@pytest.mark.parametrize("case", LEANING)
def test_the_rarest_class_keeps_the_learners_own_recall(case, clouds):
    learner, sizes = LEANING[case]
    X, y = clouds(sizes, 0, 0.6, 4)
    new_X, new_y = clouds([300] * len(sizes), 1, 0.6, 4)
    alone, paired, without_lean = (
        recall_score(new_y, model.fit(X, y).predict(new_X), average=None)[np.argmin(sizes)]
        for model in (seeded(learner), PairwiseClassifier(seeded(learner)), PairwiseClassifier())
    )
    assert paired == pytest.approx(alone, abs=0.12)
    assert paired > without_lean + 0.12


@pytest.mark.parametrize(
    "layers", [{"first_estimator": GaussianNB()}, {"strategy": "two-stage"}, {"max_rivals": 1}]
)
def test_a_first_layer_does_not_undo_the_lean(layers, clouds):
    learner = LogisticRegression(class_weight="balanced")
    X, y = clouds([25, 300, 50], 0, 0.6, 4)
    new_X, new_y = clouds([300] * 3, 1, 0.6, 4)
    alone, paired = (
        recall_score(new_y, model.fit(X, y).predict(new_X), average=None)
        for model in (learner, PairwiseClassifier(learner, **layers))
    )
    np.testing.assert_allclose(paired, alone, atol=0.15)


@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(RandomOverSampler(sampling_strategy={0: 300}), LogisticRegression()),
        GridSearchCV(LogisticRegression(), {"class_weight": [{0: 12}]}, cv=2),
    ],
    ids=["sampling_strategy", "class_weight in a grid"],
)
def test_a_lean_toward_one_of_two_rare_classes_survives(learner, clouds):
    X, y = clouds([25, 300, 50], 0, 0.6, 4)
    new_X, new_y = clouds([300] * 3, 1, 0.6, 4)
    alone, paired = (
        recall_score(new_y, model.fit(X, y).predict(new_X), average=None)
        for model in (seeded(learner), PairwiseClassifier(seeded(learner)))
    )
    np.testing.assert_allclose(paired, alone, atol=0.12)


@pytest.mark.parametrize(
    ("learner", "aggregator"),
    [
        (LogisticRegression(class_weight="balanced"), "auto"),
        (LogisticRegression(class_weight="balanced"), "binary"),
        (SVC(class_weight="balanced"), "auto"),
        (SVC(class_weight="balanced"), "binary"),
        (make_pipeline(RandomUnderSampler(random_state=0), GaussianNB()), "auto"),
    ],
)
def test_rare_labels_keep_the_recall_that_the_learner_gives_them(learner, aggregator):
    random = np.random.default_rng(0)
    X = random.normal(size=(2500, 4))
    Y = (1.5 * X[:, :3] + random.logistic(size=(2500, 3)) > [3.5, 3, 0]).astype(int)
    alone, paired = (
        recall_score(Y[500:], model.fit(X[:500], Y[:500]).predict(X[500:]), average=None)
        for model in (
            OneVsRestClassifier(learner),
            CalibratedLabelRanker(learner, aggregator=aggregator),
        )
    )
    np.testing.assert_allclose(paired, alone, atol=0.17)


@pytest.mark.parametrize("seed", [4, 6, 10])
def test_no_lean_is_seen_in_a_learner_that_has_none(seed):
    # Two clusters in a class make a linear model err more in one direction.
    X, cluster = make_blobs(1500, centers=10, cluster_std=0.8, random_state=seed)
    held_out = PairwiseClassifier(SVC(kernel="linear")).fit_held_out(X[::2], cluster[::2] % 5)
    np.testing.assert_allclose(held_out.lean, 1)


@pytest.mark.parametrize("sizes", [[150] * 3, [260, 130, 65]], ids=["equal", "unequal"])
@pytest.mark.parametrize("spreads", [[1.3, 1.15, 1], [1, 1.15, 1.3]], ids=str)
def test_a_bias_that_the_rows_cause_is_calibrated_away(sizes, spreads, clouds):
    # In many dimensions, most nearest neighbours come from the tightest class.
    def draw(seed):
        X, y = clouds(sizes, seed, 0.25, 60)
        return X * np.take(spreads, y)[:, None], y

    new_X, new_y = draw(1)
    model = PairwiseClassifier(KNeighborsClassifier(15)).fit(*draw(0))
    shares = np.array(sizes) / sum(sizes)
    probabilities = model.predict_proba(new_X)
    assert log_loss(new_y, probabilities) < -shares @ np.log(shares)
    np.testing.assert_allclose(probabilities.mean(axis=0), shares, atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_bias_toward_classes_too_small_to_vary_is_calibrated_away(seed):
    # A column that is constant in a class gives that class a huge density wherever it matches.
    random = np.random.default_rng(seed)
    y = np.tile(np.repeat([0, 1, 2], [100, 10, 6]), 8)
    X = random.random((len(y), 25)) < 0.2 + 0.15 * np.eye(25)[y]
    probabilities = PairwiseClassifier(GaussianNB()).fit(X[:116], y[:116]).predict_proba(X[116:])
    shares = np.bincount(y) / len(y)
    assert log_loss(y[116:], probabilities) < -1.1 * shares @ np.log(shares)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(RandomOverSampler(sampling_strategy={"bee": 60}), DummyClassifier()),
        GridSearchCV(LogisticRegression(tol=1e-9), {"class_weight": [{"bee": 3}]}, cv=2),
    ],
    ids=["sampling_strategy", "class_weight in a grid"],
)
def test_a_parameter_keyed_by_class_reaches_that_class_in_each_pair(learner, step):
    X = np.zeros((60, 1))
    y = NAMES.repeat(20)[::step]
    scores = PairwiseClassifier(learner, cv=None).fit(X, y).pair_scores(X[:1])
    np.testing.assert_allclose(scores, [[1 / 4, 1 / 2, 3 / 4]], atol=1e-4)


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (make_pipeline(SMOTE(sampling_strategy={0: 60}), SVC()), "smote__sampling_strategy"),
        (GridSearchCV(SVC(), {"class_weight": [{1: 3}]}), "class_weight"),
    ],
)
def test_a_key_that_is_no_class_is_refused_by_the_parameters_name(learner, name):
    with pytest.raises(ValueError, match=f"{name} names"):
        PairwiseClassifier(learner).fit(np.eye(30), NAMES.repeat(10))


@pytest.mark.parametrize("commonest", range(3))
def test_under_balanced_weights_a_tie_still_goes_to_the_more_frequent_class(commonest):
    y = NAMES.repeat(np.roll([24, 6, 12], commonest))
    X = np.zeros((len(y), 1))
    model = PairwiseClassifier(LogisticRegression(class_weight="balanced"), aggregator="weighted")
    np.testing.assert_allclose(model.fit(X, y).pair_scores(X[:1]), 0.5)
    assert model.predict(X[:1]) == NAMES[commonest]


@pytest.mark.parametrize("learner", [SVC(class_weight={1: 3}), GaussianNB(priors=[0.2, 0.3, 0.5])])
def test_a_model_with_a_parameter_keyed_by_class_can_be_pickled(learner, clouds):
    X, y = clouds([15] * 3)
    model = PairwiseClassifier(learner).fit(X, y)
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_parameter_keyed_by_column_is_not_taken_for_one_keyed_by_class(clouds):
    X, y = clouds([20] * 3)
    X[:, 1] = np.arange(60) % 5
    model = PairwiseClassifier(C45Tree(nominal={1: 5})).fit(X, y)
    assert [tree.nominal for tree in model.estimators_] == [{1: 5}] * 3
