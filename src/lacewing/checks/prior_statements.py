"""Rewrites a program's text so that some unknowns have other priors."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from lacewing.errors import ModelError, Span, did_you_mean
from lacewing.ir.plates import written_by
from lacewing.model import Model

if TYPE_CHECKING:
    from lacewing.bugs import syntax as bugs
    from lacewing.stan import syntax as stan

_LAW = re.compile(
    r"\s*(?P<family>[\w.]+)\s*\((?P<arguments>[^;{}~#]*?)\)\s*(?P<bounds>[TCI]\s*[(\[][^;{}~#]*)?\s*;?\s*"
)


class _Edit(NamedTuple):
    span: Span
    text: str


def with_priors(model: Model, priors: Mapping[str, str]) -> Model:
    """`priors` gives what follows `~`, for a variable or for a target as it is written."""
    translation, source = model.program.translation, model.program.source
    graph = translation.graph
    unknown = written_by(graph.draws, graph.memory.size)
    names = [name for name, each in graph.variables.items() if unknown[each.elements].any()]
    edits: list[_Edit] = []
    otherwise = "" if model.program.titles is None else "Repeat the analysis with --prior instead."
    for called, text in priors.items():
        where, target = f"The prior for {called}", _as_in_program(model, called)
        if (name := target.partition("[")[0].strip()) not in names:
            raise ModelError(
                None,
                f"{name} is not an unknown of this model.",
                otherwise or did_you_mean(name, names),
            )
        if not (law := _LAW.fullmatch(text)):
            example = "dgamma(1, 0.05)" if translation.language == "bugs" else "cauchy(0, 10)"
            raise ModelError(where, f'"{text}" is not a distribution, such as {example}.')
        edit = _in_bugs if translation.language == "bugs" else _in_stan
        if not (found := list(edit(translation.program, target, law))):  # type: ignore[attr-defined]
            advice = "Name the whole variable, or spell its subscripts as the program does."
            raise ModelError(
                where, f"no statement gives {target} a prior of its own.", otherwise or advice
            )
        if any(each.span.source.text != source.text for each in found):
            raise ModelError(where, "it is in an included file.", "Edit that file instead.")
        edits += found
    text, end = source.text, len(source.text)
    for span, new in sorted(edits, key=lambda edit: edit.span.start, reverse=True):
        if span.end > end:
            raise ModelError(span, "this statement is given two priors.")
        text, end = text[: span.start] + new + text[span.end :], span.start
    return model.with_program(text)


def _as_in_program(model: Model, name: str) -> str:
    """`b[2]`, for an analysis's `age`."""
    variables = model.program.translation.graph.variables
    for variable, titles in (model.program.titles or {}).items():
        if name in titles and variable in variables and len(variables[variable].shape) == 1:
            return f"{variable}[{titles.index(name) + 1}]"
    return name


def _is_target(span: Span, target: str) -> bool:
    written, wanted = ("".join(text.split()) for text in (span.text, target))
    return wanted in (written, written.partition("[")[0])


def _in_bugs(program: bugs.Program, target: str, law: re.Match[str]) -> Iterator[_Edit]:
    """Bounds stay, unless the new prior has its own."""
    from lacewing.bugs.syntax import Stochastic
    from lacewing.bugs.tree import relations

    for relation in relations(program.model):
        if isinstance(each := relation.statement, Stochastic) and _is_target(
            each.target.span, target
        ):
            yield _Edit(each.law if law["bounds"] else each.distribution.span, law[0].strip("; "))


def _in_stan(program: stan.Program, target: str, law: re.Match[str]) -> Iterator[_Edit]:
    """A parameter that no term is about has a flat prior, and gains a statement."""
    new, terms = law[0].strip("; "), list(_stan_terms(program))
    own = [(term, subject) for term, subject in terms if _is_target(subject.span, target)]
    for term, subject in own:
        yield _Edit(term.span, f"{subject.span.text} ~ {new}" + ";" * term.span.text.endswith(";"))
    behind = _made_from(program, target)
    if not (own or "[" in target or any(_mentions(subject, behind) for _, subject in terms)):
        for first in program.model[:1]:
            place = Span(first.span.source, first.span.start, first.span.start)
            yield _Edit(place, f"{target} ~ {new};\n  ")


def _stan_terms(program: stan.Program) -> Iterator[tuple[stan.Node, stan.Node]]:
    """Each statement that adds to the target, and what it is the density of, if that is plain."""
    from lacewing.stan.syntax import Call, Increment, Procedure, Sampling, walk

    for node in walk(program.model):
        match node:
            case Sampling(value=value):
                yield node, value
            case Increment(value=Call(function=name, arguments=(first, *_))) if re.search(
                "_(lu?p[dm]f|log)$", name
            ):
                yield node, first
            case Increment():
                yield node, node
            case Procedure(call=call) if call.function.endswith("_lp"):
                yield node, node


def _made_from(program: stan.Program, name: str) -> set[str]:
    """The name, and the variables that are calculated from it."""
    from lacewing.stan.syntax import Assignment, Declaration, assigned, walk

    nodes = list(walk((*program.transformed_parameters, *program.model)))
    names, known = {name}, 0
    while len(names) > known:
        known = len(names)
        for node in nodes:
            if isinstance(node, Assignment | Declaration) and _mentions(node.value, names):
                names |= {node.name} if isinstance(node, Declaration) else assigned(node)
    return names


def _mentions(root: stan.Node | None, names: set[str]) -> bool:
    from lacewing.stan.syntax import Name, walk

    return any(isinstance(node, Name) and node.name in names for node in walk(root))
