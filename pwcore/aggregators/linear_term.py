"""The learned rule's linear term: a ridge-penalised softmax regression on the pair scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from sklearn.utils.extmath import randomized_range_finder

from pwcore.aggregators.blend import Blend
from pwcore.aggregators.temperature import LogLoss
from pwcore.pairs import BoolArray, FloatArray, IntArray, row_chunks

#: The term reads at most this many pairs, evenly spread. Their scores repeat one another.
MAX_PAIRS = 1024
#: And it uses at most this many of their leading axes.
MAX_AXES = 400
#: The ridge penalties to choose from, against the summed log-loss.
PENALTIES = 2.0 ** np.arange(-2, 12)
#: Further steps no longer change the predictions measurably.
MAX_STEPS = 12


@dataclass
class LinearTerm:
    """The term is ``scores[:, pairs] @ coef + intercept``.

    Parameters
    ----------
    pairs : ndarray of int, or slice
    coef : ndarray of shape (pairs, classes)
    intercept : ndarray of shape (classes,)
    penalty : float
    """

    pairs: IntArray | slice
    coef: FloatArray
    intercept: FloatArray
    penalty: float


def fit_linear_term(
    scores: NDArray[Any], blend: Blend, stacked: FloatArray, log_loss: LogLoss, seen: BoolArray
) -> LinearTerm | None:
    """Add a linear term to a fitted blend, and refit the blend's weights with it.

    Parameters
    ----------
    scores : ndarray of shape (rows, pairs)
    blend : Blend
    stacked : ndarray of shape (rows, terms, classes)
    log_loss : LogLoss
    seen : ndarray of shape (classes,)
        The classes that have held-out rows. The others must not be voted down for that.

    Returns
    -------
    term : LinearTerm or None
        None if the rows give no evidence for one.
    """
    pairs: IntArray | slice = slice(None)
    if scores.shape[1] > MAX_PAIRS:
        pairs = np.linspace(0, scores.shape[1] - 1, MAX_PAIRS).astype(np.intp)
    _, gradient, expected = log_loss(blend.weights @ stacked)
    influence = expected.sum(axis=1, keepdims=True) + np.finfo(float).tiny
    # Single precision halves the time, and is far finer than the evidence.
    variance = (expected * (1 - expected / influence) + 1e-12).astype(np.float32)
    features = scores[:, pairs].astype(np.float32)
    # On the axes of the rows that are in doubt, the loss curves almost independently.
    doubt = variance.sum(axis=1)
    centre = doubt @ features / doubt.sum()
    features -= centre
    axes = _leading_axes(features, doubt)
    features = features @ axes
    curvature = (features * features).T @ variance
    slope = (features.T @ gradient.astype(np.float32)) * seen
    # Laplace's approximation to the marginal likelihood: the gain in fit, less its price.
    evidence = [
        np.sum(slope**2 / (curvature + ridge) - np.log1p(curvature / ridge)) / 2
        for ridge in PENALTIES.tolist()
    ]
    if max(evidence) <= 0:
        return None
    penalty = float(PENALTIES[np.argmax(evidence)])
    means = np.einsum("rc,rtc->rt", expected, stacked) / influence
    blend_curvature = np.einsum("rc,rtc->t", expected, (stacked - means[..., None]) ** 2)
    curvatures = np.concatenate([blend_curvature, curvature.ravel()])
    coef = axes @ _fit_jointly(features, blend, stacked, log_loss, seen, penalty, curvatures)
    return LinearTerm(pairs, coef, -centre @ coef, penalty)


def _leading_axes(features: NDArray[np.float32], weight: NDArray[np.float32]) -> Any:
    """Return the principal axes of the weighted rows, as columns."""
    scaled = (
        features[rows] * np.sqrt(weight[rows, None])
        for rows in row_chunks(len(features), features.shape[1], budget=2**21)
    )
    covariance: Any = sum(part.T @ part for part in scaled)
    if len(covariance) <= 2 * MAX_AXES:
        return np.linalg.eigh(covariance)[1][:, -MAX_AXES:]
    basis = randomized_range_finder(covariance, size=MAX_AXES, n_iter=0, random_state=0)
    return basis @ np.linalg.eigh(basis.T @ covariance @ basis)[1]


def _fit_jointly(
    features: NDArray[np.float32],
    blend: Blend,
    stacked: FloatArray,
    log_loss: LogLoss,
    seen: BoolArray,
    penalty: float,
    curvature: FloatArray,
) -> FloatArray:
    """Update the blend's weights, and return those of the features."""
    n_terms = len(blend.names)
    shape = (features.shape[1], len(seen))
    zeros = np.zeros(shape).ravel()
    prior_mean = np.concatenate([blend.mean, zeros])
    precision = np.concatenate([blend.precision, zeros + penalty])
    unit = (precision + curvature) ** -0.5  # in these units, the search needs few steps
    terms = stacked.transpose(1, 0, 2).reshape(n_terms, -1).astype(np.float32)

    def objective(scaled: FloatArray) -> tuple[float, FloatArray]:
        weights = unit * scaled
        single = weights.astype(np.float32)
        logits = features @ single[n_terms:].reshape(shape)
        logits += (single[:n_terms] @ terms).reshape(logits.shape)
        loss, slope, _ = log_loss(logits)
        linear_gradient = (features.T @ slope) * seen
        gradient = np.concatenate([terms @ slope.ravel(), linear_gradient.ravel()])
        prior_gradient = precision * (weights - prior_mean)
        return loss + prior_gradient @ (weights - prior_mean) / 2, unit * (
            gradient + prior_gradient
        )

    bounds = Bounds(np.concatenate([blend.floor, zeros - np.inf]) / unit, np.inf)
    start = np.concatenate([blend.weights, zeros]) / unit
    best = minimize(
        objective, start, jac=True, bounds=bounds, tol=1e-5, options={"maxiter": MAX_STEPS}
    )
    blend.weights, linear = np.split(unit * best.x, [n_terms])
    return linear.reshape(shape)
