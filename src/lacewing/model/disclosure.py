"""Which of a fit's variables, and which parts of its program, would give the data away."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lacewing.bugs import embedding as bugs_text
from lacewing.bugs.syntax import Stochastic
from lacewing.bugs.tree import names_in, relations
from lacewing.model.outputs import DEVIANCE
from lacewing.model.program import Program
from lacewing.model.run import Run
from lacewing.stan import embedding as stan_text
from lacewing.stan import syntax
from lacewing.text.tokens import Token

_FEWEST_COMPARED, _NEAR_COPY = 5, 0.99  # elements, and their correlation


class _Flow(NamedTuple):
    targets: set[str]
    reads: set[str]
    extents: set[str]  # those of `reads` that give the length of a loop or an array


def revealing(run: Run) -> set[str]:
    """The data, the states of individuals, and all that is computed from either.

    A value computed from data and parameters gives the data back to whoever has the parameters.
    """
    translation: Any = run.program.translation
    outputs, variables, data = run.outputs, run.outputs.graph.variables, translation.data.arrays
    given = translation.used & {*data}
    if translation.language == "stan":
        flows = list(_stan_flows(translation.program))
        given |= _assigned((translation.program.data, translation.program.transformed_data))
    else:
        flows = list(_bugs_flows(translation.program))
        given |= set(_exactly_observed(translation.program))
    extents = set().union(*[flow.extents for flow in flows])
    extents = extents.difference(*[flow.targets for flow in flows])
    given -= {name for name in extents if name in data and data[name].size == 1}

    def having(marked: Any) -> set[str]:
        return {name for name, v in variables.items() if marked[v.elements].any()}

    scalars = {name for name, variable in variables.items() if variable.size == 1}
    states = np.zeros_like(outputs.moved)
    states[outputs.plan.discretes.elements] = True
    discrete, parameters = having(states), having(outputs.continuous)
    sampled = parameters | discrete
    constants = set(variables) - having(outputs.varying)  # they may be data that were typed in
    given |= constants - extents
    found = _downstream(given | _censored(run) | _near_copies(run, parameters), flows, sampled)
    # A total over individuals, such as the size of a population, is a result like any other.
    found |= _downstream(discrete - scalars, flows, sampled | scalars)
    if translation.language == "stan":  # the members of a tuple are pair.1, pair.2
        found |= {name for name in variables if name.partition(".")[0] in found}
    return {DEVIANCE, *found, *constants}


def _downstream(names: set[str], flows: list[_Flow], unreached: set[str]) -> set[str]:
    found, size = set(names), -1
    while size < (size := len(found)):
        for flow in flows:
            if flow.reads & found:
                found |= flow.targets - unreached
    return found


def _bugs_flows(program: Any) -> Iterator[_Flow]:
    for relation in relations(program.model):
        reads = relation.variables_in([*relation.placing, *relation.right])
        extents = names_in([loop.values for loop in relation.loops])
        yield _Flow({relation.target.name}, {n.name for n in reads}, {n.name for n in extents})


def _exactly_observed(program: Any) -> Iterator[str]:
    """The terms of an observed sum add up to it in every draw."""
    for relation in relations(program.model):
        node = relation.statement
        if isinstance(node, Stochastic) and node.distribution.function in ("dsum", "sum", "dround"):
            yield from (name.name for name in relation.variables_in([node.distribution]))


def _stan_flows(program: syntax.Program) -> Iterator[_Flow]:
    """All that an outermost statement assigns is taken to depend on all that it mentions."""
    yield _Flow(set(), set(), _extents((program.data, program.parameters)))
    for node in (*program.transformed_parameters, *program.generated_quantities):
        yield _Flow(_assigned(node), _names(node), _extents(node))


def _names(root: object) -> set[str]:
    return {node.name for node in syntax.walk(root) if isinstance(node, syntax.Name)}


def _assigned(root: object) -> set[str]:
    found = set()
    for node in syntax.walk(root):
        if isinstance(node, syntax.Declaration):
            found.add(node.name)
        elif isinstance(node, syntax.Assignment):
            parts = list(syntax.walk(node.target))
            indices = tuple(part.subscripts for part in parts if isinstance(part, syntax.Index))
            in_subscripts = set(syntax.walk(indices))
            found |= {
                p.name for p in parts if isinstance(p, syntax.Name) and p not in in_subscripts
            }
    return found


def _extents(root: object) -> set[str]:
    sized = [node for node in syntax.walk(root) if isinstance(node, syntax.Sized)]
    return _names(tuple((node.dimensions, node.sizes) for node in sized))


def _censored(run: Run) -> set[str]:
    """Unknowns whose draws show their own limits, such as each subject's time of censoring."""
    plan = run.engine.plan
    priors = list(plan.roles.integrated)
    for block in plan.blocks:
        ends = [block.support.lower, block.support.upper] if block.support else []
        if any(end is not None and end.is_data and end.axes for end in ends):
            priors.append(block.prior)
    firsts = [int(np.ravel(prior.target.body.payload)[0]) for prior in priors]
    return {variable.name for variable in map(plan.graph.variable_of, firsts) if variable}


def _near_copies(run: Run, parameters: set[str]) -> set[str]:
    """Unknowns that follow a column closely, as true values do their measurements."""
    found, data = set(), run.provenance.data
    for name, draws in run.posterior().variables.items():
        if name in parameters and draws[0, 0].size >= _FEWEST_COMPARED:
            means = draws.mean(axis=(0, 1)).ravel()
            for column in (each.ravel() for each in data.values() if each.size == means.size):
                known = np.isfinite(column + means)
                a, b = means[known], column[known]
                is_varied = len(a) >= _FEWEST_COMPARED and np.ptp(a) > 0 and np.ptp(b) > 0
                if is_varied and abs(np.corrcoef(a, b)[0, 1]) > _NEAR_COPY:
                    found.add(name)
    return found


def bare_text(program: Program) -> str:
    """The program without comments or R code, and with `...` for values that are typed into it."""
    is_stan = program.translation.language == "stan"
    tokens = (stan_text if is_stan else bugs_text).program_tokens(program.source)[:-1]
    text, pieces, hidden = program.source.text, [], _typed_values(tokens)
    for number, token in enumerate(tokens):
        gap = text[tokens[number - 1].end : token.start] if number else ""
        if gap.strip():
            indent = gap.rpartition("\n")[2]
            gap = "\n" + " " * (len(indent) - len(indent.lstrip())) if "\n" in gap else " "
        pieces += [gap, "..." if number in hidden else token.text]
    return "".join(pieces) + "\n"


def _typed_values(tokens: list[Token]) -> set[int]:
    """Strings; and numbers in a data block, in a list of values, or given to one element."""
    hidden: set[int] = set()
    in_values = [False]
    for number, token in enumerate(tokens):
        before = [each for each in tokens[max(number - 3, 0) : number] if each.kind != "-"]
        kinds, last = [each.kind for each in before], before[-1] if before else token
        if token.kind in ("(", "[", "{"):
            opens_values = {
                "(": last.text == "c",
                "[": last.kind not in ("name", "]", ")"),
                "{": last.text == "data" or last.kind in ("=", "(", ","),
            }[token.kind]
            in_values.append(in_values[-1] or opens_values)
        elif token.kind in (")", "]", "}") and len(in_values) > 1:
            in_values.pop()
        is_assigned = kinds[-2:] in (["]", "<-"], ["]", "="], ["]", "<"])
        is_value = token.kind == "number" and (in_values[-1] or is_assigned)
        if token.kind == "string" or (is_value and not _is_structural(tokens, number)):
            hidden.add(number)
    return hidden


def _is_structural(tokens: list[Token], number: int) -> bool:
    """The 1 of `1:N`, the 0 of `lower=0`, or the 1 that starts `1 - p`."""
    after = tokens[number + 1].kind if number + 1 < len(tokens) else ""
    is_bound = tokens[max(number - 2, 0)].text in ("lower", "upper")
    return is_bound or (tokens[number].text == "1" and after in (":", "-", "/"))
