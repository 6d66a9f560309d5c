"""The unit of an experiment: one call, remembered under a hash of its arguments and its code."""

import csv
import os
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata, resources
from itertools import product
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from pwcore.experiments.runner.fingerprint import Fingerprint, Fingerprinter
from pwcore.experiments.runner.store import MISSING, cache_folder, read_result, write_result

#: A new version of any of these can change a result, even of code that does not name it.
PACKAGES = ("numpy", "scipy", "scikit-learn", "pandas")

_running: ContextVar[Task | None] = ContextVar("running", default=None)
_version = cache(metadata.version)


@dataclass(frozen=True)
class Task:
    """One call ``function(**arguments)`` that returns ``{table name: DataFrame}``.

    Its result is cached until an argument changes, or any function, class or constant that the
    function and the arguments reach by name. Comments and docstrings do not count.

    Parameters
    ----------
    function : callable
        Defined at the top level of a module, script or notebook, and deterministic.
    arguments : mapping, optional
        Anything that can be pickled. An estimator counts by its parameters and its code.
    revision : int, default=1
        Raise it after a change outside the code, such as to a file that the function reads.
    datasets : sequence of str, optional
        The data sets that it loads. A missing one is reported before any work starts.
    packages : sequence of str, optional
        Distributions whose versions matter although the code does not name them.
    alone : bool, default=False
        Run in the main process while no other task runs, for tasks that measure time.
    """

    function: Callable[..., Any]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    revision: int = 1
    datasets: Sequence[str] = ()
    packages: Sequence[str] = ()
    alone: bool = False

    def fingerprint(self, fingerprinter: Fingerprinter | None = None) -> Fingerprint:
        """Hash all that the result depends on.

        Parameters
        ----------
        fingerprinter : Fingerprinter, optional
            One that many tasks share reads their common code once.

        Returns
        -------
        fingerprint : Fingerprint
        """
        settings = (
            self.function,
            sorted(self.arguments.items()),
            self.revision,
            [_checksums(name) for name in self.datasets],
            [_version(package) for package in (*PACKAGES, *self.packages)],
            (platform.node(), os.cpu_count()) if self.alone else None,
        )
        return (fingerprinter or Fingerprinter()).take(settings)

    def cache_path(self, fingerprinter: Fingerprinter | None = None) -> Path:
        """Name the file that holds the result of exactly this call and this code.

        Parameters
        ----------
        fingerprinter : Fingerprinter, optional
            As for `fingerprint`.

        Returns
        -------
        path : Path
            A file in the function's own folder of the cache. It need not exist.
        """
        name = f"{self.function.__module__}.{self.function.__qualname__}"
        if "<" in name:
            raise ValueError(f"A task's function must be defined at module level, not as {name}.")
        return cache_folder() / name / f"{joblib.hash(self.fingerprint(fingerprinter))}.joblib"

    def compute(self) -> Any:
        """Call the function as a run does: with `cached` active, and on one thread unless alone.

        Returns
        -------
        result : object
            What the function returns.
        """
        with ExitStack() as stack:
            stack.callback(_running.reset, _running.set(self))
            if not self.alone:
                stack.enter_context(threadpool_limits(1))
                # Otherwise joblib would hand the task's inner loops to the run's workers.
                stack.enter_context(joblib.parallel_config(backend="threading", n_jobs=1))
            return self.function(**self.arguments)


def task_grid(
    function: Callable[..., Any],
    axes: Mapping[str, Iterable[Any]],
    /,
    *,
    packages: Sequence[str] = (),
    alone: bool = False,
    **fixed: Any,
) -> list[Task]:
    """List a task for each combination of the axes' values, with the last axis varying fastest.

    Parameters
    ----------
    function : callable
        As for `Task`.
    axes : mapping
        The values that each varied argument takes.
    packages, alone
        As for `Task`.
    **fixed
        The arguments that all tasks share.

    Returns
    -------
    tasks : list of Task
        An argument called ``dataset`` is also listed in the task's ``datasets``.
    """
    tasks = []
    for values in product(*axes.values()):
        arguments = dict(zip(axes, values, strict=True), **fixed)
        datasets = [arguments["dataset"]] if "dataset" in arguments else []
        tasks.append(Task(function, arguments, datasets=datasets, packages=packages, alone=alone))
    return tasks


def cached(function: Callable[..., Any], /, *, revision: int = 1, **arguments: Any) -> Any:
    """Return ``function(**arguments)``, from the cache if a task has asked for it before.

    This is for costly steps that tasks share, such as pair scores. A step depends on its own code
    alone, so it outlives an edit to the rest of its task. Outside a run it simply calls the
    function, so that tests and notebooks always compute afresh.

    Parameters
    ----------
    function : callable
        As for `Task`, but it may return anything that can be pickled.
    revision : int, default=1
        As for `Task`.
    **arguments
        As for `Task`.

    Returns
    -------
    result : object
    """
    task = _running.get()
    if task is None:
        return function(**arguments)
    path = Task(function, arguments, revision, task.datasets).cache_path()
    result = read_result(path)
    if result is MISSING:
        result = function(**arguments)
        write_result(result, path)
    return result


@cache
def _checksums(dataset: str) -> list[str]:
    """Return the hashes to which a data set's files are pinned."""
    listing = (resources.files("pwcore.datasets") / "files.csv").read_text(encoding="utf-8")
    files = csv.DictReader(listing.splitlines())
    return [file["sha256"] for file in files if file["name"] in (dataset, f"ranking/{dataset}")]
