"""Run the studies: python -m benchmarks [--quick] [--data DIR] [study ...]"""

import argparse
import os

from . import (
    accuracy,
    arena,
    classes,
    comparison,
    entry_points,
    evidence,
    explanations,
    genetic,
    networks,
    plots,
    pretrained,
    records,
    search,
    speed,
    tables,
)
from .harness import ROOT, MissingData, markdown

STUDIES = {
    name: study
    for module in (
        tables,
        records,
        networks,
        pretrained,
        classes,
        arena,
        accuracy,
        search,
        evidence,
        genetic,
        comparison,
        explanations,
        speed,
        entry_points,
    )
    for name, study in module.STUDIES.items()
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="study", help=f"of {', '.join(STUDIES)}")
    parser.add_argument("--quick", action="store_true", help="a small subset, printed only")
    parser.add_argument("--data", help="the data directory (default: ../shared/data)")
    options = parser.parse_args()
    if unknown := set(options.studies) - set(STUDIES):
        parser.error(f"unknown studies: {sorted(unknown)}")
    if options.data:
        os.environ["SKBMS_DATA"] = options.data
    results = ROOT / "docs" / "results"
    for name in options.studies or STUDIES:
        try:
            rows = list(STUDIES[name](options.quick))
        except MissingData as reason:
            print(f"{name}: skipped, because {reason}\n")
            continue
        print(f"{name}\n\n{markdown(rows)}", flush=True)
        if not options.quick:
            (results / f"{name}.md").write_text(markdown(rows))
            if name in plots.PLOTS:
                plots.PLOTS[name](rows).savefig(results / f"{name}.png", dpi=90)


if __name__ == "__main__":
    main()
