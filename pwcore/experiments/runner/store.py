"""Where results live, and how they are written so that an interruption loses nothing."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

# The command's --help imports this module, and should not wait for these.
lazy import joblib
lazy import pandas as pd

PACKAGE = Path(__file__).resolve().parents[2]
#: What `read_result` gives for a result that has to be computed. None can be a result.
MISSING = object()


def find_checkout() -> Path | None:
    """Return the checkout around the working folder, else the one pwcore is imported from.

    Returns
    -------
    checkout : Path or None
    """
    here = Path.cwd()
    for folder in (here, *here.parents, PACKAGE.parent):
        if (folder / "pwcore" / "experiments").is_dir() and (folder / "notebooks").is_dir():
            return folder
    return None


def results_folder() -> Path:
    """Return ``notebooks/results`` of the checkout, or ``./pwcore-results`` without one.

    Returns
    -------
    folder : Path
    """
    checkout = find_checkout()
    return checkout / "notebooks" / "results" if checkout else Path.cwd() / "pwcore-results"


def cache_folder() -> Path:
    """Return ``PWCORE_CACHE`` if set, else ``.pwcore-cache`` in the checkout or working folder.

    Returns
    -------
    folder : Path
    """
    if chosen := os.environ.get("PWCORE_CACHE"):
        return Path(chosen).absolute()
    return (find_checkout() or Path.cwd()) / ".pwcore-cache"


@contextmanager
def replace_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is completely written.

    Parameters
    ----------
    path : Path

    Yields
    ------
    file : binary file
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_result(result: Any, path: Path) -> None:
    """Put a result in the cache, whole or not at all.

    Parameters
    ----------
    result : object
        Anything that can be pickled.
    path : Path
    """
    with replace_atomically(path) as file:
        joblib.dump(result, file)


def read_result(path: Path) -> Any:
    """Return a cached result, or `MISSING` if its file is absent, empty or cut short.

    Parameters
    ----------
    path : Path

    Returns
    -------
    result : object
    """
    try:
        return joblib.load(path)
    except Exception:  # a damaged pickle can raise nearly anything
        return MISSING


def write_table(rows: pd.DataFrame, path: Path) -> None:
    """Write plain CSV, with six significant digits.

    Parameters
    ----------
    rows : DataFrame
    path : Path
    """
    with replace_atomically(path) as file:
        rows.to_csv(file, index=False, float_format="%.6g", lineterminator="\n")


def read_table(name: str, folder: str | Path | None = None) -> pd.DataFrame:
    """Read a stored table.

    Parameters
    ----------
    name : str
        The table's name, without ``.csv``.
    folder : path, optional
        By default the folder that ``pwcore reproduce`` writes to or, if the table is not there,
        the book's tables that are installed with pwcore.

    Returns
    -------
    table : DataFrame
    """
    path = Path(folder or results_folder()) / f"{name}.csv"
    installed = PACKAGE / "results" / path.name
    if folder is None and not path.is_file() and installed.is_file():
        path = installed
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no table {path}. `pwcore reproduce` computes the tables."
        )
    # Only an empty field is missing: "None" and "NA" can be the names of things.
    return pd.read_csv(path, keep_default_na=False, na_values=[""])
