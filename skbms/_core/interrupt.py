"""Long work in other threads: showing its progress, and ending it after Ctrl-C."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_watched: ContextVar[tuple[Stop, ...]] = ContextVar("watched", default=())
_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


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


@contextmanager
def reporting_to(listener: Callable[[float], None] | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(done: float) -> None:
    """Say about what share of the present task is done."""
    if (listener := _listener.get()) is not None:
        listener(done)
