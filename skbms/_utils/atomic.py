"""Fitting that either succeeds or changes nothing."""

import functools
from collections.abc import Callable
from typing import Any, cast


def atomic[F: Callable[..., Any]](fit: F) -> F:
    """Make ``fit`` start afresh, and leave the estimator as it was if it fails."""

    @functools.wraps(fit)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            for name in before:
                if name.endswith("_"):
                    delattr(self, name)
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(F, wrapper)
