"""The model of a fit in format 1, which kept the data only as they were after being derived."""

import itertools

from lacewing.bugs.embedding import program_tokens
from lacewing.bugs.parser import parse_program
from lacewing.bugs.tree import relations
from lacewing.data import Data
from lacewing.errors import ModelError, Source
from lacewing.model.program import Program
from lacewing.model.recovery import require_same_data
from lacewing.posterior import Posterior, Provenance
from lacewing.stan.includes import Bundle

_NAME = "the stored model"


def first_format_program(stored: Posterior) -> Program:
    origin, derived = stored.provenance, set()
    source = Source(_NAME, origin.program)
    if origin.language == "bugs":
        derived = {each.target.name for each in relations(parse_program(source, "jags").data)}
    try:
        program = _program(origin, source.text, derived)
    except ModelError:  # the block completed an array that was partly given, or drew other numbers
        program = _program(origin, _without_data_block(source) if derived else source.text, set())
    variables = program.translation.graph.variables
    whole = [n for n in stored.labels if variables[n].shape == stored.variables[n].shape[2:]]
    program.add_labels({name: stored.labels[name] for name in whole})
    return program


def _program(origin: Provenance, text: str, derived: set[str]) -> Program:
    arrays = {name: values for name, values in origin.data.items() if name not in derived}
    data = Data(arrays, origins=dict.fromkeys(arrays, "the stored data"))
    source, dialect = Bundle(_NAME, text, {}), origin.dialect or None
    program = Program(source, data, [], dialect, {}, origin.seed)  # type: ignore[arg-type]
    require_same_data(program, origin.data)
    return program


def _without_data_block(source: Source) -> str:
    tokens, text = program_tokens(source), source.text
    for first, (word, brace) in enumerate(itertools.pairwise(tokens)):
        if (word.text, brace.kind) == ("data", "{"):
            rest = tokens[first + 1 :]
            depths = itertools.accumulate((each.kind == "{") - (each.kind == "}") for each in rest)
            end = next(each.end for each, depth in zip(rest, depths, strict=True) if not depth)
            return text[: word.start] + "\n" * text.count("\n", word.start, end) + text[end:]
    return text
