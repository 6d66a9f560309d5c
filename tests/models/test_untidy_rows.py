"""The first rule for defaults: on any rows, never much worse than the base learner alone."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from pwcore import CalibratedLabelRanker, PairScorer, PairwiseClassifier
from pwcore.aggregators import LearnedAggregator

try:
    from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler
except ModuleNotFoundError:  # only uv installs it beside scikit-learn 1.10
    pytest.skip("needs imbalanced-learn", allow_module_level=True)

LEARNERS = [
    LogisticRegression(),
    SVC(),
    KNeighborsClassifier(),
    DecisionTreeClassifier(random_state=0),
]
SIZES = {"imbalanced": [150, 20, 8, 12], "tiny classes": [4] * 4, "one tiny class": [40, 40, 40, 2]}
ORDERS = {
    "shuffled": lambda X, y, random: np.arange(len(y)),
    "sorted by class": lambda X, y, random: np.argsort(y, kind="stable"),
    "sorted by a feature": lambda X, y, random: np.argsort(X[:, 0]),
    "sorted by both": lambda X, y, random: np.lexsort((X[:, 0], y)),
    "each row thrice": lambda X, y, random: np.arange(len(y)).repeat(3),
    "the table twice": lambda X, y, random: np.tile(np.arange(len(y)), 2),
    "resampled": lambda X, y, random: random.integers(len(y), size=3 * len(y)),
}
WEIGHTS = {
    "whole weights": lambda n_rows, random: random.integers(0, 6, n_rows),
    "skewed weights": lambda n_rows, random: random.lognormal(size=n_rows),
    "large weights": lambda n_rows, random: np.full(n_rows, 50.0),
}
pytestmark = pytest.mark.filterwarnings("error")


def assert_near_the_learner(learner, X, y, new_X, new_y, slack=0.08, **weight):
    probabilities = PairwiseClassifier(learner).fit(X, y, **weight).predict_proba(new_X)
    alone = clone(learner).fit(X, y, **weight).score(new_X, new_y)
    assert np.mean(probabilities.argmax(axis=1) == new_y) > alone - slack
    frequencies = np.bincount(y, weight.get("sample_weight"))
    guess = np.tile(frequencies / frequencies.sum(), (len(new_y), 1))
    assert log_loss(new_y, probabilities) < log_loss(new_y, guess)


@pytest.mark.parametrize(
    ("learner", "case"),
    [
        (learner, case)
        for learner, case in product(LEARNERS, [*ORDERS, *SIZES, *WEIGHTS])
        if not (case in WEIGHTS and isinstance(learner, KNeighborsClassifier))
    ],
    ids=str,
)
def test_the_default_is_near_the_learner_and_better_than_guessing(learner, case, clouds):
    sizes = np.array(SIZES.get(case, [35] * 4))
    spacing = 2 if case == "tiny classes" else 1.2
    for seed in range(2):
        random = np.random.default_rng(seed)
        X, y = clouds(sizes, seed, spacing)
        rows = ORDERS.get(case, ORDERS["shuffled"])(X, y, random)
        weight = {"sample_weight": WEIGHTS[case](len(y), random)} if case in WEIGHTS else {}
        new = clouds(sizes * (800 // sizes.sum()), seed + 10, spacing)
        assert_near_the_learner(learner, X[rows], y[rows], *new, **weight)


@pytest.mark.parametrize("period", [2, 3, 6])
def test_each_row_followed_by_its_other_views(period, clouds):
    def with_views(X, y):
        views = [np.roll(X, shift, axis=1) for shift in range(period)]
        return np.stack(views, axis=1).reshape(-1, 6), y.repeat(period)

    training = with_views(*clouds([30] * 3, 0, 2))
    assert_near_the_learner(SVC(), *training, *with_views(*clouds([60] * 3, 1, 2)), slack=0.02)


@pytest.mark.parametrize("learner", LEARNERS[1:], ids=str)
def test_recordings_whose_noise_drifts(learner, clouds):
    def record(n_recordings, seed):
        random = np.random.default_rng(seed)
        y = random.permutation(np.arange(n_recordings) % 3).repeat(20)
        drift = lfilter([0.44], [1, -0.9], random.normal(size=(len(y), 8)), axis=0)
        return 1.3 * np.eye(8)[y] + drift, y

    assert_near_the_learner(learner, *record(30, 0), *record(120, 1))


def test_a_full_grid_in_the_order_of_its_features():
    X = np.array([*product(range(4), repeat=5)], dtype=float)
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2], [2, 5, 8])
    train = np.random.default_rng(0).random(len(y)) < 0.5
    assert_near_the_learner(SVC(C=10), X[train], y[train], X[~train], y[~train], slack=0.02)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_copies_make_a_learner_that_memorises_no_surer(form, clouds):
    X, y = clouds([40] * 4, 0, 0.6)
    new_X, new_y = clouds([150] * 4, 1, 0.6)
    rows = np.random.default_rng(0).permutation(4 * len(y)) % len(y)
    model = PairwiseClassifier(KNeighborsClassifier(1))
    once = log_loss(new_y, model.fit(form(X), y).predict_proba(new_X))
    assert log_loss(new_y, model.fit(form(X[rows]), y[rows]).predict_proba(new_X)) < 1.05 * once


@pytest.mark.parametrize("order", ["each row thrice", "the table twice"])
@pytest.mark.parametrize("learner", LEARNERS[1:], ids=str)
def test_a_copied_table_of_yes_and_no_is_no_surer(learner, order, clouds):
    X, y = clouds([50] * 4, 0, 0.8)
    new_X, new_y = clouds([200] * 4, 1, 0.8)
    once, copied = (
        log_loss(
            new_y, PairwiseClassifier(learner).fit(X[rows] > 0, y[rows]).predict_proba(new_X > 0)
        )
        for rows in (np.arange(len(y)), ORDERS[order](X, y, None))
    )
    assert copied < 1.05 * once


def test_copied_label_sets_make_a_tree_no_surer():
    random = np.random.default_rng(0)
    X = random.normal(size=(700, 4))
    Y = X[:, :3] + random.normal(size=(700, 3)) > 0
    model = CalibratedLabelRanker(DecisionTreeClassifier(random_state=0))
    once, copied = (
        log_loss(Y[100:].ravel(), model.fit(X[rows], Y[rows]).predict_proba(X[100:]).ravel())
        for rows in (np.arange(100), random.permutation(300) % 100)
    )
    assert copied < 1.05 * once < 1.05 * np.log(2)


@pytest.mark.parametrize("learner", [None, DecisionTreeClassifier()], ids=str)
@pytest.mark.parametrize("written_out", [False, True])
def test_a_table_of_counts_gives_back_its_shares(learner, written_out):
    table = np.array([[140, 40, 20], [30, 150, 20], [10, 30, 160], [120, 20, 60], [20, 50, 130]])
    kind, y = np.indices(table.shape).reshape(2, -1)
    X = np.eye(5)[kind]
    counts = table.ravel()
    data = (X.repeat(counts, axis=0), y.repeat(counts)) if written_out else (X, y, counts)
    model = PairwiseClassifier(learner).fit(*data)
    np.testing.assert_allclose(model.predict_proba(np.eye(5)), table / 200, atol=0.04)


@pytest.mark.parametrize("learner", LEARNERS[:3], ids=str)
def test_with_two_rows_per_class_confidence_is_near_accuracy(learner, clouds):
    X, y = clouds([2] * 7, 0, 1.2, 12)
    new_X, new_y = clouds([60] * 7, 1, 1.2, 12)
    model = PairwiseClassifier(learner).fit(X, y)
    accuracy = model.score(new_X, new_y)
    assert accuracy > clone(learner).fit(X, y).score(new_X, new_y) - 0.05
    assert model.predict_proba(new_X).max(axis=1).mean() == pytest.approx(accuracy, abs=0.2)


def test_margins_of_sixty_rows_are_not_overruled_by_chance(clouds):
    sizes = np.array([7, 10, 20, 23])
    new = clouds(20 * sizes, 100, 0.5)
    losses = [
        LinearSVC().fit(X, y).score(*new) - PairwiseClassifier(LinearSVC()).fit(X, y).score(*new)
        for X, y in (clouds(sizes, seed, 0.5) for seed in range(30))
    ]
    assert np.mean(losses) < 0.02
    assert max(losses) < 0.1


def test_a_row_counts_once_however_often_it_is_held_out(clouds):
    X, y = clouds([4] * 3, 0, 20)
    once, often = (
        PairwiseClassifier(cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=n, random_state=0))
        .fit(X, y)
        .predict_proba(X)
        for n in (1, 15)
    )
    np.testing.assert_allclose(often, once, atol=0.02)
    assert often.max() < 0.96


def test_only_the_pairs_that_a_fold_cannot_fit_lose_their_evidence(clouds):
    # The last two classes have 12 rows together, of which a fold trains on 8.
    X, y = clouds([30, 30, 6, 6], 0, 1.5, 12)
    new_X, new_y = clouds([150, 150, 30, 30], 1, 1.5, 12)
    model = PairwiseClassifier(make_pipeline(PCA(10), GaussianNB()))
    with pytest.warns(UserWarning, match="for 1 pairs not the fewer rows of a fold"):
        held_out = model.fit_held_out(X, y)
    assert np.isnan(model.pair_errors_).tolist() == [False] * 5 + [True]
    assert len(np.unique(held_out.scores[:, -1])) > len(held_out.rows) / 2
    assert log_loss(new_y, model.predict_proba(new_X)) < 0.4


@pytest.mark.parametrize("learner", [KNeighborsClassifier(), SVC(gamma=0.2, tol=1e-9)], ids=str)
@pytest.mark.parametrize("flaw", ["a huge cell", "a mark for missing", "timestamps"])
def test_huge_numbers_cost_a_packed_model_no_digits(learner, flaw, clouds):
    X, y = clouds([50] * 3, 0, 1.5)
    if flaw == "timestamps":
        X[:, 0] = 1.6e9 + np.arange(150) % 3 * 3e7
    else:
        X[[5] if flaw == "a huge cell" else slice(0, 100, 9), 2] = -1e11
    packed, generic = (
        PairwiseClassifier(learner, engine=engine).fit(X[:100], y[:100])
        for engine in ("auto", "generic")
    )
    np.testing.assert_allclose(packed.pair_scores(X[100:]), generic.pair_scores(X[100:]), atol=1e-4)
    assert packed.score(X[100:], y[100:]) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_weights_that_sum_to_one_leave_an_svm_as_good(seed, clouds):
    # They act as a tiny C, under which a fold with one row more of a class answers a constant.
    X, y = clouds([40] * 3, seed)
    new = clouds([200] * 3, 10)
    weight = np.full(len(y), 1 / len(y))
    alone = SVC().fit(X, y, weight).score(*new)
    assert PairwiseClassifier(SVC()).fit(X, y, weight).score(*new) > alone - 0.05


@pytest.mark.parametrize("learner", LEARNERS[2:], ids=str)
def test_copies_with_a_little_noise_are_copies(learner, clouds):
    X, y = clouds([40] * 4, 0, 0.8)
    rows = np.tile(np.arange(len(y)), 3)
    noise = 0.01 * np.random.default_rng(0).normal(size=X[rows].shape)
    assert_near_the_learner(learner, X[rows] + noise, y[rows], *clouds([200] * 4, 1, 0.8))


@pytest.mark.parametrize(
    "learner",
    [
        XGBClassifier(objective="multi:softprob", n_estimators=3, n_jobs=1),
        LGBMClassifier(objective="multiclass", n_estimators=3, n_jobs=1, verbose=-1),
    ],
    ids=["XGBoost", "LightGBM"],
)
def test_an_objective_for_many_classes_serves_a_pair(learner, clouds):
    X, y = clouds([50] * 3, 0, 2)
    assert_near_the_learner(learner, X, y, *clouds([100] * 3, 1, 2))


def test_small_tight_classes_are_not_taken_for_copies(clouds):
    model = PairwiseClassifier(SVC()).fit(*clouds([12] * 8, 0, 30))
    new_X, new_y = clouds([10] * 8, 1, 30)
    assert log_loss(new_y, model.predict_proba(new_X)) < 0.2


def test_copies_with_a_little_noise_are_found_in_a_frame(clouds):
    X, y = clouds([40] * 4, 0, 0.8)
    rows = np.tile(np.arange(len(y)), 3)
    X = X[rows] + 0.01 * np.random.default_rng(0).normal(size=X[rows].shape)
    model = PairwiseClassifier(LEARNERS[3])
    expected = model.fit(X, y[rows]).pair_errors_
    np.testing.assert_allclose(model.fit(pd.DataFrame(X), y[rows]).pair_errors_, expected)


@pytest.mark.parametrize("learner", LEARNERS[1:3], ids=str)
def test_rows_that_smote_made_beforehand_do_not_pass_for_evidence(learner, clouds):
    X, y = clouds([120, 20, 15, 25], spacing=0.8)
    made = SMOTE(random_state=0).fit_resample(X, y)
    new_X, new_y = clouds([150] * 4, seed=1, spacing=0.8)
    model = PairwiseClassifier(learner)
    held_out = model.fit_held_out(*made)
    assert np.sum(held_out.rows >= len(y)) < 0.2 * (len(made[1]) - len(y))
    assert log_loss(new_y, model.predict_proba(new_X)) < np.log(4)
    assert model.score(new_X, new_y) > clone(learner).fit(*made).score(new_X, new_y) - 0.05


def as_words(X):
    """Hide the signal among many rare columns, as in a table of texts."""
    rare = sparse.random_array((len(X), 600), density=0.02, rng=len(X))
    return sparse.hstack([X.clip(0) / 4, rare], format="csr")


TABLES = {
    "floats": np.asarray,
    "two columns": lambda X: X[:, :2],
    "three columns": lambda X: X[:, :3],
    "integers": lambda X: np.round(5 * X).astype(int),
    "a column of integers": lambda X: (
        pd.DataFrame(X).assign(n=(2 * X[:, 0]).astype(int)).rename(columns=str)
    ),
    "texts": as_words,
}


@pytest.mark.parametrize("learner", LEARNERS[1:3], ids=str)
@pytest.mark.parametrize(
    ("form", "sampler", "is_shuffled"),
    [
        *product(TABLES, [SMOTE], [False, True]),
        ("integers", ADASYN, False),
    ],
)
def test_twentyfold_oversampling_is_found_in_any_table(form, sampler, is_shuffled, learner, clouds):
    X, y = clouds([300, 15, 15], spacing=1.5)
    made_X, made_y = sampler(random_state=0).fit_resample(TABLES[form](X), y)
    rows = np.arange(len(made_y))
    rows = np.random.default_rng(0).permutation(rows) if is_shuffled else rows
    model = PairwiseClassifier(learner)
    held_out = model.fit_held_out(getattr(made_X, "iloc", made_X)[rows], made_y[rows])
    assert np.mean(rows[held_out.rows] >= len(y)) < 0.03
    new_X, new_y = clouds([150] * 3, seed=1, spacing=1.5)
    assert log_loss(new_y, model.predict_proba(TABLES[form](new_X))) < 1.02 * np.log(3)


WIDE_TABLES = {
    "floats": np.asarray,
    "counts": lambda X: np.round(50 + 10 * X).astype(int),
    "ratings": lambda X: np.round(3 + X[:, :10]).clip(1, 5).astype(int),
    "words": lambda X: sparse.csr_array(np.floor(np.exp(X) / 2).astype(int)),
    "yes or no": lambda X: (X > 0.6).astype(int),
}


@pytest.mark.parametrize("form", WIDE_TABLES)
def test_oversampling_and_then_a_random_split(form, clouds):
    # The split shuffles the rows, and takes away some of the originals.
    def draw(sizes, seed):
        X, y = clouds(sizes, seed, 0.5, 40)
        return WIDE_TABLES[form](X), y

    made = SMOTE(random_state=0).fit_resample(*draw([400, 20, 20], 0))
    X, _, y, _ = train_test_split(*made, random_state=0)
    new_X, new_y = draw([150] * 3, 1)
    assert log_loss(new_y, PairwiseClassifier(SVC()).fit(X, y).predict_proba(new_X)) < 1.1 * np.log(
        3
    )


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_copies_are_no_draws_though_other_classes_have_equal_rows(is_shuffled, clouds):
    X, y = clouds([400, 25, 25], 0, 0.6, 8)
    X, y = RandomOverSampler(random_state=0).fit_resample(X > 0.6, y)
    rows = np.random.default_rng(0).permutation(len(y)) if is_shuffled else slice(None)
    model = PairwiseClassifier(SVC()).fit(X[rows], y[rows])
    new_X, new_y = clouds([150] * 3, 1, 0.6, 8)
    assert log_loss(new_y, model.predict_proba(new_X > 0.6)) < 1.02 * np.log(3)


@pytest.mark.parametrize("n_columns", [2, 3, 5, 12])
@pytest.mark.parametrize("scale", [1, 3, 30])
def test_rows_that_chance_puts_on_lines_are_all_tested(n_columns, scale):
    # One class is tight, so that many more of its rows repeat, or lie between others.
    for seed in range(4):
        random = np.random.default_rng(seed)
        y = random.permutation(450) % 3
        X = random.normal(size=(450, n_columns)) * np.array([1, 1, 0.4])[y, None] + y[:, None]
        assert len(PairwiseClassifier().fit_held_out(np.round(scale * X), y).rows) == 450


CLEAN_TABLES = {
    "powers of one number": lambda y, random: np.vander(random.normal(y), 5)[:, :4],
    "a number and its logarithm": lambda y, random: np.c_[t := random.lognormal(y), np.log(t)],
    "mixes of two numbers": lambda y, random: (
        random.normal(y, size=(2, len(y))).T @ random.normal(size=(2, 5))
    ),
    "answers that agree in one class": lambda y, random: (
        random.normal(size=(len(y), 12)) > random.normal(0, 0.5 + 2 * y)[:, None]
    ),
    "two counts": lambda y, random: 1.0 * random.poisson(np.array([[17, 1.5], [2.7, 0.7]])[y]),
    "low and high counts": lambda y, random: random.poisson(np.array([[1, 1], [7, 7]])[y]),
    "two of three are zero": lambda y, random: (
        random.lognormal(y)[:, None] * np.eye(3)[random.integers(3, size=len(y))]
    ),
}


@pytest.mark.parametrize("form", CLEAN_TABLES)
def test_clean_rows_that_line_up_or_repeat_are_separate_evidence(form):
    for seed in range(4):
        random = np.random.default_rng(seed)
        y = random.integers(2, size=3000)
        held_out = PairwiseClassifier(GaussianNB()).fit_held_out(CLEAN_TABLES[form](y, random), y)
        assert len(held_out.rows) == len(y)
        assert held_out.weight.sum() == pytest.approx(len(y))


@pytest.mark.parametrize("seed", range(3))
def test_a_few_mixtures_of_zeros_and_ones(seed, clouds):
    X, y = clouds([30, 12, 12], seed, 0.5, 25)
    made = SMOTE(random_state=0).fit_resample(1.0 * (X > 0.6), y)
    rows = np.random.default_rng(0).permutation(90)
    held_out = PairwiseClassifier().fit_held_out(made[0][rows], made[1][rows])
    assert np.sum(rows[held_out.rows] >= len(y)) <= 3


def test_out_of_fold_scores_of_oversampled_rows_do_not_leak(clouds):
    X, y = SMOTE(random_state=0).fit_resample(*clouds([300, 30, 30], 0, 0.5, 10))
    scorer = PairScorer(SVC())
    scores = scorer.fit_transform(X, y)
    assert np.isfinite(scores).all()
    new_X, new_y = clouds([150] * 3, 1, 0.5, 10)
    probabilities = LearnedAggregator().fit(scores, y).predict_proba(scorer.transform(new_X))
    assert log_loss(new_y, probabilities) < np.log(3)


@pytest.mark.parametrize(("n_columns", "noise"), [(2, 0.01), (3, 0.04), (8, 0.12), (40, 0.3)])
def test_noisy_copies_in_any_order(n_columns, noise, clouds):
    random = np.random.default_rng(0)
    X, y = clouds([30] * 3, 0, 0.6, n_columns)
    rows = random.permutation(5 * len(y)) % len(y)
    X = X[rows] + noise * random.normal(size=X[rows].shape)
    new_X, new_y = clouds([200] * 3, 1, 0.6, n_columns)
    model = PairwiseClassifier(KNeighborsClassifier()).fit(X, y[rows])
    assert log_loss(new_y, model.predict_proba(new_X)) < 1.05 * np.log(3)


def test_one_row_with_two_classes_does_not_hide_the_oversampling(clouds):
    X, y = clouds([100, 15, 15])
    X[np.argmax(y == 0)] = X[np.argmax(y == 1)]
    held_out = PairwiseClassifier().fit_held_out(*SMOTE(random_state=0).fit_resample(X, y))
    assert held_out.rows.max() < len(y)


def test_new_rows_that_even_out_the_classes_are_tested(clouds):
    first_X, first_y = clouds([60, 30, 30], seed=0)
    more_X, more_y = clouds([0, 30, 30], seed=1)
    order = np.argsort(more_y)
    X = np.vstack([first_X, more_X[order]])
    assert len(PairwiseClassifier().fit_held_out(X, np.append(first_y, more_y[order])).rows) == 180


@pytest.mark.parametrize("n_strays", [2, 4, 8])
def test_a_sorted_table_with_a_few_stray_rows_is_not_taken_for_oversampled(n_strays):
    for seed in range(8):
        random = np.random.default_rng(seed)
        y = np.repeat([0, 1], 100)
        y[random.choice(100, n_strays, replace=False)] = 1
        X = random.normal(size=(200, 2)) + 1.4 * y[:, None]
        assert len(PairwiseClassifier().fit_held_out(X, y).rows) == 200


def test_classes_that_take_turns_are_not_taken_for_versions_of_a_table():
    y = np.arange(300) % 10
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = 3 * random.normal(size=(10, 12))[y] + random.normal(size=(300, 12))
        assert PairwiseClassifier().fit_held_out(X, y).weight.sum() == pytest.approx(300)


def test_noisy_versions_of_points_in_the_plane(clouds):
    X, y = clouds([25] * 3, 0, 1, 2)
    rows = np.tile(np.arange(len(y)), 5)
    noise = 0.02 * np.random.default_rng(0).normal(size=X[rows].shape)
    new = clouds([200] * 3, 1, 1, 2)
    assert_near_the_learner(KNeighborsClassifier(1), X[rows] + noise, y[rows], *new)


@pytest.mark.parametrize("n_versions", [2, 3, 5])
def test_a_table_followed_by_noisy_versions_of_itself(n_versions, clouds):
    X, y = clouds([25] * 3, 0, 0.5, 12)
    rows = np.tile(np.arange(len(y)), n_versions)
    noise = 0.25 * np.random.default_rng(0).normal(size=X[rows].shape)
    new = clouds([200] * 3, 1, 0.5, 12)
    assert_near_the_learner(KNeighborsClassifier(1), X[rows] + noise, y[rows], *new)
