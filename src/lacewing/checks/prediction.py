"""Posterior and prior predictive draws, for the fitted data or for new data."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from lacewing.checks.generative import generative
from lacewing.checks.new_data import NewData
from lacewing.checks.observed import Observations
from lacewing.checks.other_data import without_outcomes
from lacewing.checks.pointwise import cautions_of, pointwise, verify_size
from lacewing.checks.refits import graph_with, run_variant
from lacewing.checks.replay import Replay, kernel_of, prepared
from lacewing.checks.simulation import Fresh, Simulation, no_replicates, replicable, replicate_of
from lacewing.checks.terms import Terms, terms_of
from lacewing.errors import ConvergenceWarning, ModelError, element_name, listed
from lacewing.ir.expr import table
from lacewing.ir.ops import Values
from lacewing.ir.plates import Step, lookup, written_by
from lacewing.model import Fit, Model
from lacewing.model.engine import Engine
from lacewing.model.fit import HasFit, fit_of
from lacewing.model.model import DataSources
from lacewing.model.program import Program
from lacewing.model.settings import Settings, names_from
from lacewing.structure import Passes, Plan
from lacewing.structure.roles import assign_roles

if TYPE_CHECKING:
    import pandas as pd

_SMALLER = "Predict fewer rows at a time, or keep fewer draws."
_Chunks = Iterable[tuple[slice, Values]]


class Prediction(dict[str, Values]):
    """For each variable, an array of shape (chain, draw, *shape). NaN is where it has no draws."""

    def __init__(self) -> None:
        self.observed: dict[str, Values] = {}  # NaN where the data give no value
        self.notes: list[str] = []
        self.cautions: list[str] = []

    def summary(self) -> pd.DataFrame:
        """A row for each element, with its observed value if there is one."""
        import pandas as pd

        frames = []
        for name, values in self.items():
            columns = values.reshape(-1, math.prod(values.shape[2:]))
            gaps = np.isnan(columns)
            kept = np.flatnonzero(~gaps.all(axis=0))
            columns = columns if len(kept) == gaps.shape[1] else columns[:, kept]
            mean, sd, quantile = np.mean, np.std, np.quantile
            if gaps[:, kept].any():
                mean, sd, quantile = np.nanmean, np.nanstd, np.nanquantile
            indices = np.argwhere(np.ones(values.shape[2:], bool))[kept].tolist()
            with np.errstate(all="ignore"):
                low, middle, high = quantile(columns, [0.025, 0.5, 0.975], axis=0).reshape(3, -1)
                figures = {"mean": mean(columns, axis=0), "sd": sd(columns, axis=0)}
            names = [element_name(name, index) for index in indices]
            seen = {"name": names, "observed": self.observed[name].ravel()[kept]}
            tails = {"q2.5": low, "q50": middle, "q97.5": high}
            frames.append(pd.DataFrame(seen | figures | tails, index=names))
        return pd.concat(frames)

    def __repr__(self) -> str:
        chains, draws = next(iter(self.values())).shape[:2]
        return f"<Prediction of {', '.join(self)}: {chains} chains of {draws:,} draws>"


def _outcomes(terms: Terms, monitor: list[str]) -> list[str]:
    """The variables that have replicates. There must be some, unless other nodes are wanted."""
    if monitor and not terms.are_known:
        return []
    is_drawn = np.zeros(terms.graph.memory.size, bool)
    for draw in replicable(terms.verified()):
        is_drawn[draw.target.body.payload] = True
    if not (is_drawn.any() or monitor):
        raise no_replicates(terms)
    return [v.name for v in Observations.of(terms).variables if is_drawn[v.elements].any()]


def _gathered(
    simulation: Simulation,
    outcomes: list[str],
    monitor: list[str],
    shape: tuple[int, int],
    chunks_of: Callable[[list[Step], Values], _Chunks],
) -> Prediction:
    graph, result = simulation.graph, Prediction()
    steps, cells = simulation.layout(outcomes, monitor)
    variables = {name: graph.variables[name] for name in [*outcomes, *monitor]}
    verify_size(math.prod(shape) * sum(v.size for v in variables.values()), _SMALLER)
    flat = {name: np.full((*shape, v.size), np.nan) for name, v in variables.items()}
    is_invalid = np.zeros(shape, bool)
    for where, values in chunks_of(steps, np.arange(len(cells) + 1)):
        is_invalid |= np.isnan(values).any(axis=2)
        for name, variable in variables.items():
            at = cells[where] - variable.start
            low, high = np.searchsorted(at, [0, variable.size])
            is_whole = high > low and at[high - 1] - at[low] == high - low - 1
            place = slice(at[low], at[high - 1] + 1) if is_whole else at[low:high]
            flat[name][..., place] = values[..., low:high]
    for name, variable in variables.items():
        result[name] = flat[name].reshape(*shape, *variable.shape)
        seen = graph.memory.values(variable.elements)
        result.observed[name] = seen if name in outcomes else np.full(variable.shape, np.nan)
    if is_invalid.any():
        result.notes.append(
            f"In {is_invalid.mean():.1%} of draws a value is missing, because its parameters were "
            "invalid or overflowed. Summaries leave those values out."
        )
    for draw in simulation.terms.observed if outcomes else ():
        if draw.span and not np.isin(draw.target.body.payload, cells).all():
            note = f"The observations on line {draw.span.line} have no distribution to draw from."
            result.notes += [note] * (note not in result.notes)
    return result


def _after(
    simulation: Simulation, replay: Replay, outcomes: list[str], monitor: list[str], seed: int
) -> Prediction:
    def chunks_of(steps: list[Step], edges: Values) -> _Chunks:
        simulation.verify(steps)
        return replay.chunks(simulation.graph, steps, edges, seed)

    return _gathered(simulation, outcomes, monitor, replay.shape, chunks_of)


def predict(
    fit: Fit | HasFit,
    data: DataSources = None,
    *,
    fresh: Fresh = False,
    keep: str | Sequence[str] | None = None,
    monitor: str | Sequence[str] | None = None,
    seed: int | None = None,
) -> Prediction:
    """Draws of the outcomes from the posterior predictive distribution, one for each of the fit's.

    Args:
        data: New values, in place of the fit's data of the same names. Outcomes may be left out.
            Sizes follow the new columns, and a group that was not fitted gets a fresh effect.
        fresh: Unknowns to draw from their priors, as for a new group. True is the random effects.
        keep: Unknowns with an element for each row that keep their fitted values in new data of
            another length. By default those rows are new units.
        monitor: Other nodes to return, such as a mean or a risk.
        seed: By default, the fit's.
    """
    run, nodes = (fit := fit_of(fit)).run, names_from(monitor)
    terms, seed = terms_of(run.program), _checked_seed(fit.seed if seed is None else seed)
    outcomes = _outcomes(terms, nodes)
    if data is None:
        simulation = Simulation.after(terms, fresh)
        result = _after(simulation, Replay.by_name(run, terms.graph), outcomes, nodes, seed)
    else:
        new = NewData(run, data, names_from(keep))
        results = []
        for each in new.versions():
            sources = new.sources(each)
            simulation = Simulation.after(each, fresh, sources < 0)
            results.append(_after(simulation, Replay(run, sources), outcomes, nodes, seed))
        result = results[0]
        if any(not np.array_equal(result[n], results[-1][n], equal_nan=True) for n in result):
            problem = f"These predictions depend on {listed(new.filled)}, which the new data lack."
            raise ModelError(
                None, problem, "Give it too: each row is then predicted given the rest."
            )
        for name in result if new.filled or new.is_scenario else ():
            if name not in new.given:
                result.observed[name] = np.full_like(result.observed[name], np.nan)
        result.notes += new.notes
        if kept := [n for n, v in new.kept.items() if not simulation.fresh[v.elements].any()]:
            result.notes.append(
                f"The rows are taken for the fitted ones, and keep their {listed(kept)}. For new "
                "units, draw that afresh (--fresh)."
            )
    result.notes += simulation.notes(terms)
    result.cautions += cautions_of(fit)
    return result


def replicates(fit: Fit, chosen: Values | None = None, fresh: Fresh = False) -> Values:
    """For some observations, by number, as (chain, draw, chosen). NaN for a vector, or if none."""
    found = pointwise(fit)
    chosen = np.arange(len(found.observations)) if chosen is None else np.asarray(chosen)
    verify_size(math.prod(found.replay.shape) * len(chosen), _SMALLER)
    result = np.full((*found.replay.shape, len(chosen)), np.nan)
    place = np.full(found.graph.memory.size, -1)
    place[found.observations.cells[0, chosen]] = np.arange(len(chosen))
    steps = []
    for draw in replicable(found.terms) if found.is_derived else ():
        if not draw.target.axes and (part := draw.take(lookup(place, draw.target.body) >= 0)):
            steps.append((replicate_of(part), lookup(place, part.target.body)))
    if steps:
        columns = np.unique(np.concatenate([at.payload.ravel() for _, at in steps]))
        placed = [
            dataclasses.replace(step, target=table(np.searchsorted(columns, at.payload), at.axes))
            for step, at in steps
        ]
        (simulation := Simulation.after(found.terms, fresh)).verify(placed)
        edges = np.arange(len(columns) + 1)
        for where, values in found.replay.chunks(simulation.graph, placed, edges, fit.seed):
            result[..., columns[where]] = values
    return result


def _checked_seed(seed: int) -> int:
    return Settings(1, 1, 1, None, 1, None, seed, [], None).seed


def prior_predict(
    model: Model | Fit | HasFit,
    *,
    draws: int = 1000,
    chains: int = 4,
    monitor: str | Sequence[str] | None = None,
    outcomes: bool = True,
    seed: int = 0,
) -> Prediction:
    """Draws of the outcomes, and of the nodes in `monitor`, from the prior alone.

    They are drawn directly where the priors allow that, and otherwise by the sampler.

    Raises:
        ModelError: If they depend on an improper prior.
    """
    program = model.program if isinstance(model, Model) else fit_of(model).run.program
    settings = Settings(chains, draws, 400, None, 1, None, seed, [], None)
    terms, nodes = terms_of(program), names_from(monitor)
    wanted = _outcomes(terms, nodes) if outcomes or not nodes else []
    joint = without_outcomes(program, wanted) if wanted else terms
    found = generative(joint)
    simulation = Simulation(found, found.unknown)
    steps, _ = simulation.layout(wanted, nodes)
    undrawn = simulation.undrawn(steps)
    _verify_proper(joint, found.improper, undrawn)
    if len(undrawn) or not found.is_joint:
        _verify_proper(joint, found.improper, np.arange(len(found.improper)))
        return _by_sampling(program, terms, wanted, nodes, settings, draws)

    def chunks_of(steps: list[Step], edges: Values) -> _Chunks:
        kernel = kernel_of(simulation.graph, prepared(simulation.graph, steps), len(edges) - 1)
        nothing = np.full((chains, draws, len(kernel.elements)), np.nan)
        return [(slice(None), kernel(nothing, seed))]

    result = _gathered(simulation, wanted, nodes, (chains, draws), chunks_of)
    for name in wanted:
        result.observed[name] = terms.graph.memory.values(terms.graph.variables[name].elements)
    return result


def _verify_proper(terms: Terms, is_improper: Values, elements: Values) -> None:
    if len(improper := elements[is_improper[elements]]):
        span = next(
            p.span for p in terms.priors if p.writes is not None and improper[0] in p.writes.payload
        )
        raise ModelError(
            span,
            f"{terms.graph.name_of(int(improper[0]))} has a flat prior on an unbounded range, "
            "which is improper, so there is no prior to draw from.",
            "Give it a proper prior, such as a wide normal.",
        )


def _by_sampling(
    program: Program,
    terms: Terms,
    outcomes: list[str],
    monitor: list[str],
    settings: Settings,
    draws: int,
) -> Prediction:
    graph = graph_with(terms, [])
    # Only what must be is sampled. Effects under a vague hyperprior would be a hopeless funnel.
    roles = assign_roles(graph, graph.definitions, graph.draws)
    passes = Passes(pruning=bool(roles.sampled and not roles.integrated))
    sampled, direct = (
        (roles.sampled, roles.simulated) if passes.pruning else (terms.priors, terms.simulated)
    )
    is_unknown = written_by(sampled, graph.memory.size)
    unknowns = [name for name, v in graph.variables.items() if is_unknown[v.elements].any()]
    settings = dataclasses.replace(settings, draws=None, monitor=unknowns)
    run = run_variant(program, lambda each: Engine(Plan(graph, each)), passes, settings)
    if run.length < draws:
        run.extend(draws - run.length)
    replay = Replay.by_name(run, terms.graph).thinned(draws * settings.chains)
    simulation = Simulation.after(terms, False, written_by(direct, terms.graph.memory.size))
    result = _after(simulation, replay, outcomes, monitor, settings.seed)
    result.update({name: values[:, :draws] for name, values in result.items()})
    result.notes.append("The prior cannot be drawn from directly, so it was sampled.")
    if not (verdict := run.judge()).converged:
        caution = f"Sampling the prior did not converge: it may be improper.\n{verdict.explain()}"
        warnings.warn(caution, ConvergenceWarning, stacklevel=3)
        result.cautions.append(caution)
    return result
