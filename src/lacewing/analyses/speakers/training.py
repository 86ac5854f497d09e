"""The user's training recordings, as a group of frames for each voice."""

from collections.abc import Sequence

import numpy as np

from lacewing.analyses.options import PathInput
from lacewing.analyses.speakers.audio import Recording
from lacewing.analyses.speakers.segments import read_rttm
from lacewing.errors import ModelError
from lacewing.model.progress import Progress
from lacewing.posterior.draws import Floats


def training_groups(
    recordings: Sequence[Recording],
    rttm: PathInput | None,
    by_segment: bool,
    rate: int,
    pause: float,
    progress: Progress,
    notes: list[str],
) -> tuple[list[Floats], int]:
    """The groups, and how many people they come from. With no RTTM, each file is one person."""
    if rttm is None:
        listed = [
            [segment._replace(speaker=each.path) for segment in each.split_at_pauses(pause)]
            for each in recordings
        ]
    else:
        ids = [each.id for each in recordings]
        if len(set(ids)) < len(ids):
            problem = f"two files are called {max(ids, key=ids.count)}, and RTTM cannot tell which."
            raise ModelError("--train", problem, "Rename one.")
        listed = read_rttm(rttm, ids, True, notes)
    by_name: dict[str, list[Floats]] = {}
    progress.begin("Reading the training recordings", len(recordings))
    for recording, segments in zip(recordings, listed, strict=True):
        for segment, frames in zip(segments, recording.cepstra(segments, rate), strict=True):
            if len(frames):
                by_name.setdefault(segment.speaker, []).append(frames)
        progress.advance(1)
    if len(by_name) < 2:
        raise ModelError(
            "--train",
            f"this needs speech from two or more people, and there is {len(by_name)}.",
            "Give a file for each person, or say who speaks when with --train-segments.",
        )
    if by_segment:
        return [frames for each in by_name.values() for frames in each], len(by_name)
    return [np.concatenate(each) for each in by_name.values()], len(by_name)
