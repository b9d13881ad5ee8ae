"""Every snippet in the manual and in docstrings, and every example. Run by `make test-docs`."""

import doctest
import re
import subprocess
import sys

import pytest
from matplotlib import pyplot

import skbms
from benchmarks.harness import ROOT, data_file
from skbms import diagnostics, forecasting, model_selection, plot

pytestmark = pytest.mark.docs


def snippets(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))


def run(directory, *arguments):
    return subprocess.check_output([sys.executable, *map(str, arguments)], cwd=directory, text=True)


@pytest.mark.parametrize(
    "page",
    [p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if snippets(p)],
    ids=lambda p: p.name,
)
def test_snippets(page, tmp_path):
    (tmp_path / "page.py").write_text(snippets(page))
    assert run(tmp_path, "page.py").strip()


def public_objects():
    modules = (skbms, model_selection, forecasting, diagnostics, plot)
    return {name: getattr(module, name) for module in modules for name in module.__all__}


def test_every_public_class_has_an_example():
    classes = {name: item for name, item in public_objects().items() if isinstance(item, type)}
    assert len(classes) > 25
    assert not [name for name, item in classes.items() if ">>>" not in item.__doc__]


@pytest.mark.parametrize("name", [k for k, v in public_objects().items() if ">>>" in v.__doc__])
def test_docstrings(name):
    item = public_objects()[name]
    known = dict(vars(sys.modules[item.__module__]))
    example = doctest.DocTestParser().get_doctest(item.__doc__, known, name, None, None)
    assert not doctest.DocTestRunner().run(example).failed
    pyplot.close("all")


GOULBURN = "raw/mdba_405232C_mccoy_bridge_historical.csv"


@pytest.mark.parametrize(
    ("example", "files", "options", "expected"),
    [
        ("demo", [], "", "Chance of passing 850 on any day"),
        ("blog_comparison", [], "", "true polynomial is better than linear"),
        ("sales", [], "", "skbms is the best"),
        ("paper_tables", ["murray_daily.csv"], "", "Table 4"),
        ("tutorial", [GOULBURN], "", "The chance of passing the threshold from 2024"),
        ("oxygen", [GOULBURN], "", "Chance of low oxygen"),
        (
            "forecast_csv",
            ["murray_daily.csv"],
            "--target ec_murray_bridge --lead 14 --today 2020-08-04 "
            "--inputs ec_murray_bridge:0,7 ec_morgan",
            "2020-08-18",
        ),
    ],
)
def test_examples(example, files, options, expected, tmp_path):
    paths = [data_file(f"water/{name}") for name in files]
    assert expected in run(tmp_path, ROOT / "examples" / f"{example}.py", *paths, *options.split())
