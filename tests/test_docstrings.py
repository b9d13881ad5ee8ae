"""Every public parameter is described."""

import inspect
import re

import pytest

import skbms
from skbms import datasets, diagnostics, forecasting, inspection, metrics, model_selection, plot

#: Users get these from other calls, and never build them.
RESULTS = {
    "Comparison",
    "Contrast",
    "DatasetComparison",
    "Explanation",
    "Hindcast",
    "LeaveOneOut",
    "Redundancy",
}


def public_calls():
    modules = (
        skbms,
        datasets,
        diagnostics,
        forecasting,
        inspection,
        metrics,
        model_selection,
        plot,
    )
    objects = {name: getattr(module, name) for module in modules for name in module.__all__}
    for name, item in objects.items():
        if callable(item) and name not in RESULTS:
            yield item
        if isinstance(item, type):
            for key, method in inspect.getmembers(item, callable):
                if key[0] != "_" and str(getattr(method, "__module__", "")).startswith("skbms"):
                    yield method


CALLS = {call.__qualname__: call for call in public_calls()}


@pytest.mark.parametrize("name", CALLS)
def test_every_parameter_is_described(name):
    entries = re.findall(r"^(\S.*?) : .*\n    \S", inspect.getdoc(CALLS[name]), re.M)
    described = {parameter for entry in entries for parameter in entry.split(", ")}
    assert set(inspect.signature(CALLS[name]).parameters) - {"self"} <= described
