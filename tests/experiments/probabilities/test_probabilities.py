"""The measures of probabilities, and the stored comparison with scikit-learn's alternatives."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn.svm import SVC

from pwcore import PairwiseClassifier
from pwcore.experiments import read_table
from pwcore.experiments.probabilities import ablation, measure, study
from pwcore.experiments.probabilities.peers import preprocessor
from pwcore.experiments.splits import benchmark_fold, numeric_split

TRUTH = np.array([0, 1, 0])
PROBABILITIES = np.array([[1, 0, 0], [0.55, 0.25, 0.2], [0.5, 0.3, 0.2]])


@pytest.fixture(scope="module")
def stored():
    return read_table("probabilities")


def test_the_measures_by_hand():
    brier = (0 + (0.55**2 + 0.75**2 + 0.2**2) + (0.5**2 + 0.3**2 + 0.2**2)) / 3
    expected = {"error": 1 / 3, "log_loss": np.log(1 * 4 * 2) / 3, "brier": brier}
    assert measure(TRUTH, PROBABILITIES) == pytest.approx(expected)
    of_classes = measure(TRUTH, np.array([0, 2, 1]))
    assert of_classes["error"] == pytest.approx(2 / 3)
    assert np.isnan(of_classes["log_loss"])


def test_reliability_totals_each_tenth_and_puts_certainty_in_the_last():
    expected = [[5, 2, 1.05, 1], [9, 1, 1, 1]]
    assert study.reliability(TRUTH, PROBABILITIES).to_numpy() == pytest.approx(np.array(expected))


def test_the_learned_rows_are_what_a_user_gets_by_default():
    split = benchmark_fold("wine", 0).through(preprocessor())
    expected = PairwiseClassifier(SVC()).fit(split.X, split.y).predict_proba(split.X_test)
    answers = study.answer_fold("wine", "untuned-svc", 0)[1]
    np.testing.assert_allclose(answers["learned"], expected, atol=1e-6)


def test_without_a_sigmoid_a_score_is_the_logistic_function_of_the_margin():
    split = numeric_split("wine")
    svm = SVC(gamma=0.1, tol=1e-8, decision_function_shape="ovo")
    scores = ablation.score_without_sigmoids(svm, split)[1]
    margins = svm.fit(split.X, split.y).decision_function(split.X_test)
    np.testing.assert_allclose(scores, expit(margins), atol=1e-5)


def test_every_method_has_every_fold_once(stored):
    for table in (stored, read_table("ablation").query("dataset != 'letter'")):
        assert set(table.groupby(["learner", "method"]).size()) == {170}
        assert not table.duplicated(["dataset", "learner", "method", "fold"]).any()


@pytest.mark.parametrize("learner", ["svc", "untuned-svc"])
def test_the_default_has_a_far_lower_log_loss_than_calibration(stored, learner):
    loss = stored[stored["learner"] == learner].groupby("method")["log_loss"].mean()
    assert loss["learned"] <= 0.75 * loss["calibrated"]


@pytest.mark.parametrize("learner", ["untuned-svc", "logistic", "boosting", "tree", "recommended"])
def test_a_stored_fold_is_what_the_code_gives(data_folder, stored, learner):
    if learner == "boosting" and not sklearn.__version__.startswith("1.10."):
        pytest.skip("gradient boosting gives other results outside scikit-learn 1.10")
    truth, answers = study.answer_fold("cars", learner, 6)
    fresh = pd.DataFrame({name: measure(truth, answer) for name, answer in answers.items()}).T
    kept = stored.query("dataset == 'cars' and learner == @learner and fold == 6")
    kept = kept.set_index("method").rename_axis(None)[fresh.columns]
    pd.testing.assert_frame_equal(fresh, kept, atol=5e-3)


def test_both_stored_tables_are_what_the_code_gives(data_folder):
    for name, fresh in study.evaluate("cars", "svc").items():
        kept = read_table(name).query("dataset == 'cars' and learner == 'svc'")
        kept = kept.reset_index(drop=True)
        pd.testing.assert_frame_equal(fresh, kept, check_dtype=False, atol=5e-3)


def test_the_stored_ablation_is_what_the_code_gives(data_folder, monkeypatch):
    monkeypatch.setattr(ablation, "N_FOLDS", 1)
    fresh = ablation.ablate_recipe("cars")["ablation"]
    kept = read_table("ablation").query("dataset == 'cars' and fold == 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(fresh, kept, atol=5e-3)
