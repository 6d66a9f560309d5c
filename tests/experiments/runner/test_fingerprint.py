"""Which edits make a task run again, and which do not."""

import os
import re
import subprocess
import sys
import threading
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from pwcore import PairScorer, PairwiseClassifier
from pwcore.aggregators import AGGREGATORS, WeightedVoting
from pwcore.experiments import Task, compare_aggregators, run
from pwcore.experiments.runner.fingerprint import Fingerprinter

HELPERS = """
LIMIT = 10
def by_attribute(): return 11
def imported_late(): return LIMIT
def never_used(): return 12
def imported_lazily(): return 13
def through_lazy_module(): return 14
"""

NOTEBOOK = '''
import contextlib, dataclasses, enum, functools, os, threading
import numba, numpy as np, pandas as pd
from sklearn.base import BaseEstimator
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.utils.metaestimators import available_if
import edited_helpers
lazy import edited_helpers as lazy_helpers
lazy import a_missing_extra
lazy from edited_helpers import imported_lazily
from pwcore.experiments import Task, cached, run

SETTINGS = {"scale": 20, "steps": [lambda x: x + 21, lambda x: x * 22]}
TABLE = np.array([23.0])
LOCK = threading.Lock()
LOG = []
UNUSED = 24

class Kind(enum.Enum):
    ONE = 25

@dataclasses.dataclass
class Options:
    """Some options."""
    depth: int = 26

class Base(BaseEstimator):
    def inherited(self): return 27

class Learner(Base):
    power = 28
    def __init__(self, c=0): self.c = c
    @property
    def size(self):
        """The size."""
        return 29
    @functools.cached_property
    def area(self):
        """The area."""
        return 30
    @staticmethod
    def fixed(): return 31
    @available_if(lambda self: self.c < 32)
    def predict(self): return 33

Made = type("Made", (SVC,), {"extra": 34})

def make_adder(amount):
    return lambda x: x + amount
add = make_adder(35)

@functools.cache
def remembered(): return 36

@contextlib.contextmanager
def context(): yield 37

@numba.njit(fastmath=False)
def compiled(): return 38

@functools.wraps(np.mean)
def mean(x): return 39

def recursive(n): return recursive(n - 1) if n else 40
def squash(x): return x / 41
halve = functools.partial(pow, exp=42)

def step(offset=43, *, shift=44):
    LOG.append("step")
    return offset + shift

def task(learner, transformer):
    """Compute a row."""
    from edited_helpers import imported_late
    # A comment.
    class Local:
        """A local class."""
    def inner():
        return [45 for _ in range(1) if learner.c in {"a", "b", "c"}]
    used = (SETTINGS, TABLE, LOCK, Kind, Options, Made, add, remembered, context, compiled)
    used += (mean, recursive, halve, edited_helpers.by_attribute(), np.floor(1.5))
    used += (imported_lazily(), lazy_helpers.through_lazy_module(), lambda: a_missing_extra)
    LOG.append("task")
    return {"t": pd.DataFrame({"x": [cached(step) + 46], "process": os.getpid()})}

TASK = Task(task, {"learner": Learner(c=47), "transformer": FunctionTransformer(squash)})
'''


@pytest.fixture
def execute(monkeypatch, tmp_path):
    """Run the helpers and the notebook after an edit, as a kernel runs cells: with no file."""
    monkeypatch.setenv("PWCORE_CACHE", str(tmp_path / "cache"))

    def execute(old="", new=""):
        assert not old or (HELPERS + NOTEBOOK).count(old) == 1
        for name, source in [("edited_helpers", HELPERS), ("edited_notebook", NOTEBOOK)]:
            module = ModuleType(name)
            monkeypatch.setitem(sys.modules, name, module)
            exec(source.replace(old, new), vars(module))
        return module

    return execute


def fingerprint(value):
    return Fingerprinter().take(value)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[(str(number), "99") for number in (10, 11, 13, 14, 20, 21, 22, 23, *range(25, 48))],
        ("np.floor", "np.ceil"),
        ("fastmath=False", "fastmath=True"),
        ("offset + shift", "offset - shift"),
        ("offset + shift", "offset + offset"),
        ('"b", "c"', '"b", "d"'),
        ("class Learner(Base)", "class Learner(BaseEstimator)"),
        ("lambda x: x + 21, lambda x: x * 22", "lambda x: x * 22, lambda x: x + 21"),
    ],
)
def test_an_edit_that_the_task_reaches_changes_its_key(execute, old, new):
    assert execute().TASK.cache_path() != execute(old, new).TASK.cache_path()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# A comment.", "# Another comment,\n\n    # on more lines."),
        ('"""Compute a row."""', '"""Compute\n\n    it."""'),
        ('"""Compute a row."""', ""),
        ('    LOG.append("step")', '    """A new docstring."""\n    LOG.append("step")'),
        *[
            (text, "Other.")
            for text in ("Some options.", "The size.", "The area.", "A local class.")
        ],
        ("def squash(x):", "def squash(x: float) -> float:"),
        ("def predict(self):", "def predict(self) -> int:"),
        ("def remembered():", "def remembered() -> int:"),
        ("def compiled():", "def compiled() -> int:"),
        ("def context():", "def context() -> int:"),
        ("def fixed():", "def fixed() -> int:"),
        ("def area(self):", "def area(self) -> int:"),
        ("return 12", "return 99"),
        ("UNUSED = 24", "def added(): pass"),
    ],
)
def test_text_and_code_out_of_reach_change_nothing(execute, old, new):
    assert execute().TASK.cache_path() == execute(old, new).TASK.cache_path()


def test_running_changes_no_key_but_a_setting_changed_in_place_does(execute):
    notebook = execute()
    before = notebook.TASK.cache_path()
    run([notebook.TASK])
    notebook.remembered()
    assert notebook.TASK.cache_path() == before
    notebook.SETTINGS["scale"] = 0
    assert notebook.TASK.cache_path() != before


def test_a_step_outlives_an_edit_to_its_task_and_not_one_to_itself(execute):
    for edit, result, log in [
        ((), 43 + 44 + 46, ["task", "step"]),
        ((), 43 + 44 + 46, []),
        (("46", "0"), 43 + 44, ["task"]),
        (("44", "0"), 43 + 46, ["task", "step"]),
    ]:
        notebook = execute(*edit)
        assert run([notebook.TASK])["t"].x[0] == result
        assert log == notebook.LOG


def test_a_script_has_the_same_keys_in_its_workers_and_in_its_next_run(tmp_path):
    (tmp_path / "edited_helpers.py").write_text(HELPERS)
    # Locks, functools' caches and missing modules cannot be sent to another process.
    script = re.sub(r"@functools.cache\w*", "", NOTEBOOK).replace("threading.Lock()", "None")
    script = script.replace("lambda: a_missing_extra", "None")
    script += "print(run([TASK], jobs=2)['t'].process[0], os.getpid())"
    (tmp_path / "script.py").write_text(script)

    def start(hash_seed):
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed, "PWCORE_CACHE": "cache"}
        command = [sys.executable, "-W", "error::UserWarning", "script.py"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment).split()

    assert start("1")[0] == start("2")[0]


def test_a_scipy_distribution_keeps_its_key_whatever_the_global_generator_has_drawn():
    def tail():
        return stats.norm.sf(1) + frozen.sf(1) + distribution.sf(1, 10)

    frozen = stats.norm(0, 2)
    distribution = stats.ksone
    before = Fingerprinter().take(tail)
    tail()
    frozen.rvs(3)
    assert Fingerprinter().take(tail) == before
    frozen.random_state = 0
    assert Fingerprinter().take(tail) != before


def test_data_counts_by_content():
    def values():
        matrix = np.arange(6.0).reshape(2, 3)
        loop = []
        loop.append(loop)
        return [
            *(matrix, matrix.T, matrix.reshape(3, 2), matrix.astype("float32"), matrix.tolist()),
            *(sparse.csr_array(matrix), sparse.csr_array(-matrix), matrix.astype(object)),
            *(pd.DataFrame(matrix), pd.DataFrame(matrix, columns=list("abc")), pd.Series(["a"])),
            *(pd.Series(["b"]), pd.Series(["a"], dtype="category"), 1, 1.0, True, "1", b"1", loop),
            *(np.random.RandomState(0), np.random.RandomState(1), SVC().fit, SVC(C=2).fit),
        ]

    prints = [fingerprint(value) for value in values()]
    assert len(set(prints)) == len(prints)
    assert prints == [fingerprint(value) for value in values()]


def test_an_argument_that_cannot_be_hashed_is_refused():
    with pytest.raises(TypeError, match="holds a lock"):
        fingerprint({"argument": threading.Lock()})


def compare(rules):
    X, y = load_iris(return_X_y=True)
    return {"t": compare_aggregators(LogisticRegression(alpha=100), X, y, rules, cv=2)}


def test_a_new_or_edited_rule_costs_no_refit_and_an_edited_scorer_does(monkeypatch, tmp_path):
    monkeypatch.setenv("PWCORE_CACHE", str(tmp_path))

    def run_and_count_fits(*rules):
        table = run([Task(compare, {"rules": rules})])["t"]
        return table.error.mean(), len(list(tmp_path.glob("*.score_fold/*")))

    error, fits = run_and_count_fits("weighted")
    assert fits == 2
    monkeypatch.setitem(AGGREGATORS, "new", WeightedVoting)
    monkeypatch.setattr(PairwiseClassifier, "predict", lambda self, X: None)
    assert run_and_count_fits("weighted", "new") == (pytest.approx(error), 2)

    votes = WeightedVoting._votes
    monkeypatch.setattr(WeightedVoting, "_votes", lambda self, scores: -votes(self, scores))
    assert run_and_count_fits("weighted") == (pytest.approx(1, abs=0.05), 2)

    transform = PairScorer.transform
    monkeypatch.setattr(PairScorer, "transform", lambda self, X: 1 - transform(self, X))
    assert run_and_count_fits("weighted") == (pytest.approx(error), 4)


def fit_peer():
    return SVC().fit(*load_iris(return_X_y=True))


def test_a_peer_outlives_an_edit_to_the_core(monkeypatch):
    before = Task(fit_peer).cache_path()
    monkeypatch.setattr(PairScorer, "fit", lambda self, X, y: self)
    assert Task(fit_peer).cache_path() == before


def test_a_module_imported_inside_a_function_counts_whole(execute):
    def late():
        import edited_helpers

        return edited_helpers.never_used()

    execute()
    before = fingerprint(late)
    execute("return 12", "return 99")
    assert fingerprint(late) != before
