"""A table of results that prints well in a terminal and in a notebook."""

from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer


class Report(dict[str, Any]):
    """Columns by name, so ``pandas.DataFrame(report)`` works, with notes and a verdict.

    Attributes
    ----------
    notes : list of str
    verdict : str
    """

    def __init__(
        self,
        columns: Mapping[str, Any],
        verdict: str = "",
        notes: Sequence[str] = (),
        formats: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(columns)
        self.verdict, self.notes, self._formats = verdict, list(notes), dict(formats or {})

    def formatted(self) -> dict[str, list[str]]:
        """The columns as they print, for ``pandas.DataFrame`` to write as Markdown or LaTeX."""

        def show(name: str, value: Any) -> str:
            if not isinstance(value, float | np.floating):
                return str(value)
            return "-" if np.isnan(value) else format(value, self._formats.get(name, ".4g"))

        return {name: [show(name, v) for v in values] for name, values in self.items()}

    def _cells(self) -> list[list[str]]:
        """By column, headed by its name."""
        return [[name, *cells] for name, cells in self.formatted().items()]

    def _sentences(self) -> list[str]:
        return [text for text in (*self.notes, self.verdict) if text]

    def __repr__(self) -> str:
        columns = [
            [
                (str.ljust if isinstance(values[0], str) else str.rjust)(cell, width)
                for cell in cells
            ]
            for cells, values in zip(self._cells(), self.values(), strict=True)
            for width in [max(map(len, cells))]
        ]
        rows = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join([*rows, "", *self._sentences()]).rstrip()

    def _repr_html_(self) -> str:
        def text(content: str) -> str:  # a notebook would read $...$ as mathematics
            return escape(content).replace("$", "<span>$</span>")

        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{text(cell)}</{tag}>" for cell in cells) + "</tr>"

        head, *body = zip(*self._cells(), strict=True)
        rows = "".join(row("td", cells) for cells in body)
        notes = "".join(f"<p>{text(sentence)}</p>" for sentence in self._sentences())
        return f"<table><thead>{row('th', head)}</thead><tbody>{rows}</tbody></table>{notes}"


def probability(value: float) -> str:
    """For a sentence, as a table rounds it, but never as a certainty."""
    return "over 0.999" if round(value, 3) == 1 else f"{value:.3f}"


def distinct(names: list[str]) -> list[str]:
    """Numbers the names that occur more than once."""
    tally = Counter(names)
    return [name if tally[name] == 1 else f"{name} (#{k})" for k, name in enumerate(names)]


def _brief(value: Any) -> str:
    if isinstance(value, ColumnTransformer):  # a choice of inputs
        kept = [columns for _, step, columns in value.transformers if step != "drop"]
        return " + ".join(str(name) for columns in kept for name in np.ravel(columns))
    return " ".join(str(getattr(value, "__name__", value)).split())


def describe(params: dict[str, Any]) -> str:
    """A search candidate's name in tables and messages."""
    parts = []
    for key, value in params.items():
        name = key.rpartition("__")[2]
        if name != "hidden_layer_sizes":
            parts.append(f"{name}={_brief(value)}")
            continue
        size = "x".join(map(str, np.ravel(value)))
        parts.insert(0, "linear" if size in ("", "0") else f"{size} unit{'s' * (size != '1')}")
    return ", ".join(parts) or "the estimator as given"
