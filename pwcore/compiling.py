"""The one way in which the library compiles a loop. Importing numba is slow, so import it late."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compiled[Function: Callable[..., Any]](**numba_options: Any) -> Callable[[Function], Function]:
    """Make a decorator that compiles a function on its first call, to run without the GIL.

    The machine code is cached on disk. Where numba finds no folder that it may write to, each
    process compiles anew.

    Parameters
    ----------
    **numba_options
        Passed on to `numba.njit`, such as ``fastmath``.

    Returns
    -------
    decorator : callable
    """
    options = {"nogil": True, **numba_options}

    def decorator(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:  # numba has no narrower exception for "nowhere to cache"
            return cast(Function, njit(**options)(function))

    return decorator
