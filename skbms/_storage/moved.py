"""A pickle names the module of each class, so the modules of earlier releases must resolve."""

import sys

#: Each former module, and the one that now holds its classes.
_MOVED = {
    "_bayesian_mlp": "_estimators.regressor",
    "_classifier": "_estimators.classifier",
    "_ga_mlp": "_estimators.genetic",
    "_report": "_utils.reports",
    "model_selection._search": "search._search",
}


def register_former_modules() -> None:
    """Call this once the present modules are imported."""
    for old, new in _MOVED.items():
        sys.modules[f"skbms.{old}"] = sys.modules[f"skbms.{new}"]
