"""Draws the main table as an SVG whose colours suit light and dark pages alike."""

import math
from html import escape

from .peers import CRATES, H5PY, JAVA, JHDF, RUST, STOCK_SYSTEMDS, TITLES
from .report import Report

LABELS = {
    "plain-f64": "read doubles",
    "plain-f32": "read floats",
    "gzip-readings": "read gzip, doubles",
    "gzip-counts": "read gzip, integers",
    "gzip-autochunk": "read gzip, small chunks",
    "lz4-bitshuffle": "read LZ4 + bitshuffle",
    "plain-sparse": "read dense as CSR",
    "csr-gzip": "read gzip CSR",
    "csr-gzip-rows": "read 256 random rows",
    "many-small": "read many small matrices",
    "write-plain-f64": "write doubles",
    "write-gzip-readings": "write gzip",
}
INK = "#768390"
# Shapes tell the peers apart where colours do not.
MARKS = {
    JAVA: '<circle r="5.5" fill="#2f81f7"/>',
    RUST: '<circle r="7" fill="none" stroke="#e8710a" stroke-width="2.5"/>',
    JHDF: '<rect x="-4" y="-4" width="8" height="8" fill="#2da44e"/>',
    CRATES[0]: '<path d="M0-5.5 5 4H-5z" fill="#a371f7"/>',
    CRATES[1]: '<path d="M0 5.5 5-4H-5z" fill="#db61a2"/>',
    STOCK_SYSTEMDS: f'<path d="M-4-4 4 4M-4 4 4-4" stroke="{INK}" stroke-width="2"/>',
}
WIDTH, LEFT, RIGHT, TOP, STEP = 720, 185, 690, 62, 23


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, opacity: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f} {x2:.0f} {y2:.0f}" stroke="{INK}" opacity="{opacity}"/>'


def mark(peer: str, x: float, y: float) -> str:
    return f'<g transform="translate({x:.1f} {y:.0f})">{MARKS[peer]}</g>'


def draw(report: Report) -> str | None:
    """Nothing if no row has a time of h5py and of another peer."""
    # A result with a label is a further line for its peer, such as ours on a mapped file.
    times = {(r["row"], r["peer"]): r["milliseconds"] for r in report.results if r["milliseconds"] and not r["label"]}
    doublings = {
        (row, peer): math.log2(times[row, H5PY] / times[row, peer])
        for peer in reversed(MARKS)
        for row in LABELS
        if (row, peer) in times and (row, H5PY) in times
    }
    if not doublings:
        return None
    low, high = min(-1, math.floor(min(doublings.values()))), max(1, math.ceil(max(doublings.values())))
    heights = {row: TOP + STEP * place for place, row in enumerate(row for row in LABELS if (row, H5PY) in times)}
    bottom = TOP + STEP * len(heights)

    def across(doubling: float) -> float:
        return LEFT + (RIGHT - LEFT) * (doubling - low) / (high - low)

    title = f"Speed as a multiple of h5py's, from open to close ({report.machine}). Further right is faster."
    parts = [text(WIDTH / 2, 10, title, "middle")]
    x = 40.0
    for peer in (peer for peer in MARKS if any(peer == shown for _, shown in doublings)):
        parts += [mark(peer, x, 34), text(x + 12, 34, TITLES[peer])]
        x += 42 + 6.5 * len(TITLES[peer])
    for doubling in range(low, high + 1):
        label = "h5py" if doubling == 0 else f"{2**doubling}×" if doubling > 0 else f"1/{2**-doubling}"
        x = across(doubling)
        parts += [line(x, TOP - 12, x, bottom - 11, 0.2 if doubling else 1), text(x, bottom, label, "middle")]
    for row, y in heights.items():
        parts += [text(LEFT - 14, y, LABELS[row], "end"), line(LEFT, y, RIGHT, y, 0.2)]
    parts += [mark(peer, across(doubling), heights[row]) for (row, peer), doubling in doublings.items()]
    size = f'width="{WIDTH}" height="{bottom + 14}" viewBox="0 0 {WIDTH} {bottom + 14}"'
    style = f'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {style}>',
            f"<title>{escape(title)}</title>",
            *parts,
            "</svg>\n",
        ]
    )
