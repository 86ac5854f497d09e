"""`lacewing phylogeny`."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import (
    Assignments,
    Choice,
    Columns,
    Files,
    Flag,
    Number,
    Numbers,
    TableFile,
    Text,
)
from lacewing.analyses.names import position
from lacewing.analyses.options import Saving, TableInput
from lacewing.analyses.phylogeny import report, strands, words
from lacewing.analyses.phylogeny.drawing import tree_svg
from lacewing.analyses.phylogeny.fasta import (
    ALPHABETS,
    Sequences,
    Taxon,
    common_alphabet,
    read_taxa,
)
from lacewing.analyses.phylogeny.groups import (
    Group,
    group_table,
    groups_in,
    some_of,
    split_table,
    typed_groups,
)
from lacewing.analyses.phylogeny.trees import (
    Tree,
    flattened,
    members,
    neighbour_joining,
    phylip,
    rooted,
)
from lacewing.analyses.result import Result
from lacewing.data import read_table
from lacewing.data.atomic import replacing
from lacewing.errors import ModelError
from lacewing.extras import require
from lacewing.model.progress import Progress
from lacewing.posterior.draws import Floats

_UNRELATED = 1e-3  # a cosine: at most a stray word in common


class Phylogeny(Result):
    """`newick` is the text of tree.nwk, and `distances` is labelled by taxon on both sides."""

    newick: str
    distances: pd.DataFrame


@analysis
def phylogeny(
    fasta: Annotated[
        Sequences | Sequence[Sequences],
        Files("DNA or protein in FASTA: one file with a record for each taxon, or a file for each"),
    ],
    *,
    k: Annotated[int, Number("K, the letters in a word", whole=True, least=2, most=31)] = 5,
    groups: Annotated[
        TableInput | None, TableFile("a table with each taxon's name and the group it belongs to")
    ] = None,
    group_by: Annotated[
        Sequence[str], Columns("the columns of groups to check; by default group", of="groups")
    ] = (),
    group: Annotated[
        Mapping[str, str] | None, Assignments("a further group to check: birds=id1,id2,id3")
    ] = None,
    outgroup: Annotated[str | None, Text("a taxon beside which to root the tree")] = None,
    per: Annotated[
        str | None,
        Choice("what counts as one taxon; by default, told from the files", ("record", "file")),
    ] = None,
    alphabet: Annotated[
        str | None,
        Choice(
            "by default, told from the letters", tuple(ALPHABETS), {"rna": "dna"}, advanced=True
        ),
    ] = None,
    both_strands: Annotated[
        bool, Flag("read DNA in both directions, even if no record seems reversed", advanced=True)
    ] = False,
    compare_k: Annotated[
        Sequence[int] | None,
        Numbers(
            "other word lengths to compare; by default two below K and one above",
            whole=True,
            least=2,
            most=31,
            advanced=True,
        ),
    ] = None,
    distance: Annotated[
        str, Choice("how a cosine becomes a distance", ("cosine", "chord"), advanced=True)
    ] = "cosine",
    absent: Annotated[
        str,
        Choice(
            "whether words that are expected but absent count", ("count", "ignore"), advanced=True
        ),
    ] = "count",
    **options: Unpack[Saving],
) -> Phylogeny:
    """Build a tree of genomes or proteins from the short words in them, with no alignment."""
    require("phylogeny", "skbio")
    notes: list[str] = []
    taxa = read_taxa(fasta, per, notes)  # type: ignore[arg-type]
    names = [taxon.name for taxon in taxa]
    alphabet = alphabet or common_alphabet(taxa)
    root = position(outgroup, names, "taxon", "--outgroup") if outgroup else None
    if group_by and groups is None:
        raise ModelError("--group-by", "this needs the table of --groups.")
    named = [] if groups is None else groups_in(read_table(groups), group_by, names, notes)
    named += typed_groups(group or {}, names, named)
    codes = _codes(taxa, alphabet, both_strands, notes)
    lengths = _word_lengths(taxa, codes, alphabet, k, compare_k)

    trees: dict[int, Tree] = {}
    with contextlib.closing(Progress(options.get("progress", True))) as progress:
        progress.begin("Comparing words", len(lengths))
        for length in lengths:
            found = _cosines(taxa, codes, len(ALPHABETS[alphabet]), length, absent == "count")
            apart = (1 - found) / 2 if distance == "cosine" else np.sqrt(2 * (1 - found))
            joined = neighbour_joining(apart)
            trees[length] = flattened(joined)
            if length == k:
                cosines, distances, shown = found, apart, flattened(rooted(joined, root))
            progress.advance(1)
    tables = _tables(taxa, distances, dict(sorted(trees.items())), k, named, notes)
    unstable = {s for s in trees[k].splits if any(s not in each.splits for each in trees.values())}
    svg = cache(partial(tree_svg, shown, *_labels(taxa, named), unstable))
    newick = (shown if outgroup else trees[k]).newick(names)
    cautions = _cautions(cosines, names, k)
    opening = (
        f"The tree joins {len(taxa):,} taxa by their {alphabet.replace('dna', 'DNA')} words of "
        f"{k} letters."
    )
    result = Phylogeny(
        "Alignment-free phylogeny",
        [opening, *cautions, *report.findings(tables, k)],
        tables,
        partial(report.sections, tables, svg, distances, shown.order),
        files={
            "tree.nwk": partial(_write, lambda: [newick]),
            "tree.svg": partial(_write, lambda: [svg()]),
            "distances.phy": partial(_write, partial(phylip, names, distances)),
        },
        notes=notes,
        cautioned=bool(cautions),
    )
    result.newick, result.distances = newick, pd.DataFrame(distances, names, names)
    return result


def _codes(
    taxa: Sequence[Taxon], alphabet: str, both_strands: bool, notes: list[str]
) -> list[NDArray[np.int8]]:
    codes = [taxon.codes(alphabet) for taxon in taxa]
    if alphabet != "dna":
        if both_strands:
            raise ModelError("--both-strands", "proteins have no second strand.")
        return codes
    if not both_strands and (pair := strands.opposed_pair(codes)):
        first, second = (taxa[each].name for each in pair)
        notes.append(f"{first} and {second} are on opposite strands, so all were read both ways.")
        both_strands = True
    return list(map(strands.both_ways, codes)) if both_strands else codes


def _word_lengths(
    taxa: Sequence[Taxon],
    codes: Sequence[NDArray[np.int8]],
    alphabet: str,
    k: int,
    others: Sequence[int] | None,
) -> list[int]:
    """K comes first."""
    limit = words.longest_word(len(ALPHABETS[alphabet]))
    runs = [np.diff(np.flatnonzero(each < 0), prepend=-1, append=len(each)).max() for each in codes]
    shortest, run = taxa[int(np.argmin(runs))], int(min(runs)) - 1
    for option, length in {"--k": k, "--compare-k": max(others or [k])}.items():
        if length > limit:
            raise ModelError(option, f"a {alphabet} word has at most {limit} letters.")
        if length > run:
            problem = f"{shortest.name} has no {length} unambiguous letters in a row."
            raise ModelError(shortest.place, problem, f"Remove it, or lower {option}.")
    if others is None:
        others = [each for each in (k - 2, k - 1, k + 1) if 3 <= each <= min(limit, run)]
    return list(dict.fromkeys([k, *others]))


def _cosines(
    taxa: Sequence[Taxon], codes: Sequence[NDArray[np.int8]], size: int, k: int, absent: bool
) -> Floats:
    """Identical sequences are scored once, which also puts them at exactly no distance."""
    first: dict[str, int] = {}
    same = [first.setdefault(taxon.letters, place) for place, taxon in enumerate(taxa)]
    distinct, places = np.unique(same, return_inverse=True)
    found = words.cosines([codes[each] for each in distinct], size, k, absent)
    if (is_flat := np.isnan(np.diagonal(found))).any():
        taxon = taxa[distinct[is_flat.argmax()]]
        problem = f"{taxon.name} is too repetitive to compare by words of {k} letters."
        raise ModelError(taxon.place, problem, "Remove it.")
    np.fill_diagonal(found, 1)
    return found[np.ix_(places, places)]


def _tables(
    taxa: Sequence[Taxon],
    distances: Floats,
    trees: Mapping[int, Tree],
    k: int,
    named: Sequence[Group],
    notes: list[str],
) -> dict[str, pd.DataFrame]:
    names = [taxon.name for taxon in taxa]
    tables: dict[str, pd.DataFrame] = {}
    if named:
        checked = group_table(named, trees, k, names)
        tables |= {"groups": checked} if len(checked) else {}
        if skipped := len(named) - len(checked):
            notes.append(
                f"{skipped:,} of the groups were not checked: any tree sets apart one taxon, or "
                "all but one."
            )
    others = distances + np.diag(np.full(len(names), np.inf))
    tables["taxa"] = pd.DataFrame(
        {
            "id": names,
            "records": [taxon.records for taxon in taxa],
            "letters": [len(taxon.letters) - taxon.records + 1 for taxon in taxa],
            "nearest": [names[each] for each in others.argmin(axis=1)],
            "distance": others.min(axis=1),
        }
    )
    tables["splits"] = split_table(trees, k, names)
    shared = [len(tree.splits.keys() & trees[k].splits.keys()) for tree in trees.values()]
    counts = [len(tree.splits) for tree in trees.values()]
    tables["agreement"] = pd.DataFrame({"k": list(trees), "splits": counts, "shared": shared})
    tables["distances"] = pd.DataFrame(distances, columns=names)
    tables["distances"].insert(0, "id", names, allow_duplicates=True)
    return tables


def _labels(taxa: Sequence[Taxon], named: Sequence[Group]) -> tuple[list[str], list[str]]:
    """What to write at each tip, and its group in the first column of groups."""
    kinds = [""] * len(taxa)
    for group in named:
        if group.column == named[0].column:
            for taxon in members(group.taxa):
                kinds[taxon] = group.name
    pairs = zip(taxa, kinds, strict=True)
    return [f"{taxon.name} {kind or taxon.description}".strip() for taxon, kind in pairs], kinds


def _cautions(cosines: Floats, names: Sequence[str], k: int) -> list[str]:
    related = (abs(cosines) > _UNRELATED).sum(axis=1) - 1
    if not (alone := [name for name, count in zip(names, related, strict=True) if not count]):
        return []
    return [
        f"At K = {k}, almost no word links {some_of(alone)} to any other taxon, so that part of "
        "the tree is arbitrary. Try a smaller K."
    ]


def _write(lines: Callable[[], Iterable[str]], path: Path) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(lines())
