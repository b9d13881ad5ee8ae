"""What every Display shares."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._core.types import Floats


class Display:
    """Subclasses say how many panels they have, and draw on them."""

    _panel_size = (4.8, 3.8)

    def _n_panels(self) -> int:
        return 1

    def _new_axes(self, figure: Any) -> Any:
        width, height = self._panel_size
        figure.set_size_inches(max(width * self._n_panels(), 6.4), height)
        return figure.subplots(1, self._n_panels())

    def _draw(self, *axes: Any) -> None:
        raise NotImplementedError

    def plot(self, ax: Any = None) -> Self:
        """Draw, and keep the axes in ``ax_`` and the figure in ``figure_``.

        Parameters
        ----------
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        count = self._n_panels()
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError("Plotting needs matplotlib: pip install matplotlib") from error
            ax = self._new_axes(plt.figure(layout="constrained"))
        axes = np.ravel(ax)
        if len(axes) != count:
            raise ValueError(f"This plot has {count} panels, but ax has {len(axes)} Axes.")
        self._draw(*axes)
        self.ax_, self.figure_ = axes if count > 1 else axes[0], axes[0].figure
        return self


def literal(text: Any) -> str:
    """Text that matplotlib shows as it is: not as mathematics, and not hidden from a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def say_what_was_observed(ax: Any, columns: Sequence[Any]) -> None:
    """On a plot of a hindcast that had no forecasts of these."""
    if columns:
        text = literal(f"Future {', '.join(map(str, columns))} taken as observed")
        box = {"facecolor": "w", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        ax.annotate(text, (0.99, 0.02), xycoords=ax.transAxes, ha="right", color="C3", bbox=box)


def name_ticks(ax: Any, names: list[str]) -> None:
    crowded = sum(map(len, names)) > 40
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(len(names)), [literal(name) for name in names], **slant)


def on_the_wall(times: Any) -> Any:
    """Times with a zone as its clocks showed them, which matplotlib would show in UTC."""
    return times.tz_localize(None).to_numpy() if hasattr(times, "tz") else times


def date_axis(ax: Any, most: int = 9) -> None:
    """Short labels, which do not collide."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=most // 2, maxticks=most))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def draw_density(ax: Any, draws: Floats, label: Any = None) -> None:
    """A histogram without the far tails, which would squeeze the rest."""
    low, high = np.quantile(draws, [0.003, 0.997])
    style = {"histtype": "stepfilled", "alpha": 0.55, "label": label and literal(label)}
    ax.hist(draws, bins=min(60, 10 + len(draws) // 25), range=(low, high), density=True, **style)
    ax.set(ylabel="Posterior density", yticks=[])
