"""scikit-learn's own routes to multi-class probabilities, and how each family is tuned.

Every tuned family chooses among three values of one setting, on training rows alone. The choice is
made for scikit-learn's own estimator, and all methods of the family then share it. Nothing here
uses the core of pwcore, so these fits stay in the cache when it changes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from pwcore.experiments.quiet import quiet_peers

FAMILIES = ("svc", "untuned-svc", "logistic", "boosting")
LEAVES_PER_TREE = (4, 12, 31)

#: Probabilities of shape (rows, classes) or, from a method that has none, classes.
Answer = NDArray[Any]


def preprocessor() -> ColumnTransformer:
    """Build what every family's columns go through.

    Returns
    -------
    ColumnTransformer
        It imputes and standardises numbers, and codes other columns one-hot.
    """
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    return ColumnTransformer(
        [("numbers", numbers, make_column_selector(dtype_include="number"))],
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def fit_peers(family: str, X: Any, y: Any, X_test: Any) -> tuple[Any, dict[str, Answer]]:
    """Tune a family on the training rows, and let each of its methods answer the test rows.

    Parameters
    ----------
    family : str
        One of `FAMILIES`.
    X : ndarray of shape (rows, features)
    y : ndarray of shape (rows,)
    X_test : ndarray of shape (test rows, features)

    Returns
    -------
    estimator : classifier
        Unfitted, with the setting that the training rows favour.
    answers : dict
        Each method's probabilities or, if it has none, its classes.
    """
    estimator = _tune(family, X, y)
    answers = {}
    for name, peer in _methods(family, estimator).items():
        with quiet_peers():
            model = clone(peer).fit(X, y)
            answers[name] = getattr(model, "predict_proba", model.predict)(X_test)
    return estimator, answers


def _tune(family: str, X: Any, y: Any) -> Any:
    """Return the family's estimator, unfitted, with the setting that these rows favour."""
    if family == "untuned-svc":
        return SVC()
    if family == "svc":  # a bare SVC has no log-loss to go by
        return _best_penalty(SVC(), [1, 10, 100], "accuracy", X, y)
    if family == "logistic":
        return _best_penalty(LogisticRegression(max_iter=1000), [0.1, 1, 10], "neg_log_loss", X, y)
    if family == "boosting":
        return _best_boosting(X, y)
    raise ValueError(f"family must be one of {list(FAMILIES)}, not {family!r}.")


def _methods(family: str, estimator: Any) -> dict[str, Any]:
    """Return scikit-learn's ways to use the tuned estimator on many classes."""
    if family == "boosting":
        return {"native": estimator}
    if family == "logistic":
        return {
            "native": estimator,
            "one-vs-one": OneVsOneClassifier(estimator),
            "one-vs-rest": OneVsRestClassifier(estimator),
        }
    calibrated = {"calibrated": CalibratedClassifierCV(estimator, ensemble=False)}
    if family == "untuned-svc":
        return calibrated
    return {
        **calibrated,
        "temperature": CalibratedClassifierCV(estimator, method="temperature", ensemble=False),
        "libsvm": clone(estimator).set_params(probability=True, random_state=0),
        "one-vs-one": OneVsOneClassifier(estimator),
        "one-vs-rest": CalibratedClassifierCV(OneVsRestClassifier(estimator), ensemble=False),
    }


def penalty_search(estimator: Any, values: list[float], scoring: str) -> GridSearchCV:
    """Return a search for C over three folds.

    Parameters
    ----------
    estimator : classifier
    values : list of float
        Of C. From scikit-learn 1.10, logistic regression takes their inverses, as ``alpha``.
    scoring : str

    Returns
    -------
    GridSearchCV
    """
    grid = {"alpha": [1 / c for c in values]} if hasattr(estimator, "alpha") else {"C": values}
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    return GridSearchCV(estimator, grid, scoring=scoring, cv=folds)


def _best_penalty(estimator: Any, values: list[float], scoring: str, X: Any, y: Any) -> Any:
    """Give the estimator the C that these rows favour."""
    search = penalty_search(estimator, values, scoring).set_params(refit=False)
    return estimator.set_params(**search.fit(X, y).best_params_)


def _best_boosting(X: Any, y: Any) -> Any:
    """Choose the trees' size and number by log-loss on a fifth of the rows."""
    booster = HistGradientBoostingClassifier(
        max_iter=500, max_features=0.3, early_stopping=True, validation_fraction=0.2, random_state=0
    )
    trials = [clone(booster).set_params(max_leaf_nodes=size).fit(X, y) for size in LEAVES_PER_TREE]
    best = max(trials, key=lambda trial: trial.validation_score_.max())
    rounds = max(int(np.argmax(best.validation_score_)), 1)
    return clone(best).set_params(max_iter=rounds, early_stopping=False)
