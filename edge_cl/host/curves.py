"""Accuracy lesson by lesson, as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def draw_curves(percents: Mapping[str, Sequence[float]], title: str, path: Path) -> None:
    """Write a PNG with one line a method, listed from the best final accuracy down."""
    with rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.add_subplot(title=title, xlabel="Lesson", ylabel="Accuracy so far, %")
        for i, (name, curve) in enumerate(sorted(percents.items(), key=lambda item: -item[1][-1])):
            line = "o-" if i < 10 else "s--"  # there are ten colours
            axes.plot(range(1, len(curve) + 1), curve, line, label=f"{name}: {curve[-1]:.1f}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        figure.legend(loc="outside right center", frameon=False)
        figure.savefig(path, format="png", dpi=110)
