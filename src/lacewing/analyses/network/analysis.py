"""`lacewing network`."""

import contextlib
import os
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Unpack

from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Assignments, Choice, File, Number, TableFile, Text
from lacewing.analyses.names import position
from lacewing.analyses.network.bif import read_network
from lacewing.analyses.network.confidence import LARGEST, SMALLEST, sample_sizes
from lacewing.analyses.network.questions import read_questions
from lacewing.analyses.network.report import findings, sections
from lacewing.analyses.network.tables import Answers
from lacewing.analyses.network.uncertainty import simulate
from lacewing.analyses.options import PathInput, Seeded, TableInput
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.data.packing import unpacked
from lacewing.data.source import as_source, read_bytes
from lacewing.errors import ModelError
from lacewing.model.progress import Progress


@analysis
def network(
    network: Annotated[PathInput, File("the network, saved in the BIF format")],
    *,
    query: Annotated[
        Mapping[str, str] | None,
        Assignments("what you want the probability of, such as lung=yes", commas=True),
    ] = None,
    given: Annotated[
        Mapping[str, str] | None,
        Assignments("what is known, such as smoke=yes,xray=yes", commas=True),
    ] = None,
    sample_size: Annotated[
        float | None,
        Number(
            "how many cases each row of probabilities is worth: 10 is a rough guess, 1000 is firm",
            least=SMALLEST,
            most=LARGEST,
        ),
    ] = None,
    confidence: Annotated[
        TableInput | None,
        TableFile(
            "rows that you are more or less sure of: columns node and given, with either "
            "sample_size, or state, lower and upper (a 95% range)"
        ),
    ] = None,
    scenarios: Annotated[
        TableInput | None,
        TableFile("situations to compare: columns scenario, given and, if it varies, query"),
    ] = None,
    baseline: Annotated[
        str | None, Text("the scenario to compare the others with; by default, the first")
    ] = None,
    method: Annotated[
        str,
        Choice("delta is a quick approximation for very large networks", ("simulation", "delta")),
    ] = "simulation",
    draws: Annotated[
        int | None,
        Number(
            "sets of tables to simulate; by default 4,000 to 100,000, by the network's size",
            whole=True,
            least=100,
            advanced=True,
        ),
    ] = None,
    **options: Unpack[Seeded],
) -> Result:
    """Put an interval on a Bayesian network's answer, and find which probabilities to firm up."""
    if not isinstance(network, str | os.PathLike):
        raise ModelError("NETWORK", "this must be the path of a BIF file.")
    notes: list[str] = []
    path = os.fspath(network)
    nodes = read_network(as_source(path, unpacked(path, read_bytes(path))), notes)
    situations, stated = (None if x is None else read_table(x) for x in (scenarios, confidence))
    questions = read_questions(nodes, query or {}, given or {}, situations)
    names = [each.name for each in questions]
    base = position(baseline, names, "scenario", "--baseline") if baseline else 0
    needed = dict.fromkeys(node for each in questions for node in each.plan.nodes)
    sizes = sample_sizes(nodes, needed, sample_size, stated, notes)

    log_draws = None
    if method == "simulation":
        with contextlib.closing(Progress(options.get("progress", True))) as progress:
            log_draws = simulate(nodes, questions, sizes, draws, options["seed"], progress)
    answers = Answers(nodes, questions, sizes, log_draws)
    tables = {
        "answers": answers.answers(),
        "summary": answers.summary,
        "elicit": answers.elicitation(),
    }
    if len(questions) > 1:
        tables["comparisons"] = answers.comparisons(base)
    body = partial(sections, answers, tables)
    return Result("A Bayesian network's answer", findings(tables), tables, body, notes=notes)
