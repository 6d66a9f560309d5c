"""The one way in which the library compiles a loop. Importing numba is slow, so import it late."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, cast

lazy from numba import njit


def compiled[Function: Callable[..., Any]](**numba_options: Any) -> Callable[[Function], Function]:
    """Make a decorator that compiles a function on its first call, to run without the GIL.

    The machine code is cached on disk. Where numba finds no folder that it may write to, each
    process compiles anew. Without numba, as on an Intel Mac, the function stays plain Python.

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
        if find_spec("numba") is None:
            return function
        try:
            return cast(Function, njit(cache=True, **options)(function))
        except RuntimeError:  # numba has no narrower exception for "nowhere to cache"
            return cast(Function, njit(**options)(function))

    return decorator
