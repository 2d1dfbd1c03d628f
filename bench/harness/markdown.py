"""Printing figures as Markdown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .measure import Figure
from .tools import Tool

ABSENT = "-"


@dataclass
class Table:
    title: str
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        widths = [max(3, *map(len, cells)) for cells in zip(self.header, *self.rows, strict=True)]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

        def line(row: Sequence[str]) -> str:
            cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
            return f"| {' | '.join(cells)} |"

        grid = "\n".join(map(line, [self.header, rule, *self.rows]))
        return "\n\n".join([f"## {self.title}", grid, *self.notes])


def figure_cells(
    tools: Sequence[Tool], figures: Mapping[Tool, Figure | None], decimals: int = 0
) -> list[str]:
    return [_figure(figures[tool], decimals) if tool in figures else ABSENT for tool in tools]


def at_most(value: float | None, goal: float, decimals: int) -> str:
    return ABSENT if value is None else f"{value:.{decimals}f} {_verdict(value <= goal)}"


def at_least(value: float | None, goal: float, decimals: int) -> str:
    return ABSENT if value is None else f"{value:.{decimals}f} {_verdict(value >= goal)}"


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    """None also if noise has made either figure vanish, as the ratio then means nothing."""
    if numerator is None or denominator is None or min(numerator, denominator) <= 0:
        return None
    return numerator / denominator


def _verdict(met: bool) -> str:
    return "(met)" if met else "(MISSED)"


def _figure(figure: Figure | None, decimals: int) -> str:
    if figure is None:
        return "failed"
    text = f"{figure.value:,.{decimals}f}"
    if figure.spread:
        text += f" ±{figure.spread:,.{decimals}f}"
    return text if figure.setting == "default" else f"{text} ({figure.setting})"
