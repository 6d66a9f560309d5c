"""Clocks and gauges for the studies that measure time and memory.

A peer may run this file under an earlier Python, so it imports nothing from pwcore.
"""

import os
import platform
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_info


def best_time(
    call: Callable[[], object],
    budget: float = 0.6,
    at_most: int = 25,
    clock: Callable[[], float] = perf_counter,
) -> float:
    """Return the shortest time of a call that is repeated until the budget is spent.

    Parameters
    ----------
    call : callable
        Takes no arguments, and is called at least once.
    budget : float, default=0.6
        The seconds after which no further call starts.
    at_most : int, default=25
        The most calls.
    clock : callable, default=time.perf_counter
        Wall time by default. ``time.process_time`` gives the CPU time of this process.

    Returns
    -------
    seconds : float
    """
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < at_most):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    """Return the best wall time of a call.

    Parameters
    ----------
    function : callable
    *arguments
        What it is called with.

    Returns
    -------
    float
    """
    return best_time(partial(function, *arguments), budget=3, at_most=200)


def time_model(model: Any, split: Any) -> pd.DataFrame:
    """Time a model's fit and its predictions.

    Parameters
    ----------
    model : classifier
        It is cloned.
    split : Split
        Or any object with its four fields.

    Returns
    -------
    DataFrame
        The ``seconds`` of each ``operation``, and the model's test ``error``. Where a model has no
        probabilities its ``predict`` stands in, and ``timed`` says so.
    """
    model = clone(model)
    times = {"fit": seconds(model.fit, split.X, split.y)}
    error = np.mean(model.predict(split.X_test) != split.y_test)  # this also warms any cache
    times["predict"] = seconds(model.predict, split.X_test)
    times["predict one row"] = seconds(model.predict, split.X_test[:1])
    timed = {operation: operation for operation in times}
    if hasattr(model, "predict_proba"):
        times["predict_proba"] = seconds(model.predict_proba, split.X_test)
        timed |= {"fit": "fit with probabilities", "predict_proba": "predict_proba"}
    else:
        times["predict_proba"] = times["predict"]
        timed["predict_proba"] = "predict"
    table = pd.DataFrame({"timed": timed, "seconds": times, "error": error})
    return table.reset_index(names="operation")


def run_python(program: str, python: str | None = None) -> str:
    """Run a program in a fresh interpreter, and return what it prints.

    Parameters
    ----------
    program : str
        Python source. The cache does not follow the code that it names.
    python : str, optional
        The interpreter's path; by default this one's.

    Returns
    -------
    output : str
    """
    return subprocess.check_output([python or sys.executable, "-c", program], text=True)


def peak_memory(program: str) -> float:
    """Return the most resident memory that a program holds at once.

    Parameters
    ----------
    program : str
        As for `run_python`.

    Returns
    -------
    gibibytes : float
        NaN on a platform without the module `resource`, such as Windows.
    """
    if find_spec("resource") is None:
        return float("nan")
    # A child inherits its parent's peak, so a small process goes in between.
    peak = run_python(
        "import resource, subprocess, sys\n"
        f"subprocess.run([sys.executable, '-c', {program!r}], check=True)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(peak) / (2**30 if sys.platform == "darwin" else 2**20)


def hardware() -> str:
    """Describe the processor and the linear algebra library.

    Returns
    -------
    description : str
    """
    processor = platform.processor() or platform.machine()
    details = Path("/proc/cpuinfo")
    if details.exists():
        names = [line for line in details.read_text().splitlines() if line.startswith("model name")]
        processor = names[0].partition(":")[2].strip() if names else processor
    blas = {
        f"{pool['internal_api']} {pool.get('architecture') or ''}".strip()
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return f"{processor}; {os.cpu_count()} cores; {', '.join(sorted(blas))}"
