"""Sets that need no download: three that ship with scikit-learn, and two made from its digits."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, load_iris, load_wine

type Part = tuple[np.ndarray, pd.DataFrame | pd.Series]

_OVERLAID_ROWS = {"train": 1200, "test": 600}
_OVERLAID_LABELS = 10
_MAX_OVERLAID_DIGITS = 3
_BLENDED_ROWS = {"train": 600, "test": 300}
_BLENDED_LABELS = 5


def _classes(loader: Callable[..., tuple[np.ndarray, np.ndarray]], split: str) -> Part:
    """Load one of scikit-learn's sets, which have no standard split."""
    X, y = loader(return_X_y=True)
    return X, pd.Series(y, name="class")


def _random_images(split: str, rng: np.random.RandomState, shape: tuple[int, int]) -> np.ndarray:
    """Draw an image of each digit for each row, as an array (rows, digits, pixels).

    Every third image is kept for the test rows, so that the splits share no source image.
    """
    images, digits = load_digits(return_X_y=True)
    in_split = (np.arange(len(digits)) % 3 == 0) == (split == "test")
    n_rows, n_digits = shape
    drawn = [rng.choice(np.flatnonzero(in_split & (digits == k)), n_rows) for k in range(n_digits)]
    return images[np.transpose(drawn)]


def _generator(split: str) -> np.random.RandomState:
    """Seed each split on its own."""
    # Unlike Generator, RandomState promises the same stream in every version of NumPy.
    return np.random.RandomState(int(split == "test"))


def _overlaid_digits(split: str) -> Part:
    """One to three different digits on top of each other; the label set says which."""
    rng = _generator(split)
    shape = (_OVERLAID_ROWS[split], _OVERLAID_LABELS)
    images = _random_images(split, rng, shape)
    shuffled = rng.rand(*shape).argsort(axis=1)
    n_present = rng.randint(1, _MAX_OVERLAID_DIGITS + 1, size=(len(images), 1))
    present = shuffled < n_present
    X = (images * present[:, :, None]).max(axis=1)
    return X, pd.DataFrame(present.astype(int)).rename(columns=str)


def _blended_digits(split: str) -> Part:
    """A weighted mean of the digits 0 to 4; the ranking orders them by weight."""
    rng = _generator(split)
    images = _random_images(split, rng, (_BLENDED_ROWS[split], _BLENDED_LABELS))
    weights = rng.dirichlet(np.ones(_BLENDED_LABELS), size=len(images))
    X = (images * weights[:, :, None]).sum(axis=1)
    ranks = (-weights).argsort(axis=1).argsort(axis=1) + 1
    return X, pd.DataFrame(ranks).rename(columns=str)


EMBEDDED: dict[str, Callable[[str], Part]] = {
    "digits": partial(_classes, load_digits),
    "iris": partial(_classes, load_iris),
    "wine": partial(_classes, load_wine),
    "overlaid-digits": _overlaid_digits,
    "blended-digits": _blended_digits,
}
