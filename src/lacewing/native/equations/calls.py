"""What a kernel needs in order to call a solver."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lacewing.gradient.forward import with_tangents
from lacewing.ir.equations import Method, Solver
from lacewing.ir.expr import Array, Storage
from lacewing.ir.ops import Type
from lacewing.ir.statements import Apply, Block
from lacewing.native.compiled import Compiled
from lacewing.native.equations import explicit, implicit, newton, quadrature, rows
from lacewing.native.lanes import padded

# The function, its scratch space in copies of the states, and whether it takes a Jacobian.
_METHODS: dict[Method, tuple[Compiled[..., Any], int, bool]] = {
    Method.RUNGE_KUTTA: (explicit.runge_kutta, explicit.SPARE_STATES, False),
    Method.BACKWARD_DIFFERENCES: (implicit.backward_differences, implicit.SPARE_STATES, True),
    Method.SWITCHING: (implicit.switching, implicit.SPARE_STATES, True),
    Method.NEWTON: (newton.newton, newton.SPARE_STATES, True),
    Method.QUADRATURE: (quadrature.quadrature, quadrature.SPARE_STATES, False),
}
# In place of an absolute tolerance: one just above rounding error, and one for states all at zero.
_NEGLIGIBLE, _TINY = 1e-14, 1e-40


@dataclass(frozen=True)
class SolverCall:
    """After a routine's usual arguments come the arrays, the caller's frame and the kernels.

    The kernels join the caller's module, so each chain's frame holds their memory too.
    """

    function: Compiled[..., Any]
    arrays: list[Array]
    kernels: list[Block | None]


def solver_call(solver: Solver, statement: Apply) -> SolverCall:
    problem, system = solver.problem, solver.problem.system
    differentiated = statement.before_adjoint or statement.adjoints is not None
    varying = solver.varying if differentiated else ()
    sizes = rows.Sizes(
        states=system.states,
        equations=problem.equations,
        inputs=1 + system.states + system.parameters,
        times=problem.times,
        results=problem.results,
        directions=len(varying),
        width=padded(1 + len(varying)),
        jacobian_width=padded(1 + system.states),
        times_vary=differentiated and solver.times_vary,
        most_steps=min(problem.most_steps, 2**62),
    )
    table = Array("sizes", Storage.SHARED, Type.INT, np.array([*sizes, *varying], np.int64))
    if statement.adjoints is not None:
        return SolverCall(rows.adjoint, [table], [])

    function, spare_states, takes_jacobian = _METHODS[problem.method]
    states = range(1, 1 + system.states)
    moving = {*states, *varying} - {0} if varying else None
    kernels: list[Block | None] = [with_tangents(system.body, sizes.width, moving), None]
    length = (sizes.inputs + spare_states * sizes.equations) * sizes.width
    if takes_jacobian:
        kernels[1] = with_tangents(system.body, sizes.jacobian_width, states)
        length += (sizes.inputs + sizes.states + 1) * sizes.jacobian_width
    absolute = (problem.absolute, 0.0) if problem.absolute > 0 else (_TINY, _NEGLIGIBLE)
    tolerances = np.array([problem.relative, *absolute], float)
    arrays = [
        table,
        Array("tolerances", Storage.SHARED, values=tolerances),
        Array("scratch", Storage.WORK, values=np.broadcast_to(0.0, length)),
    ]
    return SolverCall(function, arrays, kernels)
