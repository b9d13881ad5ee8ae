"""Ending work in other threads after Ctrl-C, which reaches only the main thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_watched: ContextVar[tuple["Stop", ...]] = ContextVar("watched", default=())


class Stop:
    """A caller's way to say that it no longer wants its tasks' results."""

    requested = False

    def request(self) -> None:
        self.requested = True

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Within this, `poll` raises once a stop is requested."""
        token = _watched.set((*_watched.get(), self))
        try:
            yield
        finally:
            _watched.reset(token)


def poll() -> None:
    """Long computations call this between short calls of compiled code."""
    if any(stop.requested for stop in _watched.get()):
        raise InterruptedError("The caller was interrupted.")
