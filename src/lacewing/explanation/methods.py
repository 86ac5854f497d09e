"""Says what the structure passes did, and which sampler takes each unknown."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from lacewing.distributions.graph import Draw
from lacewing.distributions.sums import Sum
from lacewing.errors import Span
from lacewing.explanation.census import Role, Tally, size_of
from lacewing.explanation.text import counted, line_of, table
from lacewing.ir.forms import walk
from lacewing.ir.ops import DISCONTINUOUS, Op, Values
from lacewing.ir.plates import Rows, reads
from lacewing.ir.schedule import Dependencies, only_needed
from lacewing.posterior.wording import listed
from lacewing.structure import Plan
from lacewing.structure.coordinates import Block
from lacewing.structure.discrete import MOST_ENUMERATED
from lacewing.structure.elimination import Elimination
from lacewing.structure.jumps import bounding_steps, hard_edges

_Finding = tuple[Span | None, str]
_Jump = tuple[str, int, Values]  # its cause, its line, and the elements that reach it


def _written(tallies: Sequence[Tally]) -> dict[Span | None, str]:
    return {
        span: tally.written
        for tally in tallies
        for span in [tally.statement.span, *(draw.span for draw in tally.draws)]
    }


def _place(span: Span | None) -> int:
    return span.start if span else -1


def describe_passes(tallies: Sequence[Tally], plan: Plan) -> list[str]:
    found = [
        *(_summed_out(plan.discrete, plan.elimination) if plan.elimination else ()),
        *_left_out(tallies),
        *_solved(plan),
        *_collapsed(plan),
        *_standardised(plan),
    ]
    written = _written(tallies)
    found.sort(key=lambda finding: _place(finding[0]))
    rows = [[line_of(span), written.get(span, ""), text] for span, text in found]
    remarks = [
        f"  Line {span.line}: {text}" if span else f"  {text}" for span, text in plan.remarks
    ]
    return table(["line", "node", "what was done"], rows) + remarks


def _summed_out(priors: list[Draw], elimination: Elimination) -> Iterator[_Finding]:
    is_linked, is_computed = np.zeros((2, len(elimination.sizes)), bool)
    for form, _ in elimination.tables:
        for members in form.members:
            is_computed[members[0]] = True
        for members in form.all_members if len(form.axes) > 1 else ():
            is_linked[members] = True
    numbers: dict[Span | None, list[Values]] = {}
    for prior in priors:
        own = elimination.discretes.number[prior.target.body.payload].ravel()
        numbers.setdefault(prior.span, []).append(own[elimination.summed_out[own]])
    for span, parts in numbers.items():
        if not (own := np.concatenate(parts)).size:
            continue
        linked, sizes = int(is_linked[own].sum()), elimination.sizes[own]
        manner = "chained to others" if linked else "independent"
        if 0 < linked < own.size:
            manner = f"{linked:,} of them {manner}"
        states = " to ".join(f"{size:,}" for size in sorted({sizes.min(), sizes.max()}))
        text = f"summed out: {counted(own.size, 'unknown')}, {manner}, over {states} values"
        if elimination.is_cut_short[own].any():
            text += (
                "\ncounts: that is a window upwards from the least value that the data allow; "
                "a run checks its far end, and widens it if need be"
            )
        if (patterns := int(is_computed[own].sum())) < own.size:
            noun = "unknowns" if linked else "subjects"
            text += f"\ncollapsed: {own.size:,} {noun} to {counted(patterns, 'pattern')}"
        yield span, text


def _left_out(tallies: Sequence[Tally]) -> Iterator[_Finding]:
    for tally in tallies:
        span = tally.statement.span
        if size := tally.counts[Role.CENSORED]:
            yield span, f"integrated: {counted(size, 'censored value')}, through the CDF"
        if size := tally.counts[Role.SIMULATED]:
            yield span, f"simulated afterwards: {counted(size, 'value')} that no data depend on"


def _solved(plan: Plan) -> Iterator[_Finding]:
    sums = {draw.span for draw in plan.graph.draws if isinstance(draw.distribution, Sum)}
    for step in plan.roles.definitions:
        if step.span in sums and step.target is not None:
            first, size = plan.graph.name_of(step.target.payload.flat[0]), step.target.payload.size
            others = f" and {counted(size - 1, 'other')}" if size > 1 else ""
            yield step.span, f"solved for {first}{others}, so that every move keeps the sum"


def _collapsed(plan: Plan) -> Iterator[_Finding]:
    before: Counter[Span | None] = Counter()
    after: Counter[Span | None] = Counter()
    for span, rows, kept in plan.collapsed:
        before[span] += rows
        after[span] += kept
    for span, rows in before.items():
        if span and after[span] < rows:
            yield span, f"collapsed: {rows:,} rows to {counted(after[span], 'pattern')}"


def _standardised(plan: Plan) -> Iterator[_Finding]:
    sizes: Counter[tuple[Span | None, bool]] = Counter()
    for block in plan.effects:
        sizes[block.prior.span, block.is_on is not None] += size_of(block.prior)
    for (span, is_gated), size in sizes.items():
        aim = "their indicators can switch" if is_gated else "their scale makes no funnel"
        yield span, f"standardised: {counted(size, 'effect')}, so that {aim}"


def describe_samplers(tallies: Sequence[Tally], plan: Plan) -> list[str]:
    sizes: Counter[tuple[Span | None, str]] = Counter()
    has_real_sites = any(b.is_site and not b.prior.distribution.discrete for b in plan.blocks)
    jumps = _jumps(plan) if has_real_sites else []
    for block in plan.blocks:
        prior, elements = block.prior, block.prior.target.body.payload
        if not block.is_site:
            sizes[prior.span, "NUTS"] += size_of(prior)
        elif prior.distribution.discrete:
            own = plan.discretes.number[elements]
            few = int(
                (plan.discretes.upper[own] - plan.discretes.lower[own] < MOST_ENUMERATED).sum()
            )
            sizes[prior.span, "enumeration"] += few
            sizes[prior.span, "slice, on whole numbers: too many values to list"] += own.size - few
        else:
            sizes[prior.span, _real_sampler(block, plan, jumps)] += size_of(prior)
    written = _written(tallies)
    rows = [
        [line_of(span), written.get(span, ""), f"{size:,}", sampler]
        for (span, sampler), size in sorted((+sizes).items(), key=lambda item: _place(item[0][0]))
    ]
    return table(["line", "node", "elements", "sampler"], rows, right=(0, 2))


def _real_sampler(block: Block, plan: Plan, jumps: list[_Jump]) -> str:
    elements = block.prior.target.body.payload
    lines: dict[str, set[int]] = {}
    for cause, line, marked in jumps:
        if marked[elements].any():
            lines.setdefault(cause, set()).add(line)
    places = [
        f"{cause} (line{'s' * (len(own) > 1)} {listed(list(map(str, sorted(own))))})"
        for cause, own in lines.items()
    ]
    if places:
        return f"slice: the density jumps at {listed(places)}"
    is_smooth = block.support is not None and not plan.jumps[elements].any()
    sampler = "conjugate where its conditional allows, or else slice" if is_smooth else "slice"
    if plan.before_cut[elements].any():
        return f"{sampler}: it comes before a cut, so there is no joint density for NUTS"
    return sampler


def _jumps(plan: Plan) -> list[_Jump]:
    """Each place where the density is not continuous."""
    roles, size = plan.roles, plan.memory.size
    carriers: list[Rows] = [*roles.definitions, *bounding_steps(roles.sampled)]
    dependencies, found = Dependencies(carriers, size), []
    for step in only_needed([*roles.definitions, *hard_edges(roles)], size):
        parts = [p for p in walk([step.value]) if p.op in DISCONTINUOUS or p.op is Op.SEARCH]
        if not (step.span and (read := reads(parts))):
            continue
        marked = np.zeros(size, bool)
        for elements in read:
            marked[elements.payload] = True
        dependencies.upstream({}, marked)
        cause = "a step or comparison"
        if step.target is None and step.value.op is Op.FLOOR:
            cause = "a bound"
        elif any(part.op is Op.SUBSCRIPT for part in parts):
            cause = "a subscript"
        elif any(part.op is Op.FLOOR for part in parts):
            cause = "a rounding"
        found.append((cause, step.span.line, marked))
    return found
