"""Compiled code is cached where it can be, and works where it cannot."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pwcore
from pwcore.compiling import compiled

PROGRAM = """
import pwcore
from pwcore.aggregators import bradley_terry, newton
from pwcore.learners import C45Tree, SigmoidNetwork, WeightedNeighbors

print(pwcore.__file__)
print(newton._solve_laplacian.stats.cache_path)
print(bradley_terry([5 / 8, 5 / 7, 3 / 5]))
for learner in C45Tree(), SigmoidNetwork(), WeightedNeighbors(1):
    print(learner.fit([[0], [1]] * 50, [0, 1] * 50).predict([[1], [0]]))
"""


def test_a_read_only_install_without_a_home_works(tmp_path):
    package = tmp_path / "pwcore"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(pwcore.__file__).parent, package, ignore=ignored)
    # A file in a folder's place stops every user, where permissions do not stop root.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(home))
    environment |= {"NUMBA_CACHE_DIR": str(home), "NUMBA_OPT": "0"}  # compiles sooner
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.stdout.splitlines() == [
        str(package / "__init__.py"),
        "None",
        "[0.5 0.3 0.2]",
        *["[1 0]"] * 3,
    ], result.stderr


def test_the_loops_run_without_numba():
    program = PROGRAM.replace("print(newton._solve_laplacian.stats.cache_path)", "")
    program = f"import sys; sys.modules['numba'] = None{program}"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.splitlines()[1:] == ["[0.5 0.3 0.2]", *["[1 0]"] * 3], result.stderr


def test_a_second_compilation_comes_from_the_cache(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text("def double(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("doubling")
    first, second = (compiled()(module.double) for _ in range(2))
    assert first(2) == second(2) == 4
    assert not first.stats.cache_hits
    assert second.stats.cache_hits
