"""Choosing inputs as a step of a Pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core.types import Flags
from .._data.reading.frames import read_columns, read_inputs
from .._storage.stored import Stored
from .._utils.atomic import atomic
from .._utils.reports import Report
from ._inputs import KeepColumns, select_inputs


class InputSelector(SelectorMixin, Stored):
    """Keep the columns that `select_inputs` chooses. A frame keeps its index and its dtypes.

    Under cross-validation it chooses afresh in each fold, so the scores pay for the choice.

    Parameters
    ----------
    estimator : BayesianMLPRegressor or BayesianMLPClassifier, default=None
        By which sets of inputs are ranked. None is a regressor of 4 units; for classes, pass a
        classifier.
    threshold : float, default=6.0
        As for `BayesFactorSearchCV`.
    n_jobs : int, default=None
        Chains to run at once. It never changes the result.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        Whether each column is kept. If none was shown to help, the likeliest is, so that the next
        step has an input.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 4))  # synthetic
    >>> InputSelector().fit(X[:, :3], 2 * X[:, 1] + 0.3 * X[:, 3]).get_support().tolist()
    [False, True, False]
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self, estimator: Any = None, *, threshold: float = 6.0, n_jobs: int | None = None
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The training inputs. They may hold text, categories and missing values.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            Whole numbers are counts of rows. Of other weights only the ratios matter.
        groups : array-like of shape (n_samples,), default=None
            Labels of rows that may share their errors, such as a site's.
        """
        given = {"sample_weight": sample_weight, "groups": groups}
        found = select_inputs(
            X, y, self.estimator, threshold=self.threshold, n_jobs=self.n_jobs, **given
        )
        columns = read_inputs(X)
        self.__dict__.update(columns.attributes())
        self.support_ = np.isin(range(len(columns.names)), found.order[: len(found.keep) or 1])
        self._table = dict(found), found.verdict, found.notes, found._formats
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Any) -> Any:
        """The chosen columns, in the order that they had.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        """
        kept = self.get_support(indices=True)
        read_columns(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return KeepColumns(tuple(kept.tolist())).transform(X)

    def summary(self) -> Report:
        """The table from which it chose."""
        check_is_fitted(self)
        return Report(*self._table)
