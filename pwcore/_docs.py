"""Docstring passages that several estimators share, so that each can list all its parameters."""

import re
from collections.abc import Callable
from textwrap import indent
from typing import Any

PASSAGES = {
    "estimator": """\
estimator : classifier, optional
    The base learner; by default ``LogisticRegression(max_iter=1000)``. One without
    ``predict_proba`` gets a sigmoid per pair. Parameters that name classes, such as
    ``class_weight``, refer to yours. ``n_neighbors`` shrinks for a pair with too few rows.""",
    "layers": """\
threshold : "auto" or float, default="auto"
    The t of two-stage voting. It prunes models and is no decision cut-off: 0 is full voting, and
    1 consults no pair. "auto" takes the largest t that costs no measurable quality on the
    held-out rows; for classes, beyond at most 0.02 of error for the learned rule's linear term,
    which needs all pairs. It can be set after `fit`.
first_estimator : classifier, optional
    The first layer: any classifier that takes the whole target, fitted once per fold and once on
    all rows. The learned rule blends it with the pairs. Where a first layer is needed and this is
    None, it is one-vs-rest of the base learner.
max_rivals : int, optional
    Train each label's pair models only against this many rivals: those that the first layer most
    confuses it with on held-out rows. The first layer answers for the other pairs. This raises
    the limit from 1,000 labels to 10,000.""",
    "fitting": """\
cv : int, splitter, list of splits or None, default=3
    The out-of-fold pass. An integer deals each class's rows to the folds in runs of neighbours,
    without shuffling, and keeps copies and groups together. None skips the pass, and margins go
    through ``expit``. The final models always see all rows.
engine : {"auto", "generic"}, default="auto"
    "auto" packs linear models, ``SVC`` and ``KNeighborsClassifier`` into a few array operations.
    "generic" fits, keeps and calls a copy of the learner for each pair.
n_jobs : int, optional
    How many joblib workers train the pairs. With None there is one, except that packed models
    use as many threads as BLAS may.
random_state : int or RandomState, optional
    Seeds every unset ``random_state`` of the classifiers, and the sample of held-out rows.
verbose : bool, default=False
    Whether `fit` prints its progress and the time left.""",
    "pair_attributes": """\
pairs_ : ndarray of shape (pairs, 2)
    Each pair's two labels, as positions, in the order of the scores.
estimators_ : list
    Each pair's fitted classifier, or None where one of its labels never wins. For classes, the
    later of the two is class 1; otherwise the first label is. A packed model has them only under
    ``engine="generic"``.
pair_errors_ : ndarray of shape (pairs,)
    Each pair's error rate on held-out rows. NaN without evidence.
engine_ : {"linear", "kernel", "neighbors", "generic"}
    The engine in use.""",
    "voting_attributes": """\
scorer_ : PairScorer
    The fitted pair models.
aggregator_ : Aggregator
    The fitted rule. Adaptive voting and the exact posterior have their strengths in `alpha_`.""",
    "X": """\
X : array-like, sparse matrix, DataFrame or list
    Rows that the base learner accepts.""",
    "metadata": """\
sample_weight : array-like of shape (rows,), optional
    Rows of weight 0 are dropped.
groups : array-like of shape (rows,), optional
    No fold parts the rows of a group.
**params
    Passed to the base learner's `fit`; with metadata routing, to whatever requests them.""",
}


def shared_docs[Documented: Callable[..., Any]](documented: Documented) -> Documented:
    """Replace each line such as ``{X}`` in a docstring with its passage."""
    if documented.__doc__:
        documented.__doc__ = re.sub(
            r"(?m)^( *)\{(\w+)\}$",
            lambda line: indent(PASSAGES[line[2]], line[1]),
            documented.__doc__,
        )
    return documented
