"""Rows that share a speaker are tested together, and are less evidence than unrelated rows."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from pwcore import CalibratedLabelRanker, PairwiseClassifier
from pwcore.datasets import load

pytestmark = pytest.mark.filterwarnings("error")


def speakers(n_speakers, n_rows, seed, accent=0.9, noise=0.4):
    """Each speaker in turn says three classes in any order, and each class in their own way."""
    random = np.random.default_rng(seed)
    speaker = np.arange(n_speakers).repeat(n_rows)
    y = random.integers(3, size=len(speaker))
    accents = random.normal(scale=accent, size=(n_speakers, 3, 8))
    X = 2 * np.eye(8)[y] + accents[speaker, y] + random.normal(scale=noise, size=(len(y), 8))
    return X, y, speaker


def evidence(X, y, learner=None, **groups):
    """Return how many independent rows each held-out row counts for."""
    return PairwiseClassifier(learner).fit_held_out(X, y, **groups).weight.mean()


@pytest.mark.parametrize("learner", [None, SVC(), KNeighborsClassifier()], ids=str)
def test_rows_in_the_order_of_their_speakers_do_nearly_as_well_as_with_groups(learner):
    new_X, new_y, _ = speakers(200, 5, seed=9)
    model = PairwiseClassifier(learner)
    losses = []
    for seed in range(3):
        X, y, speaker = speakers(12, 40, seed)
        shuffled = np.random.default_rng(seed).permutation(len(y))
        tables = [(X, y), (X, y, None, speaker), (X[shuffled], y[shuffled])]
        losses.append([log_loss(new_y, model.fit(*table).predict_proba(new_X)) for table in tables])
    in_order, with_groups, unaware = np.mean(losses, axis=0)
    assert in_order < 1.1 * with_groups < 0.9 * unaware


def test_new_speakers_of_vowels_get_probabilities_as_good_as_libsvms(data_folder):
    table, y = load("vowel")
    X = scale(table.iloc[:, -10:])
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        peer = SVC(probability=True, random_state=0).fit(X[:528], y[:528])
    model = PairwiseClassifier(SVC()).fit(X[:528], y[:528])
    ours, theirs = (log_loss(y[528:], fitted.predict_proba(X[528:])) for fitted in (model, peer))
    assert ours < 1.05 * theirs


def test_a_few_patients_of_one_class_each_leave_it_better_than_guessing():
    def patients(n_patients, n_rows, seed):
        random = np.random.default_rng(seed)
        patient = np.arange(n_patients).repeat(n_rows)
        centres = 2.2 * np.eye(8)[np.arange(n_patients) % 4] + random.normal(size=(n_patients, 8))
        return centres[patient] + random.normal(0, 0.5, (len(patient), 8)), patient % 4, patient

    new_X, new_y, _ = patients(400, 2, seed=9)
    for seed in range(6):
        X, y, patient = patients(12, 50, seed)
        model = PairwiseClassifier(SVC()).fit(X, y, groups=patient)
        assert log_loss(new_y, model.predict_proba(new_X)) < np.log(4)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_group_of_nearly_equal_rows_is_worth_one_row(copies, clouds):
    X, y = clouds([60] * 3, 0, 1)
    group = np.arange(len(y)).repeat(5)
    X = X[group] + np.random.default_rng(0).normal(scale=0.1, size=(len(group), X.shape[1]))
    rows = np.tile(np.arange(len(group)), copies)
    held_out = PairwiseClassifier().fit_held_out(X[rows], y[group][rows], groups=group[rows])
    assert held_out.weight.sum() == pytest.approx(len(y), rel=0.15)


def test_groups_of_label_sets_are_less_evidence_too():
    X, y, speaker = speakers(12, 40, seed=0)
    Y = np.column_stack([y == 0, y > 0, y == 2])
    assert CalibratedLabelRanker().fit_held_out(X, Y, groups=speaker).weight.mean() < 0.3


def test_groups_that_do_not_err_together_cost_no_evidence():
    X, y, speaker = speakers(30, 20, seed=0, accent=0, noise=1.2)
    assert evidence(X, y, groups=speaker) > 0.75


FORMS = {
    "sparse": lambda X, speaker: sparse.csr_array(X),
    "rounded": lambda X, speaker: np.round(2 * X).astype(int),
    "with the speaker's sex": lambda X, speaker: np.column_stack([X, speaker < 6]),
    "with the speaker's age": lambda X, speaker: np.column_stack([X, speaker * 7 % 12 / 12]),
    "with sexes in turn": lambda X, speaker: np.column_stack([X, speaker % 2]),
    "with a file number": lambda X, speaker: np.column_stack([X, (speaker + 101) / 100]),
    "with the time": lambda X, speaker: np.column_stack([X, np.linspace(0, 1, len(X))]),
}


@pytest.mark.parametrize("form", FORMS)
def test_speakers_are_noticed_in_any_table(form):
    X, y, speaker = speakers(12, 40, seed=0)
    assert evidence(FORMS[form](X, speaker), y) < 0.5


def test_speakers_are_noticed_among_text_and_blanks():
    X, y, _ = speakers(12, 40, seed=0)
    table = pd.DataFrame(X, columns=[*"abcdefgh"]).assign(note=["loud", None] * 240)
    table["pitch"] = pd.array([1, None, 3] * 160, dtype="Int64")
    numbers = make_column_transformer(("passthrough", [*"abcdefgh"]))
    assert evidence(table, y, make_pipeline(numbers, LogisticRegression())) < 0.5


@pytest.mark.parametrize("encoding", [np.eye(12), np.arange(12)], ids=["one-hot", "codes"])
def test_a_model_that_is_told_the_speaker_is_calibrated_for_known_speakers(encoding):
    X, y, speaker = speakers(12, 40, seed=0)
    assert evidence(np.column_stack([X, encoding[speaker]]), y) == 1


def test_sorting_is_not_taken_for_speakers():
    random = np.random.default_rng(0)
    size = np.sort(random.normal(size=600))
    X = size[:, None] + np.column_stack([0 * size, random.normal(scale=0.4, size=(600, 5))])
    assert evidence(X, np.digitize(X[:, 1] - X[:, 2], [-0.3, 0.3])) == 1
    grid = np.array([*product([2, 0, 3, 1], repeat=5)])
    assert evidence(grid, np.digitize(grid.sum(axis=1), [6, 9])) == 1
