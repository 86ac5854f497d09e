"""Solves equations with SciPy and the slow evaluator, for arguments that are all data."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import integrate, optimize

from lacewing.ir.equations import Method, Problem
from lacewing.ir.evaluator import interpret
from lacewing.ir.ops import Values

_System = Callable[[float, Values], Values]


def solution(problem: Problem, inputs: Values) -> Values:
    states, parameters = problem.system.states, problem.system.parameters
    (start,), initial, theta, times = np.split(inputs, np.cumsum([1, states, parameters]))

    def system(t: float, y: Values) -> Values:
        outputs = np.zeros(problem.equations)
        possible = interpret(problem.system.body, np.r_[t, y, theta], outputs) > -np.inf
        return outputs if possible else outputs * np.nan

    found = None
    if np.isfinite(initial).all() and (times >= np.r_[start, times][:-1]).all():
        with np.errstate(all="ignore"):
            if problem.method is Method.NEWTON:
                found = _root(problem, system, initial)
            elif problem.method is Method.QUADRATURE:
                found = _integral(problem, system, start, times[0])
            else:
                found = _path(problem, system, start, initial, times)
    return np.full(problem.results, np.nan) if found is None else found


def _path(
    problem: Problem, system: _System, start: float, initial: Values, times: Values
) -> Values | None:
    if not np.isfinite([start, times[-1], *system(start, initial)]).all():
        return None
    method = integrate.RK45 if problem.method is Method.RUNGE_KUTTA else integrate.LSODA
    relative = max(problem.relative, 1e-13)
    absolute = problem.absolute or 1e-14 * (np.abs(initial).sum() or relative)
    stepper = method(system, start, initial, times[-1], rtol=relative, atol=absolute)
    rows = []
    for time in times:
        steps = 0
        while stepper.t < time:
            stepper.step()
            steps += 1
            failed = stepper.status == "failed" or not np.isfinite(stepper.y).all()
            if failed or steps > problem.most_steps:
                return None
        rows.append(stepper.y.copy() if time == stepper.t else stepper.dense_output()(time))
    return np.concatenate(rows)


def _root(problem: Problem, system: _System, guess: Values) -> Values | None:
    found = optimize.root(partial(system, 0.0), guess, tol=min(problem.relative, 1e-10))
    return np.asarray(found.x) if np.linalg.norm(found.fun) <= problem.absolute else None


def _integral(problem: Problem, system: _System, lower: float, upper: float) -> Values | None:
    def integrand(x: float) -> float:
        return float(system(x, np.empty(0))[0])

    value, error, *_ = integrate.quad(
        integrand, lower, upper, epsabs=0, epsrel=max(problem.relative, 1e-13), full_output=True
    )
    return np.array([value]) if error <= 10 * problem.relative * abs(value) + 1e-12 else None
