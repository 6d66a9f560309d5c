"""The speed study's machinery. No test here depends on how long anything takes."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from pwcore.experiments import read_table
from pwcore.experiments.runner import timing
from pwcore.experiments.speed import intel, memory, study
from pwcore.experiments.splits import numeric_split

KEYS = ["aggregator", "strategy", "operation", "peer", "peer_operation"]


@pytest.fixture
def fake_clock(monkeypatch):
    """Make each call once, and let it take a second for each row that it is given."""

    def seconds(function, X, *others):
        function(X, *others)
        return len(X)

    monkeypatch.setattr(timing, "seconds", seconds)


@pytest.mark.usefixtures("fake_clock")
def test_a_small_race_times_what_the_stored_table_holds():
    rows = study.race("3x60x20", "logistic", study.WITH_AND_WITHOUT_CV)["speed"]
    stored = read_table("speed")
    assert list(rows) == list(stored)
    kept = stored.query("dataset == '90x9000x2000'")
    assert rows[KEYS].values.tolist() == kept[KEYS].values.tolist()

    n_rows = {"fit": 60, "fit with probabilities": 60, "predict one row": 1}
    expected = [n_rows.get(operation, 20) for operation in rows["operation"]]
    assert rows["seconds"].tolist() == rows["peer_seconds"].tolist() == expected
    split = numeric_split("3x60x20")
    accuracy = LogisticRegression().fit(split.X, split.y).score(split.X_test, split.y_test)
    multinomial = rows.query("peer == 'multinomial'")
    np.testing.assert_allclose(multinomial["peer_error"], 1 - accuracy)
    stand_in = rows.query("operation == 'predict_proba' and peer == 'OneVsOneClassifier'")
    assert set(stand_in["peer_operation"]) == {"predict"}


def test_a_peer_in_another_interpreter_gets_the_same_rows(tmp_path, monkeypatch):
    (tmp_path / "sklearnex").mkdir()
    (tmp_path / "sklearnex" / "svm.py").write_text("from sklearn.svm import SVC")
    (tmp_path / "pwcore.py").write_text("raise ImportError")
    monkeypatch.chdir(tmp_path)
    split = numeric_split("20x200x100")
    times = intel.time_intel_svc(sys.executable, split)
    assert set(times["operation"]) == {"fit", "predict", "predict one row", "predict_proba"}
    accuracy = SVC().fit(split.X, split.y).score(split.X_test, split.y_test)
    assert 0 < accuracy < 1
    np.testing.assert_allclose(times["error"], 1 - accuracy)


def test_a_ratio_is_the_peers_time_over_ours():
    def times(fit, predict):
        names = ["fit", "predict"]
        columns = {"operation": names, "timed": names, "seconds": [fit, predict], "error": 0.1}
        return pd.DataFrame(columns)

    ours = {("auto", "full"): times(4, 1)}
    rows = study.side_by_side(ours, {"a": times(2, 3), "b": times(8, 5)}, "set", "learner")
    assert rows.set_index(["operation", "peer"])["ratio"].to_dict() == {
        ("fit with probabilities", "a"): 0.5,
        ("fit with probabilities", "b"): 2,
        ("predict", "a"): 3,
        ("predict", "b"): 5,
    }


def test_every_race_is_stored_with_all_its_ratios():
    stored = read_table("speed")
    assert set(zip(stored["dataset"], stored["learner"])) == {race[:2] for race in study.RACES}
    assert stored["ratio"].notna().all()
    np.testing.assert_allclose(stored.ratio, stored.peer_seconds / stored.seconds, rtol=1e-4)


def test_the_texts_are_sparse_and_have_up_to_three_labels():
    split = memory.texts(n_labels=10, n_rows=50, n_terms=5000)
    assert split.X.nnz <= 50 * 100
    assert set(split.y.sum(axis=1)) <= {1, 2, 3}
