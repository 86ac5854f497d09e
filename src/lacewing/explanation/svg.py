"""Draws a plate graph as SVG that needs no other file, font or script."""

import html
import itertools
import re

from lacewing.data.outline import Nest
from lacewing.explanation.diagram import Diagram, Kind, Node
from lacewing.explanation.layers import Layers, Stop, arrange
from lacewing.explanation.placement import PADDING, ROW_HEIGHT, Box, Placement, place
from lacewing.explanation.text import shortened

_INK, _FAINT, _ARROW, _SHADE = "#1f2933", "#52606d", "#616e7c", "#bcccdc"
_STYLES: dict[Kind, str] = {
    "observed": f'fill="{_SHADE}" stroke="{_INK}" stroke-width="1.4"',
    "partly observed": f'fill="url(#lacewing-half)" stroke="{_INK}" stroke-width="1.4"',
    "unknown": f'fill="white" stroke="{_INK}" stroke-width="1.4"',
    "simulated": f'fill="white" stroke="{_INK}" stroke-width="1.4" stroke-dasharray="5 3"',
    "derived": 'fill="#fff6dd" stroke="#b08a2e"',
    "data": 'fill="#e4e9ef" stroke="#9aa5b1"',
}
_DEFINITIONS = (
    '<defs><marker id="lacewing-head" viewBox="0 0 8 8" refX="1" refY="4" markerWidth="7" '
    'markerHeight="7" markerUnits="userSpaceOnUse" orient="auto">'
    f'<path d="M0 0.5L8 4L0 7.5z" fill="{_ARROW}"/></marker>'
    f'<linearGradient id="lacewing-half"><stop offset="0.5" stop-color="{_SHADE}"/>'
    '<stop offset="0.5" stop-color="white"/></linearGradient></defs>'
)
_LABEL, _SMALL = 13, 10  # font sizes
_ADVANCE = 0.61  # of a monospaced letter, so that widths are known without measuring
_HEAD, _LOOP, _MARGIN, _LONGEST = 6, 18, 14, 40
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _escaped(text: str) -> str:
    return html.escape(_NOT_IN_XML.sub("?", text))


def _width(text: str, size: int) -> float:
    return min(len(text), _LONGEST) * size * _ADVANCE


def _text(text: str, x: float, y: float, size: int, anchor: str = "middle") -> str:
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" text-anchor="{anchor}" '
        f'fill="{_INK if size == _LABEL else _FAINT}">{_escaped(shortened(text, _LONGEST))}</text>'
    )


def _rectangle(box: Box, radius: float, style: str) -> str:
    return (
        f'<rect x="{box.left:.1f}" y="{box.top:.1f}" width="{box.right - box.left:.1f}" '
        f'height="{box.bottom - box.top:.1f}" rx="{radius:g}" {style}/>'
    )


def _shape(kind: Kind, box: Box) -> str:
    radius = 2 if kind in ("derived", "data") else (box.bottom - box.top) / 2
    return _rectangle(box, radius, _STYLES[kind])


def _tint(depth: int) -> str:
    return "#f7f9fb" if depth % 2 else "#eef2f6"


def _path(steps: str) -> str:
    return f'<path d="{steps}" fill="none" stroke="{_ARROW}" marker-end="url(#lacewing-head)"/>'


def draw(diagram: Diagram) -> str:
    parts, width, height = _picture(diagram) if diagram.nodes else ([], 0.0, 0.0)
    x, y = float(_MARGIN), height + 22
    for kind in [k for k in _STYLES if any(node.kind == k for node in diagram.nodes.values())]:
        parts += [
            _shape(kind, Box(x, y, x + 22, y + 12)),
            _text(kind, x + 27, y + 10, _SMALL, "start"),
        ]
        x += 42 + _width(kind, _SMALL)
    width, height = round(max(width + PADDING, x)), round(y + 12 + 2 * _MARGIN)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 {-_MARGIN} {width} {height}" role="img" aria-label="Plate graph" '
            "font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\">",
            _DEFINITIONS,
            _rectangle(Box(0, -_MARGIN, width, height - _MARGIN), 0, 'fill="white"'),
            *parts,
            "</svg>",
        ]
    )


def _picture(diagram: Diagram) -> tuple[list[str], float, float]:
    layers = arrange(diagram)
    looped = {parent for parent, child in diagram.arrows if parent == child}
    widths: dict[str | Nest, float] = {p: _width(p[-1], _SMALL) + 16 for p in layers.spans}
    for name, node in diagram.nodes.items():
        inside = max(_width(node.label, _LABEL), _width(node.caption, _SMALL))
        widths[name] = inside + (14 if node.kind in ("derived", "data") else 26)
        widths[name] += 2 * _LOOP * (name in looped)
    placed = place(layers, widths)
    nodes = {stop.owner: stop for stop in placed.stops if isinstance(stop.owner, str)}
    for name, stop in nodes.items():
        placed.stops[stop] = _outline(diagram.nodes[name], placed.stops[stop], name in looped)
    plates = sorted(placed.plates.items(), key=lambda item: len(item[0]))
    parts = [
        _rectangle(box, 6, f'class="plate" fill="{_tint(len(plate))}" stroke="#9fb3c8"')
        for plate, box in plates
    ]
    parts += _arrows(layers, placed)
    for plate, box in plates:  # a label goes over any arrow that crosses it
        under = Box(box.right - widths[plate] + 6, box.bottom - 17, box.right - 6, box.bottom - 3)
        parts.append(_rectangle(under, 0, f'fill="{_tint(len(plate))}" fill-opacity="0.85"'))
        parts.append(_text(plate[-1], box.right - 8, box.bottom - 7, _SMALL, "end"))
    for name, stop in nodes.items():
        box = placed.stops[stop]
        if name in looped:
            x, y, reach = box.right, box.y, box.right + _LOOP + 4
            curve = f"C{reach:.1f} {y - 18:.1f} {reach:.1f} {y + 14:.1f} {x + 5:.1f} {y + 8:.1f}"
            parts.append(_path(f"M{x - 1:.1f} {y - 6:.1f}{curve}"))
        parts.append(_node(diagram.nodes[name], box))
    boxes = [*placed.stops.values(), *placed.plates.values()]
    right = max(box.right for box in boxes) + _LOOP * bool(looped)
    return parts, right, max(box.bottom for box in boxes)


def _outline(node: Node, room: Box, is_looped: bool) -> Box:
    beside, spare = _LOOP * is_looped, 0 if node.caption else (ROW_HEIGHT - 24) / 2
    return Box(room.left + beside, room.top + spare, room.right - beside, room.bottom - spare)


def _node(node: Node, box: Box) -> str:
    parts = [f"<title>{_escaped(node.statements or node.label)}</title>", _shape(node.kind, box)]
    parts.append(_text(node.label, box.x, box.y + (-1 if node.caption else 4.5), _LABEL))
    if node.caption:
        parts.append(_text(node.caption, box.x, box.y + 12, _SMALL))
    return f'<g class="{node.kind.replace(" ", "-")}">{"".join(parts)}</g>'


def _ports(layers: Layers, placed: Placement) -> dict[tuple[Stop, Stop], float]:
    """Where an arrow meets a stop, given its next stop. Arrows fan out in the order they leave."""
    sides: dict[tuple[Stop, int], list[Stop]] = {}
    for route in layers.routes.values():
        for a, b in itertools.pairwise(route):
            sides.setdefault((a, b.layer), []).append(b)
            sides.setdefault((b, a.layer), []).append(a)
    ports = {}
    for (stop, _), others in sides.items():
        box = placed.stops[stop]
        pitch = min(12, max(box.right - box.left - 24, 0) / len(others))
        for k, other in enumerate(sorted(others, key=lambda each: placed.stops[each].x)):
            ports[stop, other] = box.x + pitch * (k - (len(others) - 1) / 2)
    return ports


def _arrows(layers: Layers, placed: Placement) -> list[str]:
    """Each bends only between layers, and so never passes behind a node."""
    ports, paths = _ports(layers, placed), []
    for (parent, _), downward in layers.routes.items():
        sign = 1 if downward[0].owner == parent else -1
        route = downward[::sign]
        boxes = [placed.stops[stop] for stop in route]
        nudge = 0 if sign > 0 else 5  # clear of an arrow that goes the other way
        edge = sign * ROW_HEIGHT / 2
        start = boxes[0].bottom if sign > 0 else boxes[0].top
        end = (boxes[-1].top if sign > 0 else boxes[-1].bottom) - sign * _HEAD
        steps = f"M{ports[route[0], route[1]] + nudge:.1f} {start:.1f}"
        for k, (a, b) in enumerate(itertools.pairwise(route)):
            x0, x1 = ports[a, b] + nudge, ports[b, a] + nudge
            y0, y1 = boxes[k].y + edge, boxes[k + 1].y - edge - sign * (_HEAD + 2)
            middle = (y0 + y1) / 2
            steps += f"V{y0:.1f}C{x0:.1f} {middle:.1f} {x1:.1f} {middle:.1f} {x1:.1f} {y1:.1f}"
        paths.append(_path(f"{steps}V{end:.1f}"))
    return paths
