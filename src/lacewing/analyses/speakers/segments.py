"""Stretches of speech: read from RTTM, written to it, and scored against the truth."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lacewing.analyses.options import PathInput
from lacewing.data import read_source
from lacewing.data.atomic import replacing
from lacewing.errors import ModelError, listed

UNNAMED = "<NA>"
_EXAMPLE = "A line looks like: SPEAKER meeting 1 12.50 3.20 <NA> <NA> anna <NA> <NA>"
# NIST's kinds of line that are not a speaker's turn.
_OTHER_KINDS = {"SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER"}
_OTHER_KINDS |= {"EDIT", "IP", "SU", "CB", "A/P", "SPKR-INFO"}


class Segment(NamedTuple):
    """Times are in seconds. `where` is its place in the user's file."""

    start: float
    end: float
    speaker: str = UNNAMED
    where: str = ""


def recording_id(path: PathInput) -> str:
    """RTTM separates its fields by spaces, so a name can hold none."""
    return re.sub(r"\s", "_", Path(path).stem)


def read_rttm(
    path: PathInput, recordings: Sequence[str], named: bool, notes: list[str]
) -> list[list[Segment]]:
    """The segments of each recording, in order of time. With `named`, each needs its speaker."""
    source = read_source(path)
    found: dict[str, list[Segment]] = {}
    for number, line in enumerate(source.text.split("\n"), 1):
        words, where = line.split(), f"{source.name}, line {number}"
        if words and not words[0].startswith((";;", "#")) and words[0].upper() not in _OTHER_KINDS:
            segment = _segment(words, where)
            if named and segment.speaker == UNNAMED:
                raise ModelError(where, "the eighth field must name the speaker.", _EXAMPLE)
            if segment.end > segment.start:  # corpora have some turns of no length
                found.setdefault(words[1], []).append(segment)
    if not found:
        raise ModelError(source.name, "There is no SPEAKER line with a duration.", _EXAMPLE)
    if len(found) == len(recordings) == 1 and recordings[0] not in found:
        called, segments = found.popitem()
        notes.append(f"{source.name} is about {called}, which was taken to be {recordings[0]}.")
        found = {recordings[0]: segments}
    for name in recordings:
        if name not in found:
            advice = f"The second field names the recording. It has {listed(list(found), 10)}."
            raise ModelError(source.name, f"No line is about the recording {name}.", advice)
    return [sorted(found[name]) for name in recordings]


def _segment(words: list[str], where: str) -> Segment:
    if words[0].upper() != "SPEAKER" or len(words) < 5:
        raise ModelError(where, "this is not a line of RTTM.", _EXAMPLE)
    if len(words) > 10:
        raise ModelError(where, "there are too many fields. A name can hold no space.", _EXAMPLE)
    start, length = _seconds(words[3], "start", where), _seconds(words[4], "duration", where)
    return Segment(start, start + length, words[7] if len(words) > 7 else UNNAMED, where)


def _seconds(word: str, name: str, where: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise ModelError(where, f'the {name} is "{word}", not a number of seconds.', _EXAMPLE)
    return value


def write_rttm(recording: str, segments: Sequence[Segment], path: Path) -> None:
    lines = [
        f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>\n"
        for start, end, speaker, _ in segments
    ]
    with replacing(path) as scratch:
        scratch.write_text("".join(lines), encoding="utf-8", errors="replace")


def score(truth: Sequence[Segment], found: Sequence[Segment]) -> dict[str, float]:
    """Shares of the true speech, under the best one-to-one matching of names, with no collar."""
    from pyannote.core import Annotation, Timeline
    from pyannote.core import Segment as Stretch
    from pyannote.metrics.diarization import DiarizationErrorRate

    def annotation(segments: Sequence[Segment]) -> Annotation:
        records = ((Stretch(s.start, s.end), k, s.speaker) for k, s in enumerate(segments))
        return Annotation.from_records(records).support()

    whole = Timeline([Stretch(0, max(each.end for each in [*truth, *found]))])
    seconds = DiarizationErrorRate()(annotation(truth), annotation(found), uem=whole, detailed=True)
    parts = {"mislabelled": "confusion", "missed": "missed detection", "false_alarm": "false alarm"}
    shares = {name: seconds[part] / seconds["total"] for name, part in parts.items()}
    return shares | {"diarization_error": sum(shares.values())}
