"""The warnings that the peers are known to give on the benchmark sets."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_peers() -> Iterator[None]:
    """Hide those warnings, so that any other stands out."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*probability.*deprecated", FutureWarning)
        # A class of glass has fewer rows than there are folds.
        warnings.filterwarnings("ignore", "The least populated class", UserWarning)
        # Some labels occur only in the test rows.
        warnings.filterwarnings("ignore", "Label not .* is present in all", UserWarning)
        yield
