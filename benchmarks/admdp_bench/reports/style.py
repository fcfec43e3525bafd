"""How figures look: an agent's colour and line, axes that take any sign, and labels as text."""

import contextlib
import io
import itertools
import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib.dates
import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullFormatter, NullLocator
from pylatexenc.latexencode import unicode_to_latex

from admdp_gym.core.streams import derive
from admdp_gym.rendering.scenes import printable

_LOOKS = [
    ("#3f90da", "o", "Adaptive AdaptivePlayer AdaptiveRouter OMDP MDPE OREPS"),
    ("#bd1f01", "s", "Reduction ReductionPlayer FollowTheLeader ConfidenceBall UOBREPS"),
    ("#ffa90e", "D", "QLearning Q-learning"),
    ("#832db6", "^", "Scalable ScalablePlayer TrackingRouter TsallisREPS"),
    ("#e76300", "v", "PPO MarcoPolo CombinatorialThompson PSRL"),
    ("#b9ac70", "P", "UCycle A2C CombUCB1 UCBVI"),
    ("#a96b59", "X", "DQN Cycles CycleBandit LinearThompson DilatedBonuses"),
    ("#92dadd", "*", "MaskablePPO MixingMDPE GeometricRouter"),
    ("#94a4a2", "<", "SAC PerturbedLeader RecurrentPPO"),
    ("#4b4e57", ">", "Random RandomAgent"),
]
"""Each colour, its marker, and the agents that have it if it is free.

These are Petroff's ten colours (2021), chosen for readers who are colour-blind. The last is darker
than his, for print in grey.
"""

_DASHES = "solid", (0, (5, 2)), (0, (6, 2, 1.5, 2)), (0, (1.5, 1.5)), (0, (9, 2))
_SETTINGS: Any = {
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "axes.axisbelow": True,
    "lines.markersize": 4.5,
}


class Picture(NamedTuple):
    """A finished figure."""

    caption: str
    png: bytes
    pdf: bytes


def _preferred(label: str) -> tuple[bool, int]:
    """Whether a label is not one of our agents', and the look that it would like."""
    family = label.partition(",")[0]
    known = [i for i, (*_, names) in enumerate(_LOOKS) if family in names.split()]
    return not known, known[0] if known else derive(family) % len(_LOOKS)


def agent_styles(agents: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each agent's look in one figure. Up to ten all differ in colour and in marker.

    A look follows from the label alone, unless another agent in the figure has taken it.
    """
    looks: dict[str, int] = {}
    ranked = sorted(agents, key=lambda agent: (_preferred(agent)[0], "," in agent))
    for agent in ranked:
        if (wish := _preferred(agent)[1]) not in looks.values():
            looks[agent] = wish
    spare = (look for look in itertools.count() if look not in looks.values())
    for agent in (agent for agent in ranked if agent not in looks):
        looks[agent] = next(spare)
    styles = {}
    for agent in agents:
        lap, look = divmod(looks[agent], len(_LOOKS))
        styles[agent] = {
            "color": _LOOKS[look][0],
            "linestyle": _DASHES[(look + 2 * lap) % len(_DASHES)],
            "marker": _LOOKS[(look + 3 * lap) % len(_LOOKS)][1],
        }
    return styles


def date_axis(axes: Any) -> None:
    """Label the horizontal axis with dates."""
    locator = matplotlib.dates.AutoDateLocator(maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Our settings in place of the user's, under which a label might be run as TeX."""
    with matplotlib.style.context(["default", _SETTINGS]):
        yield


def new_axes(height: float) -> Any:
    """The axes of a new figure."""
    return Figure(figsize=(6.0, height), layout="constrained").add_subplot()


def prepare(axes: Axes | None, table: pd.DataFrame, title: str, x: str, y: str) -> Axes:
    """The axes with their titles; those of a new pyplot figure, if none are given."""
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(layout="constrained").add_subplot()
    axes.set(
        title=text_of(table, title, 70), xlabel=text_of(table, x, 70), ylabel=text_of(table, y, 45)
    )
    return axes


def text_of(table: pd.DataFrame, label: str, width: int) -> str:
    """A user's label for matplotlib, in lines that fit. It is text unless the run has `math`."""
    text = printable(label)
    if not (table.attrs.get("math") and "$" in text):
        text = textwrap.fill(text, width).replace("$", r"\$")
        if matplotlib.rcParams["text.usetex"]:
            text = unicode_to_latex(text.replace(r"\$", "$"), unknown_char_warning=False)
    return " " * text.startswith("_") + text  # a legend would leave that one out


def require_valid_math(labels: Sequence[str]) -> None:
    """Refuse a label whose `$...$` matplotlib could not draw."""
    for label in labels:
        try:
            if "$" in label and label.count("$") % 2 == 0:
                MathTextParser("path").parse(label)
        except ValueError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ValueError(f"math: the label {label!r} is not valid: {cause}. Mend it.") from None


def tick_at(axes: Any, values: Sequence[float]) -> None:
    """Put a sweep's ticks at its values, on a log axis if they grow by factors."""
    grown = values[1:] if values[0] == 0 and len(values) > 3 else values  # 0 may come first
    log = (
        grown[0] > 0
        and grown[-1] >= 8 * grown[0]
        and grown[-1] - grown[-2] > 1.5 * (grown[1] - grown[0])
    )
    scale(axes, "x", values, log=log)
    axes.xaxis.set_major_locator(FixedLocator(values, nbins=12))
    axes.xaxis.set_minor_locator(NullLocator())


def scale(axes: Any, which: str, values: Sequence[float], *, log: bool, noise: float = 0) -> None:
    """Number an axis. A log axis that must show 0 or less is linear as far as the `noise` goes."""
    axis, set_scale = getattr(axes, f"{which}axis"), getattr(axes, f"set_{which}scale")
    if log and min(values) > 0:
        set_scale("log")
        if max(values) < 30 * min(values):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    elif log:
        sizes = [abs(value) for value in values if value] or [1.0]
        linear = max(noise, min(sizes), max(sizes) / 1e4)
        set_scale("symlog", linthresh=10 ** round(math.log10(linear)))
        axes.autoscale(axis=which)  # or the margins stay those of a linear axis
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
    axis.set_minor_formatter(NullFormatter())
    if which == "y" and min(values) < 0:
        axes.axhline(0, color="0.5", linewidth=0.8)


def _short(value: float) -> str:
    power = min(int(math.log10(max(abs(value), 1))) // 3, 4)
    return f"{value / 1000**power:z.5g}{' kMGT'[power]}".strip().replace("-", "−")


def finish(axes: Any, caption: str) -> Picture:
    """Put the legend below, and save."""
    figure = axes.get_figure()
    handles, labels = axes.get_legend_handles_labels()
    if labels:
        columns = 1 + (max(len(line) for label in labels for line in label.splitlines()) < 40)
        lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
        figure.set_figheight(figure.get_figheight() + 0.19 * lines)
        place = {"loc": "outside lower center", "frameon": False, "handlelength": 3}
        figure.legend(handles, labels, ncols=columns, **place)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=170, metadata={"Software": None})
    figure.set_layout_engine("none")  # the layout is known now, and costs as much as drawing
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(caption, png.getvalue(), pdf.getvalue())
