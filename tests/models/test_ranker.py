from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kendalltau, rankdata
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from pwcore import PairwiseRanker
from pwcore.aggregators import AGGREGATORS
from pwcore.pairs import ranks_from_votes

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 5))
RANKS = ranks_from_votes(X)
MISSING = np.where(RANDOM.random(X.shape) < 0.4, np.nan, RANKS)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "ranks", [RANKS, (RANKS + 1) // 2, MISSING, pd.DataFrame(MISSING, dtype="Int64")]
)
@pytest.mark.parametrize("aggregator", [name for name in AGGREGATORS if name != "learned"])
def test_complete_tied_and_incomplete_rankings_are_learnt(ranks, aggregator):
    model = PairwiseRanker(aggregator=aggregator).fit(X[:300], ranks[:300])
    assert np.all(np.sort(model.predict(X[300:])) == np.arange(1, 6))
    assert model.score(X[300:], RANKS[300:]) > 0.85


@pytest.mark.parametrize("ranks", [RANKS, (MISSING + 1) // 2], ids=["complete", "tied, with gaps"])
def test_ranking_by_pairwise_comparison_is_a_plain_loop(ranks):
    weight = 1 + np.arange(len(X)) % 4
    votes = np.zeros(X.shape)
    for i, j in combinations(range(5), 2):
        lead = ranks[:, j] - ranks[:, i]
        rows = np.abs(lead) > 0
        score = GaussianNB().fit(X[rows], lead[rows] > 0, weight[rows]).predict_proba(X)[:, 1]
        votes[:, i] += score
        votes[:, j] += 1 - score
    model = PairwiseRanker(GaussianNB()).fit(X, ranks, weight)
    np.testing.assert_allclose(model.decision_function(X), votes, atol=1e-9)
    np.testing.assert_array_equal(model.predict(X), rankdata(-votes, axis=1))


def test_only_the_order_of_the_ranks_matters():
    one, other = (PairwiseRanker(SVC()).fit(X, ranks) for ranks in (MISSING, 10 * MISSING - 3))
    np.testing.assert_array_equal(one.pair_scores(X), other.pair_scores(X))


def test_a_large_mark_for_the_rest_and_a_rare_dead_heat_are_ranks():
    top_two = PairwiseRanker().fit(X, np.where(RANKS > 2, 99, RANKS))
    np.testing.assert_array_equal(
        top_two.pair_scores(X), PairwiseRanker().fit(X, RANKS.clip(max=3)).pair_scores(X)
    )
    places = 4 * RANKS
    places[0, 0] = places[0, 1]
    assert PairwiseRanker().fit(X, places).score(X, RANKS) > 0.9


def test_rows_and_labels_that_are_wholly_unknown_do_no_harm():
    ranks = MISSING.copy()
    ranks[:50] = np.nan
    ranks[:, 4] = np.nan
    model = PairwiseRanker(SVC()).fit(X, ranks)
    assert model.score(X, ranks) > 0.85
    assert np.all(model.pair_scores(X)[:, -1] == 0.5)


def test_the_score_is_the_mean_tau_and_guides_a_search():
    model = make_pipeline(StandardScaler(), PairwiseRanker(SVC()))
    search = GridSearchCV(model, {"pairwiseranker__estimator__gamma": [100, 0.1]}, cv=2).fit(
        X, RANKS
    )
    assert search.best_index_ == 1
    taus = [kendalltau(*row).statistic for row in zip(RANKS[:30], search.predict(X[:30]))]
    assert search.score(X[:30], RANKS[:30]) == pytest.approx(np.mean(taus))


def test_classes_and_label_sets_are_refused():
    with pytest.raises(ValueError, match="CalibratedLabelRanker takes label sets"):
        PairwiseRanker().fit(X, X > 0)
    with pytest.raises(ValueError, match="PairwiseClassifier takes classes"):
        PairwiseRanker().fit(X, RANKS[:, 0])
