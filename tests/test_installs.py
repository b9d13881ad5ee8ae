"""Real installs outside the checkout. Run by `make test-installs`; they need a package index."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from benchmarks.harness import ROOT

pytestmark = pytest.mark.installs

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OLDEST = [
    requirement.partition(",")[0].replace(">=", "==") for requirement in PROJECT["dependencies"]
]
WITHOUT_EXTRAS = """
import importlib.util
from skbms import BayesFactorSearchCV, BayesianMLPRegressor, GAMLPRegressor, compare_scores, plot
from skbms.datasets import make_teacher
assert not importlib.util.find_spec("matplotlib")
X, y = make_teacher(200, random_state=0)
search = BayesFactorSearchCV(BayesianMLPRegressor(random_state=0), {"hidden_layer_sizes": [0, 2]})
print(search.fit(X, y).summary(), search.predict_interval(X[:3]))
print(compare_scores({"a": [1.5, 2.5], "b": [2.0, 4.0]}, greater_is_better=True, n_splits=2))
try:
    plot.EvolutionDisplay.from_estimator(GAMLPRegressor(1).fit(X, y))
except ImportError as error:
    print(error)
"""


def interpreter(version):
    """From pyenv, whose shims run only the selected version, or else from the PATH."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = max(pyenv.glob(f"versions/{version}.*/bin/python"), default=None)
    return (
        found
        or shutil.which(f"python{version}")
        or pytest.skip(f"Python {version} is not installed")
    )


def source(kind, directory):
    if kind == "git":
        return f"git+{ROOT.as_uri()}"
    copy = shutil.copytree(
        ROOT,
        directory / "copy",
        ignore=shutil.ignore_patterns(".*", "__pycache__", "runs", "build"),
    )
    subprocess.check_call(
        [sys.executable, "-m", "build", f"--{kind}", "-o", directory / "dist", copy]
    )
    return next((directory / "dist").iterdir())


@pytest.mark.parametrize(
    ("version", "kind", "pins"),
    [("3.14", "wheel", OLDEST), ("3.15", "sdist", []), ("3.15", "git", [])],
)
def test_install(version, kind, pins, tmp_path):
    subprocess.check_call([interpreter(version), "-m", "venv", tmp_path / "env"])
    python = tmp_path / "env" / "bin" / "python"
    subprocess.check_call([python, "-m", "pip", "install", "-q", source(kind, tmp_path), *pins])
    assert next((tmp_path / "env").rglob("skbms/py.typed"))

    # Two first runs at once, which race to write the compiled cache.
    command = [python, "-c", WITHOUT_EXTRAS]
    runs = [
        subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) for _ in "ab"
    ]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second
    assert "Choose 2 units" in first
    assert "pip install matplotlib" in first

    # A file where each cache directory should be stops even root from writing there.
    caches = next((tmp_path / "env").rglob("skbms/_core")).parent.rglob("__pycache__")
    for cache in (caches := list(caches)):
        shutil.rmtree(cache)
        cache.touch()
    homeless = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(cache))
    assert subprocess.check_output(command, cwd=tmp_path, env=homeless, text=True) == first

    if kind == "git":  # its Python and libraries are those of the sdist, for which the rest is run
        return

    # The tests that lean hardest on the dependencies, against the installed package.
    for cache in caches:
        cache.unlink()
    tools = ["pytest", "hypothesis", "matplotlib", "pyarrow", "tabulate", "jinja2"]
    subprocess.check_call([python, "-m", "pip", "install", "-q", *tools, *pins])
    for name in ("tests", "benchmarks", "examples"):
        shutil.copytree(
            ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("runs", "__pycache__")
        )
    files = [
        f"tests/test_{name}.py" for name in ("kernels", "scikit_learn", "stored", "plots", "search")
    ]
    files.append("tests/test_schema.py::test_arrow_tables_in_samples_and_folds")
    subprocess.check_call(
        [python, "-m", "pytest", "-q", "--disable-warnings", *files], cwd=tmp_path
    )
