"""`cut` splits a model in two: the first module learns nothing from the second.

There is no joint density. For each draw of the first module, the second is given many transitions
to settle at its conditional posterior; one, as BUGS takes, is too few (Plummer 2015).
"""

import dataclasses

import numpy as np

from lacewing.distributions.graph import Graph
from lacewing.errors import ModelError
from lacewing.ir.expr import lift
from lacewing.ir.ops import Values
from lacewing.ir.plates import Rows, written_by
from lacewing.ir.schedule import Dependencies
from lacewing.structure.roles import Roles


def first_module(graph: Graph, roles: Roles) -> Values:
    """Marks the unknowns behind a cut on which a term depends, and those fitted with them."""
    size = graph.memory.size
    marked = np.zeros(size, bool)
    if not graph.cuts:
        return marked
    # With its value given, a prior reads its own node and carries nothing on to its children.
    terms: list[Rows] = [
        dataclasses.replace(draw, given=draw.value())
        for draw in [*roles.likelihoods, *roles.sampled, *roles.integrated]
    ]
    whole = Dependencies([*roles.definitions, *terms], size)
    needed = whole.upstream(dict.fromkeys(terms, lift(True)), np.zeros(size, bool))
    whole.upstream({cut: needed[cut] for cut in graph.cuts}, marked)
    beyond = whole.downstream(written_by(graph.cuts, size))
    is_unknown = written_by(roles.sampled, size)
    within = Dependencies([*[s for s in roles.definitions if s not in graph.cuts], *terms], size)
    while True:
        known = (marked := marked & is_unknown).sum()
        touched = within.downstream(marked.copy())
        for term in terms:
            if not (touched[term] & beyond[term]).is_constant(False):
                raise ModelError(
                    term.span,
                    "this uses a value from cut(), and also an unknown that a cut is meant to "
                    "protect, so the model has no well-defined answer.",
                    "Pass every such unknown through cut(), and do not cut what follows a cut.",
                )
        within.upstream({term: touched[term] for term in terms}, marked)
        if (marked & is_unknown).sum() == known:
            return marked & is_unknown
