"""Unknowns that are only ever sorted can be in any order, and a chain keeps to one of them."""

import numpy as np

from lacewing.distributions.graph import Draw, stream_of
from lacewing.ir.expr import Expr
from lacewing.ir.forms import Subscript, subscript, walk
from lacewing.ir.linalg import SORT, order
from lacewing.ir.ops import Op
from lacewing.ir.plates import Step, is_node
from lacewing.ir.tensor import Tensor
from lacewing.structure.roles import Roles


def shuffled(definition: Step, prior: Draw, roles: Roles) -> Step:
    """The definition of exchangeable unknowns with a fresh order in each draw, which is exact.

    This is the JAGS idiom for ordered values: `a <- sort(a0)`. Any other is left as it is.
    """
    along = [axis for axis in prior.plate if all(axis not in e.axes for e in prior.expressions())]
    if len(prior.plate) != 1 or not along or prior.target.axes or along[0].size < 2:
        return definition
    own = np.sort(prior.target.body.payload)

    def sorts_them(expr: Expr) -> bool:
        if expr.op is not Op.MATRIX or expr.payload.kind is not SORT or not is_node(expr.args[0]):
            return False
        elements = np.sort(expr.args[0].args[0].payload, axis=None)
        return not expr.axes and np.array_equal(elements, own)

    draws = [*roles.likelihoods, *roles.sampled, *roles.integrated, *roles.simulated]
    roots = [expr for step in [*roles.definitions, *draws] for expr in step.expressions()]
    parts = walk(roots, lambda expr: not sorts_them(expr))
    if not any(map(sorts_them, parts)):
        return definition
    if any(np.isin(part.args[0].payload, own).any() for part in parts if is_node(part)):
        return definition
    values = Tensor((along[0],), definition.value)
    chosen = order(Tensor((along[0],), stream_of(prior.target.body).uniform()))[along[0].index]
    return definition.with_value(values[subscript(chosen, Subscript(None, along[0].size))])
