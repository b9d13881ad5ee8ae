"""Every snippet in the manual, and every example. Run by `make test-docs`."""

import re
import subprocess
import sys

import pytest

from benchmarks.harness import ROOT, data_file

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


@pytest.mark.parametrize(
    ("example", "files", "options", "expected"),
    [
        ("demo", [], "", "Share inside the 90% interval"),
        ("blog_comparison", [], "", "true polynomial is better than linear"),
        ("paper_tables", ["murray_daily.csv"], "", "Table 4"),
        (
            "tutorial",
            ["raw/sa_dew_A4261162_ECRec.csv", "raw/mdba_flowtosa_historical.csv"],
            "",
            "Days above 400",
        ),
        (
            "forecast_csv",
            ["murray_daily.csv"],
            "--target ec_murray_bridge --lead 14 --inputs ec_murray_bridge:0,7 ec_morgan",
            "90% intervals cover",
        ),
    ],
)
def test_examples(example, files, options, expected, tmp_path):
    paths = [data_file(f"water/{name}") for name in files]
    assert expected in run(tmp_path, ROOT / "examples" / f"{example}.py", *paths, *options.split())
