"""Threads: the linear algebra libraries' and our own.

numpy and scipy each bring a pool of threads that spin while they wait. Work that alternates
between the two, or runs in threads of its own, is quicker without them.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # finding the libraries takes milliseconds


class _SharedLimit:
    """BLAS has one setting for the process, so the first caller sets it, the last restores it."""

    lock = Lock()
    holders = 0
    restore = ExitStack()


def allowed_threads() -> int:
    """Ask how many threads the environment, or an enclosing joblib call, lets a library use.

    Returns
    -------
    n_threads : int
    """
    return min((pool["num_threads"] for pool in _pools().info()), default=1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep linear algebra on the calling thread.

    Returns
    -------
    context : context manager
        Several threads may be inside it at once.
    """
    with _SharedLimit.lock:
        if not _SharedLimit.holders:
            _SharedLimit.restore.enter_context(_pools().limit(limits=1, user_api="blas"))
        _SharedLimit.holders += 1
    try:
        yield
    finally:
        with _SharedLimit.lock:
            _SharedLimit.holders -= 1
            if not _SharedLimit.holders:
                _SharedLimit.restore.close()


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int | None = None
) -> list[Result]:
    """Call a function that frees the GIL on several items at once.

    After an error or Ctrl+C no further call starts, and those under way are waited for.

    Parameters
    ----------
    function : callable
    items : sequence
    n_threads : int, optional
        By default, as many as BLAS may use.

    Returns
    -------
    results : list
    """
    if len(items) < 2 or (n_threads := n_threads or allowed_threads()) == 1:
        return [function(item) for item in items]
    config = get_config()

    def call(item: Item) -> Result:
        with config_context(**config):
            return function(item)

    with one_blas_thread():
        pool = ThreadPoolExecutor(n_threads)
        try:
            return list(pool.map(call, items))
        finally:
            pool.shutdown(cancel_futures=True)
