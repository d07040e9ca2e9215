"""Draws the table that `trees.py` prints: `python benches/chart.py docs/speed.md docs/images/speed.png`."""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from data import HEADLINE


def main(source: str, target: str) -> None:
    pattern = rf"^\| ({'|'.join(HEADLINE)}) \| (8|any) \| [\d.e-]+ \| ([\d.]+)x \| ([\d.]+)x \| \d+ /"
    rows = re.findall(pattern, Path(source).read_text(), re.MULTILINE)
    figure, ax = plt.subplots(figsize=(9, 3.6), layout="constrained")
    places = np.arange(len(rows))
    for column, (peer, colour) in enumerate([("scikit-learn", "#e69f00"), ("YDF", "#56b4e9")]):
        bars = ax.bar(
            places + 0.4 * column - 0.2,
            [float(row[2 + column]) for row in rows],
            0.4,
            color=colour,
            label=f"vs {peer}",
        )
        ax.bar_label(bars, fmt="%.0f", fontsize=8)
    ax.set_xticks(
        places, [f"{name}\n{'full' if depth == 'any' else 'depth 8'}" for name, depth, *_ in rows], fontsize=8
    )
    ax.set_ylabel("times faster, one thread")
    ax.legend()
    figure.savefig(target, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
