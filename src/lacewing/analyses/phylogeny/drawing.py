"""A tree as SVG, in which every taxon keeps a label that a browser can search."""

import math
from collections.abc import Container, Sequence
from html import escape

from lacewing.analyses.phylogeny.trees import Tree

_WIDTH, _ROW, _MARGIN, _LETTER, _TOP = 830, 13, 8, 6.4, 34


def tree_svg(
    tree: Tree, labels: Sequence[str], groups: Sequence[str], unstable: Container[int]
) -> str:
    """Labels take the colour of their taxon's group, if the palette has enough."""
    from lacewing.report.figures import COLOURS, INK, shorten

    texts = [shorten("".join(filter(str.isprintable, label)), 64) for label in labels]
    kinds = list(dict.fromkeys(filter(None, groups)))
    colours = dict(zip(kinds, COLOURS, strict=False)) if len(kinds) <= len(COLOURS) else {}
    depths, rows, spans = _places(tree)
    room = _WIDTH - 2 * _MARGIN - _LETTER * max(map(len, texts))
    scale = room / (max(depths) or 1)
    strokes: dict[bool, list[str]] = {False: [], True: []}
    marks = []
    for node, taxa in enumerate(tree.below):
        x, y = _MARGIN + scale * depths[node], _TOP + _ROW * rows[node]
        if node:
            branch = f"M{x:.1f} {y:.1f}h{-scale * tree.lengths[node]:.1f}"
            strokes[tree.split(taxa) in unstable].append(branch)
        if tree.is_tip(node):
            taxon = taxa.bit_length() - 1
            where = f'x="{x + 4:.1f}" y="{y + 3.5:.1f}" fill="{colours.get(groups[taxon], INK)}"'
            marks.append(f"<text {where}>{escape(texts[taxon])}</text>")
        else:
            top, bottom = (_TOP + _ROW * row for row in spans[node])
            strokes[False].append(f"M{x:.1f} {top:.1f}V{bottom:.1f}")
    bar = 10.0 ** math.floor(math.log10((max(depths) or 1) / 2))
    height = _TOP + _ROW * len(labels)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="10.5" role="img">'
        f'<title>Neighbour-joining tree</title><rect width="100%" height="100%" fill="#fff"/>'
        f'<path d="M{_MARGIN} 12h{scale * bar:.1f}{"".join(strokes[False])}" stroke="{INK}"/>'
        f'<path d="{"".join(strokes[True])}" stroke="{COLOURS[4]}" stroke-width="3"/>'
        f'<text x="{_MARGIN + scale * bar + 4:.1f}" y="15.5" fill="{INK}">{bar:g}</text>'
        f"{''.join(marks)}</svg>"
    )


def _places(tree: Tree) -> tuple[list[float], list[float], dict[int, tuple[float, float]]]:
    """Each node's distance from the root, its row, and the rows of its first and last child."""
    depths = [0.0] * len(tree.parents)
    for node in range(1, len(depths)):
        depths[node] = depths[tree.parents[node]] + tree.lengths[node]
    rows, spans = [0.0] * len(depths), dict[int, tuple[float, float]]()
    tips = len(tree.order)
    for node in reversed(range(len(depths))):
        tips -= tree.is_tip(node)
        rows[node] = tips if tree.is_tip(node) else sum(spans[node]) / 2
        _, last = spans.get(tree.parents[node], (0, rows[node]))
        spans[tree.parents[node]] = rows[node], last
    return depths, rows, spans
