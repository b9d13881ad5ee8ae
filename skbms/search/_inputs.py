"""Which inputs to keep, by the rule that chooses a size."""

from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, _safe_indexing

from .._data.reading.frames import as_array, read_inputs, take_rows
from .._data.reading.index import n_rows
from .._data.rows.design import Design
from .._estimators.bayesian import BayesianNetwork
from .._estimators.regressor import BayesianMLPRegressor
from .._utils.reports import Report
from ..inspection._effects import input_relevance
from ._search import BayesFactorSearchCV
from ._summary import summarise

#: The numbers of inputs that are tried, beside all of them.
_COUNTS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 48, 64)


class KeepColumns(TransformerMixin, BaseEstimator):
    """Columns by position, whatever they hold. If none are named, it gives a constant."""

    def __init__(self, columns: tuple[int, ...] = ()) -> None:
        self.columns = columns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        if not self.columns:
            return np.zeros((n_rows(X), 1))
        if nw.dependencies.is_into_dataframe(X):
            return nw.from_native(X, eager_only=True)[:, list(self.columns)].to_native()
        X = X.tocsr() if issparse(X) else X
        return _safe_indexing(X if hasattr(X, "shape") else as_array(X), list(self.columns), axis=1)


class InputSelection(Report):
    """A row for each set of inputs tried. Each adds to the one above it.

    Attributes
    ----------
    keep : list
        The chosen inputs, most relevant first: names, or for an array positions. It is empty if
        none was shown to help.
    order : list of int
        The positions of all the columns, most relevant first.
    search : BayesFactorSearchCV
        The fitted search, which predicts from all the columns of X.
    """

    keep: list[Any]
    order: list[int]
    search: BayesFactorSearchCV


def _typical_rows(model: BayesianNetwork, X: Any, y: Any, design: Design) -> Any:
    """Positions of rows in proportion to their weights, whatever their order."""
    model._check_parameters()
    table = model._prepare(read_inputs(X), y, design).table
    shares = table.weight / table.weight.sum()
    return np.random.default_rng(0).choice(table.distinct(table.given), 256, p=shares)


def select_inputs(
    X: Any,
    y: Any,
    estimator: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    threshold: float = 6.0,
    n_jobs: int | None = None,
) -> InputSelection:
    """Find the fewest inputs that are adequate, such as a few of many candidate lags.

    Inputs are ordered by dropping the less relevant half and refitting, again and again. No input,
    the first, the first two and so on are then ranked as a search ranks sizes. The order has seen
    y, so check a close call by cross-validating an `InputSelector`.

    Parameters
    ----------
    X : array or frame of shape (n_samples, n_features)
        The training inputs. They may hold text, categories and missing values.
    y : array-like of shape (n_samples,)
        The target.
    estimator : BayesianMLPRegressor or BayesianMLPClassifier, default=None
        None is a regressor of 4 units. For classes, pass a classifier.
    sample_weight : array-like of shape (n_samples,), default=None
        Whole numbers are counts of rows. Of other weights only the ratios matter.
    groups : array-like of shape (n_samples,), default=None
        Labels of rows that may share their errors, such as a site's.
    threshold : float, default=6.0
        As for `BayesFactorSearchCV`.
    n_jobs : int, default=None
        Chains to run at once. It never changes the result.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 6))  # synthetic
    >>> select_inputs(X[:, :5], 2 * X[:, 3] - X[:, 1] + 0.3 * X[:, 5]).keep
    [3, 1]
    """
    model = BayesianMLPRegressor(4, random_state=0) if estimator is None else estimator
    if not isinstance(model, BayesianNetwork):
        raise TypeError("estimator must be a BayesianMLPRegressor or a BayesianMLPClassifier.")
    names, given = read_inputs(X).names, {"sample_weight": sample_weight, "groups": groups}
    model = clone(model).set_params(n_jobs=n_jobs or model.n_jobs)
    order, count = list(range(len(names))), len(names)
    rows = _typical_rows(model, X, y, Design.read(X, y, sample_weight, groups))
    while count > 1:
        part = KeepColumns(tuple(order[:count])).transform(X)
        fitted = clone(model).set_params(n_steps=model.n_steps or 600).fit(part, y, **given)
        labels = [
            str(name) if hasattr(X, "columns") else f"x{name}" for name in read_inputs(part).names
        ]
        order[:count] = [
            order[labels.index(name)]
            for name in input_relevance(fitted, take_rows(part, rows))["input"]
        ]
        count = count // 2 if count > 5 else 0
    counts = [*(count for count in _COUNTS if count < len(names)), len(names)]
    pipeline = Pipeline([("keep", KeepColumns()), ("net", model)])
    grid = {"keep__columns": [tuple(order[:count]) for count in counts]}
    search = BayesFactorSearchCV(pipeline, grid, threshold=threshold).fit(X, y, **given)

    shown, count = [str(names[k]) for k in order], counts[search.best_index_]
    labels = [f"{k} input{'s' * (k != 1)}" for k in counts]
    table = summarise(
        search.cv_results_, search.result_, float(search.effective_n_samples_), None, labels
    )
    added = (shown[a:b] for a, b in zip([0, *counts], counts, strict=False))
    columns = {
        "": table.pop(""),
        "inputs": np.array(counts),
        "adding": [", ".join(new) if len(new) < 5 else f"{len(new)} more" for new in added],
    }
    columns |= {key: values for key, values in table.items() if key not in ("model", "params")}
    verdict = (
        f"{count} of {len(names)} inputs: {', '.join(shown[:count]) or 'none was shown to help'}."
    )
    verdict = f"{'Keep' if search.resolved_ else 'Provisionally, keep'} {verdict}"
    selection = InputSelection(columns, verdict, table.notes, table._formats)
    selection.keep, selection.order = [names[k] for k in order[:count]], order
    selection.search = search
    return selection
