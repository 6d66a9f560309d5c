"""Time the ``SVC`` of scikit-learn-intelex, which has no build for Python 3.15."""

import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from pwcore.experiments.runner import timing
from pwcore.experiments.splits import Split

PROGRAM = """\
import runpy, types, numpy, sklearnex.svm
time_model = runpy.run_path({timing!r})["time_model"]
split = types.SimpleNamespace(**numpy.load({rows!r}))
time_model(sklearnex.svm.SVC(), split).to_csv({times!r}, index=False)
"""


def find_intel_python() -> str | None:
    """Return ``PWCORE_INTELEX_PYTHON``, or this interpreter if it has scikit-learn-intelex.

    Returns
    -------
    path : str or None
    """
    own = sys.executable if find_spec("sklearnex") else None
    return os.environ.get("PWCORE_INTELEX_PYTHON") or own


def time_intel_svc(python: str, split: Split) -> pd.DataFrame:
    """Run `time_model` in another interpreter, which needs no pwcore.

    Parameters
    ----------
    python : str
        The path of an interpreter that has scikit-learn-intelex and pandas.
    split : Split
        With dense features.

    Returns
    -------
    DataFrame
        As from `time_model`.
    """
    # Class numbers, since an array of objects would need a pickle that both sides can read.
    codes = np.unique(np.concatenate([split.y, split.y_test]), return_inverse=True)[1]
    y, y_test = np.split(codes, [len(split.y)])
    with tempfile.TemporaryDirectory() as folder:
        rows = str(Path(folder, "rows.npz"))
        times = str(Path(folder, "times.csv"))
        np.savez(rows, X=split.X, y=y, X_test=split.X_test, y_test=y_test)
        timing.run_python(PROGRAM.format(timing=timing.__file__, rows=rows, times=times), python)
        return pd.read_csv(times)
