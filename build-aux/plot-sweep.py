#!/usr/bin/env python3
"""Draws the output of `mm67 bench --sweep=m,n,k --json` as an SVG. Needs Matplotlib."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator, NullFormatter, StrMethodFormatter

OURS, PEER = "#0b62a4", "#b4580a"
EDGE = 128  # the sweep visits the multiples of this, and sizes beside them
Row = dict[str, Any]


def scatter(panel: Any, rows: list[Row], axis: str, values: list[float], color: str) -> None:
    """Odd sizes are hollow, since they nearly hide the edges that they neighbour."""
    for row, value in zip(rows, values):
        face = "none" if row[axis] % 2 else color
        panel.plot(row[axis], value, "o", color=color, markerfacecolor=face, markersize=4.5)


def draw(report: dict[str, Any], sweeps: dict[str, list[Row]]) -> Figure:
    figure = Figure(figsize=(1 + 3 * len(sweeps), 5.5), layout="constrained")
    panels = figure.subplots(2, len(sweeps), sharex="col", sharey="row", squeeze=False)
    for (axis, rows), speed, ratio in zip(sweeps.items(), *panels):
        scatter(speed, rows, axis, [r["tflops"] for r in rows], OURS)
        scatter(speed, rows, axis, [r["tflops"] / r["ratio"] for r in rows], PEER)
        scatter(ratio, rows, axis, [r["ratio"] for r in rows], OURS)
        ratio.axhline(1, color=PEER, linewidth=1)
        fixed = ", ".join(f"{a} = {rows[0][a]}" for a in "mnk" if a != axis)
        ratio.set_xlabel(f"{axis} ({fixed})")
        ratio.xaxis.set_major_locator(MultipleLocator(EDGE))
    for panel in panels.flat:
        panel.grid(color="0.9")
    panels[0, 0].set(ylabel="TFLOP/s", ylim=(0, None))
    panels[1, 0].set_ylabel("cuBLAS time / libmm67 time")
    panels[1, 0].set_yscale("log", base=2)
    panels[1, 0].yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    panels[1, 0].yaxis.set_minor_formatter(NullFormatter())
    for label, color, face in (
        (f"libmm67 {report['version']}", OURS, OURS),
        (f"cuBLAS {report['cublas']}", PEER, PEER),
        ("odd size", "0.3", "none"),
    ):
        panels[0, 0].plot([], "o", color=color, markerfacecolor=face, label=label)
    panels[0, 0].legend(loc="best")
    first = next(iter(sweeps.values()))[0]
    figure.suptitle(f"{first['type']} {first['trans']} across tile edges, {report['device']}")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="the JSON of one shape's sweep, with cuBLAS")
    parser.add_argument("svg", type=Path)
    args = parser.parse_args()
    try:
        report = json.loads(args.report.read_bytes())
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {args.report}: {error}")

    sweeps: dict[str, list[Row]] = {}
    for row in report.get("results", []):
        if (
            row["group"] in ("sweep-m", "sweep-n", "sweep-k")
            and row.get("planned")
            and row["ratio"]
        ):
            sweeps.setdefault(row["group"][-1], []).append(row)
    if not sweeps:
        parser.error(f"{args.report} holds no sweep that was timed beside cuBLAS")
    for axis, rows in sweeps.items():
        if len({row[axis] for row in rows}) < len(rows):
            parser.error(f"{args.report} holds sweeps of several shapes; time one at a time")

    # Text stays text, and equal data gives equal bytes.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "mm67"})
    draw(report, sweeps).savefig(args.svg, format="svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
