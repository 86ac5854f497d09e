"""`lacewing speakers`."""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, Unpack

import pandas as pd

from lacewing.analyses.definition import analysis
from lacewing.analyses.fields import Choice, File, Files, Number
from lacewing.analyses.options import PathInput, Seeded
from lacewing.analyses.result import Result
from lacewing.analyses.speakers import merging, report
from lacewing.analyses.speakers.audio import Recording, common_rate
from lacewing.analyses.speakers.eigenvoices import Voices, read_voices, train_voices
from lacewing.analyses.speakers.segments import Segment, read_rttm, score, write_rttm
from lacewing.analyses.speakers.training import training_groups
from lacewing.errors import ModelError
from lacewing.extras import require
from lacewing.model.progress import Progress
from lacewing.posterior.draws import Floats

_MOST_SEGMENTS = 5000  # time and memory grow with its square
_LONG_SECONDS = 30
# Components, rank and criterion. benchmarks/figures/learning.py measures the choices.
_FOR_OTHER_VOICES, _FOR_OWN_VOICES = (16, 10, "bayes-factor"), (8, 5, "bayesian")


@analysis
def speakers(
    recording: Annotated[
        PathInput | None, File("the sound to label: WAV, FLAC, Ogg or MP3")
    ] = None,
    *,
    speakers: Annotated[
        int | None, Number("how many people speak in it", whole=True, least=1)
    ] = None,
    segments: Annotated[
        PathInput | None,
        File("an RTTM list of stretches with one speaker each; by default it is split at pauses"),
    ] = None,
    truth: Annotated[
        PathInput | None, File("an RTTM list of who really spoke when, to score against")
    ] = None,
    train: Annotated[
        Sequence[PathInput], Files("recordings to learn voices from, one person in each")
    ] = (),
    train_segments: Annotated[
        PathInput | None,
        File("an RTTM list of who speaks when, if training recordings have several people"),
    ] = None,
    voices: Annotated[
        PathInput | None,
        File("voices.npz from earlier training; by default the recording teaches its own voices"),
    ] = None,
    criterion: Annotated[
        Literal["bayes-factor", "bayesian", "point"] | None,
        Choice(
            "how stretches are compared; default bayes-factor, or bayesian with no training",
            tuple(merging.CRITERIA),
            advanced=True,
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Number(
            "in place of a number of speakers: stop joining groups below this score", advanced=True
        ),
    ] = None,
    pause: Annotated[
        float, Number("the seconds of quiet that end a stretch", least=0.02, advanced=True)
    ] = 0.3,
    train_by: Annotated[
        Literal["speaker", "segment"],
        Choice("what counts as one voice in training", ("speaker", "segment"), advanced=True),
    ] = "speaker",
    components: Annotated[
        int | None,
        Number(
            "kinds of sound to learn; default 16, or 8 with no training",
            whole=True,
            least=1,
            most=512,
            advanced=True,
        ),
    ] = None,
    rank: Annotated[
        int | None,
        Number(
            "ways in which voices differ; default 10, or 5 with no training",
            whole=True,
            least=1,
            most=50,
            advanced=True,
        ),
    ] = None,
    **options: Unpack[Seeded],
) -> Result:
    """Work out who spoke when in a recording, or learn from other recordings how voices differ."""
    require("speakers", "soundfile", "kaldi_native_fbank", "sklearn")
    if truth is not None:
        require("speakers", "pyannote", "pyannote.metrics")
    if recording is None:
        if not train or segments or truth or speakers:
            raise ModelError(
                "RECORDING", "give a recording to label, or only --train to learn voices."
            )
    elif speakers is not None and threshold is not None:
        raise ModelError(None, "Give only one of --speakers and --threshold.")
    elif speakers is None and threshold is None:
        advice = (
            "The number cannot be estimated reliably. To stop at a score, give --threshold instead."
        )
        raise ModelError("--speakers", "say how many people speak.", advice)
    if voices is not None and (train or components or rank):
        raise ModelError(
            "--voices", "this is trained already. Leave out --train, --components and --rank."
        )
    if train_segments is not None and not train:
        raise ModelError("--train-segments", "give its recordings with --train.")

    usual = _FOR_OTHER_VOICES if train or voices is not None else _FOR_OWN_VOICES
    learn = partial(
        train_voices, components=components or usual[0], rank=rank or usual[1], seed=options["seed"]
    )
    result = Result("Who spoke when" if recording else "A voice model", [])
    sound = None if recording is None else Recording(recording)
    stretches = _stretches(sound, segments, pause, result.notes) if sound else []
    actual = read_rttm(truth, [sound.id], True, result.notes)[0] if sound and truth else []
    if sound:
        sound.verify_holds(actual)
    model = None if voices is None else read_voices(voices)
    if train:
        teachers = [Recording(each) for each in train]
        rate = common_rate([*teachers, *filter(None, [sound])])
        with contextlib.closing(Progress(options.get("progress", True))) as progress:
            groups, people = training_groups(
                teachers, train_segments, train_by == "segment", rate, pause, progress, result.notes
            )
        model = learn(groups, rate, people)
        result.files["voices.npz"] = model.save
        result.findings.append(report.training_finding(model, sum(map(len, groups))))
    if sound:
        rate = model.rate if model else common_rate([sound])
        stretches, frames = _audible(sound, stretches, rate, speakers or 1, result.notes)
        model = model or learn(frames, rate, 0)
        merges = _merges(model, frames, criterion or usual[2])
        count = speakers or merging.count_at(merges, threshold or 0)
        _add_labels(result, sound, stretches, merges, count, actual)
    assert model is not None
    if caution := report.caution(model):
        result.findings.append(caution)
        result.cautioned = True
    return result


def _stretches(
    sound: Recording, rttm: PathInput | None, pause: float, notes: list[str]
) -> list[Segment]:
    if rttm is None:
        found = sound.split_at_pauses(pause)
        notes.append(
            f"Split at pauses of {pause:g} s. A change of speaker with no pause is missed."
        )
        if (longest := max(each.end - each.start for each in found)) > _LONG_SECONDS:
            notes.append(f"One segment lasts {longest:.0f} s. A shorter --pause may split it.")
    else:
        found = read_rttm(rttm, [sound.id], False, notes)[0]
    if len(found) > _MOST_SEGMENTS:
        problem = f"There are {len(found):,} segments, and the limit is {_MOST_SEGMENTS:,}."
        raise ModelError(sound.path, problem, "Use longer segments, or cut the recording in parts.")
    return found


def _audible(
    sound: Recording, stretches: list[Segment], rate: int, fewest: int, notes: list[str]
) -> tuple[list[Segment], list[Floats]]:
    frames = sound.cepstra(stretches, rate)
    kept = [k for k, each in enumerate(frames) if len(each)]
    if lost := len(frames) - len(kept):
        notes.append(f"Left out segments that are silent or shorter than 0.025 s ({lost:,}).")
    if len(kept) < fewest:
        problem = f"There are fewer segments of speech ({len(kept)}) than speakers ({fewest})."
        raise ModelError(
            sound.path, problem, "Try a shorter --pause, or list them with --segments."
        )
    return [stretches[k] for k in kept], [frames[k] for k in kept]


def _merges(model: Voices, frames: list[Floats], criterion: str) -> list[merging.Merge]:
    counts, sums = model.statistics(frames)
    clusters = merging.Clusters(*model.evidence(counts, sums), counts.sum(axis=1))
    return merging.merge_all(clusters, criterion)


def _add_labels(
    result: Result,
    sound: Recording,
    stretches: list[Segment],
    merges: list[merging.Merge],
    count: int,
    actual: list[Segment],
) -> None:
    names = [f"speaker_{k + 1}" for k in merging.cut(merges, count)]
    found = [each._replace(speaker=name) for each, name in zip(stretches, names, strict=True)]
    turns = pd.DataFrame(found).drop(columns="where").round(3)
    turns.insert(0, "segment", turns.index + 1)
    seconds = (turns["end"] - turns["start"]).groupby(turns["speaker"], sort=False)
    totals = seconds.agg(segments="size", seconds="sum").round(3).reset_index()
    steps = [(len(merges) - k, i + 1, j + 1, value) for k, (i, j, value) in enumerate(merges)]
    result.tables |= {
        "speakers": totals.assign(share=totals["seconds"] / totals["seconds"].sum()),
        "segments": turns,
        "merges": pd.DataFrame(steps, columns=["groups_left", "kept", "absorbed", "score"]),
    }
    if actual:
        result.tables["errors"] = pd.DataFrame([score(actual, found)])
    result.findings[:0] = report.findings(result.tables)
    result.files["speakers.rttm"] = partial(write_rttm, sound.id, found)
    result.sections = partial(report.sections, result.tables, found, actual, merges)
