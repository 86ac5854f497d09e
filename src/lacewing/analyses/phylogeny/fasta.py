"""FASTA files as taxa: a name, and the letters of one record or several."""

import os
import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.options import PathInput
from lacewing.data.packing import unpacked
from lacewing.data.source import as_source, read_bytes
from lacewing.errors import ModelError, Source, Span

Sequences = PathInput | Mapping[str, str]
ALPHABETS = {"dna": "ACGT", "protein": "ACDEFGHIKLMNPQRSTVWY"}
MOST_TAXA = 5_000

_HEADER = re.compile(r"^[ \t\ufeff]*>(.*)$", re.MULTILINE)  # joined files keep their BOMs
_COMMENT = re.compile(r"^[ \t]*[;#].*$", re.MULTILINE)
_LAYOUT = string.whitespace + string.digits + "-.~\xa0\u200b"  # numbering, and an alignment's gaps
_NOT_SEQUENCE = re.compile(rf"{_COMMENT.pattern}|([^A-Za-z*?{re.escape(_LAYOUT)}])", re.MULTILINE)
_WITHOUT_LAYOUT = str.maketrans(string.ascii_lowercase, string.ascii_uppercase, _LAYOUT)
_SUFFIXES = re.compile(r"(\.(fasta|fas|fa|fna|faa|ffn|fsa|mfa|pep|seq|txt|gz|bz2|xz|zip))+$", re.I)
_OTHER_FORMATS = {"LOCUS": "GenBank", "ID   ": "EMBL", "@": "FASTQ", "#NEXUS": "NEXUS"}
_OTHER_FORMATS |= {"CLUSTAL": "a Clustal alignment", "{\\rtf": "rich text"}
_NEW_RECORD = "*"  # like a stop codon, it is in no alphabet, so no word spans it


@dataclass(frozen=True)
class Taxon:
    name: str
    letters: str
    place: Span | str
    description: str = ""
    records: int = 1

    def codes(self, alphabet: str) -> NDArray[np.int8]:
        """Each letter's place in the alphabet, or -1 where it is ambiguous."""
        places = np.full(128, -1, np.int8)
        places[[*ALPHABETS[alphabet].encode()]] = range(len(ALPHABETS[alphabet]))
        if alphabet == "dna":
            places[ord("U")] = places[ord("T")]
        return places[np.frombuffer(self.letters.encode(), np.uint8)]

    @property
    def alphabet(self) -> str:
        """A protein is about a quarter A, C, G and T, and has letters that no DNA code uses."""
        counts = np.bincount(np.frombuffer(self.letters.encode(), np.uint8), minlength=128)
        bases, others, amino = (counts[[*s]].sum() for s in (b"ACGTU", b"DHKMRSVWY", b"EFILPQ"))
        return "dna" if amino <= 0.02 * bases and others <= bases else "protein"


def read_taxa(sources: Sequence[Sequences], per: str | None, notes: list[str]) -> list[Taxon]:
    """`per` is "record" or "file", or None to tell from the files."""
    files: list[tuple[str, list[Taxon]]] = []
    for source in sources:
        if isinstance(source, Mapping):
            files.append(("sequences", [_given(str(k), str(v)) for k, v in source.items()]))
        elif isinstance(source, str | os.PathLike):
            files.append((os.fspath(source), list(_records(os.fspath(source)))))
        else:
            raise ModelError("FASTA", "give paths, or a mapping from names to sequences.")
    if (per or _unit(files, notes)) == "file":
        taxa = [_pooled(path, records) for path, records in files]
    else:
        taxa = [record for _, records in files for record in records]
    if not 3 <= len(taxa) <= MOST_TAXA:
        problem = f"a tree takes from 3 to {MOST_TAXA:,} taxa, and there are {len(taxa):,}."
        raise ModelError("FASTA", problem, "--per says whether a taxon is a record or a file.")
    _refuse_repeated_names(taxa)
    return taxa


def common_alphabet(taxa: Sequence[Taxon]) -> str:
    kinds = [taxon.alphabet for taxon in taxa]
    (usual, count), *others = Counter(kinds).most_common()
    if others:
        odd, words = taxa[kinds.index(others[0][0])], {"dna": "DNA", "protein": "protein"}
        problem = f"{odd.name} looks like {words[others[0][0]]}, but {count:,} of the "
        problem += f"{len(taxa):,} taxa look like {words[usual]}."
        raise ModelError(odd.place, problem, f"Remove it, or give --alphabet {usual}.")
    return usual


def _unit(files: list[tuple[str, list[Taxon]]], notes: list[str]) -> str:
    """Several files of several records may be genomes in parts, or batches of whole ones."""
    if len(files) < 3:
        if len(files) == 2:
            notes.append("Each record of the two files is a taxon.")
        return "record"
    if all(len(records) == 1 for _, records in files):
        return "record" if len({each[0].name for _, each in files}) == len(files) else "file"
    notes.append(
        f"Each of the {len(files):,} files is one taxon, with its records pooled. "
        "If each record is a taxon, give --per record."
    )
    return "file"


def _records(path: str) -> Iterator[Taxon]:
    source = as_source(path, unpacked(path, read_bytes(path)))
    text = source.text
    headers = list(_HEADER.finditer(text))
    for opening, kind in _OTHER_FORMATS.items():
        if text.lstrip().startswith(opening):
            raise ModelError(path, f"this is {kind}, not FASTA.", "Export the sequences as FASTA.")
    advice = 'Each record begins with a line such as ">name".'
    if not headers:
        raise ModelError(path, "there is no FASTA record in this file.", advice)
    if stray := re.search(r"(?m)^[ \t]*[^\s;#].*", text[: headers[0].start()]):
        raise ModelError(Span(source, *stray.span()), "this comes before any record.", advice)
    ends = [*(header.start() for header in headers[1:]), len(text)]
    for header, end in zip(headers, ends, strict=True):
        place = Span(source, *header.span())
        if not (words := header[1].split(maxsplit=1)):
            raise ModelError(place, "this record has no name.", advice)
        letters = _letters(source, header.end(), end, words[0])
        if not letters:
            raise ModelError(place, f"{words[0]} has no sequence.", "Remove the record.")
        yield Taxon(words[0], letters, place, "".join(words[1:]).strip())


def _letters(source: Source, start: int, end: int, name: str) -> str:
    body = source.text[start:end]
    letters = body.translate(_WITHOUT_LAYOUT)
    if letters.isascii() and letters.isalpha():
        return letters
    for found in _NOT_SEQUENCE.finditer(source.text, start, end):
        if found[1]:
            problem = f'"{found[1]}" cannot be part of the sequence of {name}.'
            advice = "If a record begins here, start a new line." if found[1] == ">" else ""
            raise ModelError(Span(source, *found.span()), problem, advice)
    return _COMMENT.sub("", body).translate(_WITHOUT_LAYOUT)


def _given(name: str, sequence: str) -> Taxon:
    if name.splitlines() != [name] or not name.strip():
        raise ModelError("FASTA", f"{name!r} cannot be the name of a sequence.")
    return Taxon(name, _letters(Source(name, sequence), 0, len(sequence), name), name)


def _pooled(path: str, records: list[Taxon]) -> Taxon:
    name = _SUFFIXES.sub("", Path(path).name) or Path(path).name
    letters = _NEW_RECORD.join(record.letters for record in records)
    return Taxon(name, letters, path, records=len(records))


def _refuse_repeated_names(taxa: list[Taxon]) -> None:
    first: dict[str, Taxon] = {}
    for taxon in taxa:
        if (earlier := first.setdefault(taxon.name, taxon)) is not taxon:
            at = earlier.place
            at = f"{at.source.name}, line {at.line}" if isinstance(at, Span) else at
            raise ModelError(
                taxon.place,
                f"the name {taxon.name} is already used by {at}.",
                "Give each taxon its own name. A record's name ends at the first space.",
            )
