"""Checks on a window over a count that a small chance of its last state does not settle."""

import numpy as np

from lacewing.distributions.counts import Binomial
from lacewing.ir.expr import Axis, lift, real, table
from lacewing.ir.forms import Fold, fold
from lacewing.ir.ops import Values
from lacewing.ir.plates import NODES, Step, is_node, reads
from lacewing.ir.schedule import only_needed
from lacewing.ir.statements import OUTPUT
from lacewing.structure.plan import Plan
from lacewing.structure.starts import summed_out_from_priors


def overshoot_steps(plan: Plan) -> list[Step]:
    """Steps that draw counts from their priors and output how many pass their windows.

    A second mode, as in zero inflation, can lie wholly beyond a window. There are no steps if each
    count stands alone and is seen only by thinning, since its chances then fall steadily.
    """
    if (elimination := plan.elimination) is None:
        return []
    discretes = plan.discretes
    is_plain = ~_read_unless_thinned(plan)[discretes.elements]
    for form, _ in elimination.tables:
        for members in form.all_members if len(form.axes) > 1 else ():
            is_plain[members] = False
    doubtful = np.flatnonzero(elimination.is_cut_short & ~is_plain)
    if not len(doubtful):
        return []
    axis = Axis(len(doubtful))
    counts = NODES[table(discretes.elements[doubtful], [axis])]
    ends = table((discretes.lower + elimination.sizes)[doubtful], [axis])
    output = Step((), fold(Fold.SUM, axis, real(counts >= ends)), lift(0), OUTPUT)
    steps = [*plan.definitions(), *summed_out_from_priors(plan), output]
    return only_needed(steps, plan.memory.size)


def _read_unless_thinned(plan: Plan) -> Values:
    """The elements that the density reads, other than as the trials of an observed binomial."""
    roles, terms = plan.roles, []
    for draw in [*roles.likelihoods, *roles.sampled, *roles.integrated]:
        family = draw.distribution
        trials = family.support.upper if draw.given and isinstance(family, Binomial) else None
        for expr in draw.expressions():
            if not (expr is trials and is_node(expr)):
                terms.append(Step(expr.axes, expr))
    is_read = np.zeros(plan.memory.size, bool)
    steps = only_needed([*roles.definitions, *terms], plan.memory.size)
    for elements in reads(step.value for step in steps):
        is_read[elements.payload] = True
    return is_read
