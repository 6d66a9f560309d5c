"""The recipe on one split, and the control: its two learners averaged without pwcore."""

from typing import Any

from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfTransformer

from pwcore.experiments.recommended import recipe
from pwcore.experiments.runner.tasks import cached
from pwcore.experiments.splits import Split
from pwcore.experiments.two_layers.trials import Trial, try_model


def recipe_features(split: Split) -> Split:
    """Put a table through the recipe's column handling, or sparse word counts through TF-IDF.

    Parameters
    ----------
    split : Split

    Returns
    -------
    Split
    """
    return split.through(TfidfTransformer() if sparse.issparse(split.X) else recipe()[:-1])


def try_recipe(features: Split) -> Trial:
    """Fit the recipe's last step on classes. Within a run, the studies share this fit.

    Parameters
    ----------
    features : Split
        As `recipe_features` gives them.

    Returns
    -------
    Trial
        With its evidence.
    """
    return cached(try_model, model=recipe()[-1], split=features, keep_evidence=True)


def try_averages(features: Split) -> dict[str, Trial]:
    """Average the recipe's trees with its SVM, as a soft `VotingClassifier` would.

    Parameters
    ----------
    features : Split
        As `recipe_features` gives them.

    Returns
    -------
    dict
        A trial for each of scikit-learn's two ways to give an SVM probabilities.
    """
    model = recipe()[-1]
    svms: dict[str, Any] = {
        "average, calibrated": CalibratedClassifierCV(model.estimator, ensemble=False),
        "average, libsvm": clone(model.estimator).set_params(probability=True, random_state=0),
    }
    trees = clone(model.first_estimator).set_params(random_state=0)
    by_trees = cached(try_model, model=trees, split=features)
    averages = {}
    for name, svm in svms.items():
        by_svm = cached(try_model, model=svm, split=features)
        averages[name] = Trial(
            (by_svm.probabilities + by_trees.probabilities) / 2,
            by_svm.fit_seconds + by_trees.fit_seconds,
            by_svm.predict_seconds + by_trees.predict_seconds,
        )
    return averages
