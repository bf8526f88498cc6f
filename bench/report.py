"""Turns timings into a Markdown table and a bar chart."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

from formulas import INDEXED
from peers import PEERS


@dataclass(frozen=True)
class Timing:
    warm: float
    first: float


Row = dict[str, Timing]  # by side; a peer that lacks the workload is absent


def fastest_peer(row: Row) -> str:
    return min((side for side in row if side in PEERS), key=lambda side: row[side].warm)


def speedup(row: Row, side: str = "weft") -> float:
    return row[fastest_peer(row)].warm / row[side].warm


def excess(row: Row) -> float:
    return row["weft"].warm / row["by_hand"].warm


def markdown(lines: list[list[str]]) -> str:
    """The first line is the header."""
    rule = ["---", *["--:"] * (len(lines[0]) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [lines[0], rule, *lines[1:]])


def table(rows: dict[str, Row], sides: list[str]) -> str:
    header = ["workload", *sides, "fastest peer ÷ weft", "weft ÷ by_hand", "weft, first call"]
    lines = [header]
    for workload, row in rows.items():
        times = [f"{row[side].warm:.3g}" if side in row else "-" for side in sides]
        ratios = [f"{speedup(row):.2f}", f"{excess(row):.2f}"]
        lines.append([workload, *times, *ratios, f"{row['weft'].first:.0f}"])
    groups = {
        "geometric mean": list(rows),
        "without small_chain": [name for name in rows if name != "small_chain"],
        "of the index rows": [name for name in rows if name in INDEXED],
    }
    for title, names in groups.items():
        if names:
            means = [geometric_mean(f(rows[name]) for name in names) for f in (speedup, excess)]
            lines.append([f"**{title}**", *[""] * len(sides), *(f"{x:.2f}" for x in means), ""])
    return markdown(lines)


def draw_chart(rows: dict[str, Row], path: Path) -> None:
    figure = import_module("matplotlib.figure").Figure(figsize=(7, 1.2 + 0.3 * len(rows)))
    axes = figure.subplots()
    labels = [f"{workload} ({fastest_peer(row)})" for workload, row in rows.items()]
    bars = axes.barh(labels, [speedup(row) for row in rows.values()], color="#3b6ea5")
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("Times as fast as the fastest peer, which is named")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, bbox_inches="tight", dpi=90)
