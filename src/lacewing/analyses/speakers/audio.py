"""A sound file: where its pauses are, and the cepstra of its segments."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lacewing.analyses.options import PathInput
from lacewing.analyses.speakers.segments import Segment, recording_id
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

CEPSTRA = 19  # numbers 1 to 19; number 0 is only loudness
LOWEST_RATE, WIDE_RATE = 8000, 16_000
_FULL_SCALE = 32768  # Kaldi's floors suit 16-bit samples
_STEP_SECONDS, _BLOCK_SECONDS = 0.02, 60
_SHORTEST_SPEECH = 0.1
_OVERRUN_SECONDS = 0.1  # rounding may take a segment this far past the end
_ABOVE_NOISE_DB, _BELOW_PEAK_DB = 6, 55


class Recording:
    """Its channels are averaged, and it is never in memory all at once."""

    def __init__(self, path: PathInput) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ModelError(None, f"Give the path of a sound file, not a {type(path).__name__}.")
        self.path, self.id = os.fspath(path), recording_id(path)
        with self._opened() as sound:
            self.rate, self.seconds = int(sound.samplerate), sound.frames / sound.samplerate
        if self.rate < LOWEST_RATE:
            problem = f"It has {self.rate:,} samples a second, and speech needs {LOWEST_RATE:,}."
            raise ModelError(self.path, problem)
        if self.seconds < _SHORTEST_SPEECH:
            raise ModelError(self.path, "The recording is empty, or too short to hold speech.")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        import soundfile

        try:
            with Path(self.path).open("rb") as file, soundfile.SoundFile(file) as sound:
                yield sound
        except OSError as error:
            raise ModelError(self.path, f"The file cannot be read: {error.strerror}.") from None
        except soundfile.LibsndfileError as error:
            problem = f"This cannot be read as sound. {error.error_string}"
            raise ModelError(self.path, problem, "Save it as WAV, FLAC, Ogg or MP3.") from None

    def _blocks(self, sound: Any, start: float, end: float, size: int) -> Iterator[Floats]:
        first, last = (min(round(time * self.rate), sound.frames) for time in (start, end))
        sound.seek(first)
        for begin in range(first, last, size):
            block = sound.read(min(size, last - begin), always_2d=True).mean(axis=1)
            if not np.isfinite(block).all():
                raise ModelError(self.path, "Some samples are not numbers. The file is damaged.")
            if not len(block):  # the header promised more than there is
                return
            yield block

    def split_at_pauses(self, pause: float) -> list[Segment]:
        """Speech is what stands out from the noise. A gap shorter than `pause` does not end it."""
        step = round(_STEP_SECONDS * self.rate)
        with self._opened() as sound:
            blocks = self._blocks(
                sound, 0, self.seconds, step * round(_BLOCK_SECONDS / _STEP_SECONDS)
            )
            powers = [x[: len(x) // step * step].reshape(-1, step).var(axis=1) for x in blocks]
        power = np.concatenate([np.empty(0), *powers])
        if not power.any():
            raise ModelError(self.path, "The recording is silent.")
        noise, peak = np.quantile(np.trim_zeros(power), [0.05, 0.99])
        least = max(noise * 10 ** (_ABOVE_NOISE_DB / 10), peak / 10 ** (_BELOW_PEAK_DB / 10))
        edges = np.flatnonzero(np.diff(power > least, prepend=False, append=False))
        starts, ends = edges.reshape(-1, 2).T * step / self.rate
        is_pause = starts[1:] - ends[:-1] >= pause - 1e-9
        starts, ends = (
            np.r_[starts[:1], starts[1:][is_pause]],
            np.r_[ends[:-1][is_pause], ends[-1:]],
        )
        found = [
            Segment(start, end, where=self.path)
            for start, end in zip(starts.round(3).tolist(), ends.round(3).tolist(), strict=True)
            if end - start >= _SHORTEST_SPEECH
        ]
        if not found:
            advice = "If there is speech, list its segments in an RTTM file."
            raise ModelError(self.path, "No speech stands out from the background.", advice)
        return found

    def verify_holds(self, segments: Sequence[Segment]) -> None:
        for each in segments:
            if each.end > self.seconds + _OVERRUN_SECONDS:
                raise ModelError(
                    each.where,
                    f"this ends at {each.end:g} s, but {self.path} lasts {self.seconds:g} s.",
                    "The fourth and fifth fields are the start and the duration, in seconds.",
                )

    def cepstra(self, segments: Sequence[Segment], rate: int) -> list[Floats]:
        """For each segment, a row every 10 ms, of the sound as it would be at `rate`."""
        import kaldi_native_fbank as kaldi

        self.verify_holds(segments)
        if self.rate < rate:
            problem = f"It has {self.rate:,} samples a second, but the voice model needs {rate:,}."
            raise ModelError(self.path, problem, "Train again, with this as the recording.")
        options = kaldi.MfccOptions()
        options.num_ceps, options.frame_opts.samp_freq, options.frame_opts.dither = (
            CEPSTRA + 1,
            rate,
            0,
        )
        found = []
        with self._opened() as sound:
            for each in segments:
                mfcc = kaldi.OnlineMfcc(options)
                for block in self._blocks(sound, each.start, each.end, _BLOCK_SECONDS * self.rate):
                    mfcc.accept_waveform(rate, (_FULL_SCALE * self._at(rate, block)).tolist())
                mfcc.input_finished()
                rows = [mfcc.get_frame(k) for k in range(mfcc.num_frames_ready)]
                frames = np.array(rows, float).reshape(-1, CEPSTRA + 1)[:, 1:]
                found.append(frames[np.abs(frames).max(axis=1) > 1e-2])  # digital silence is flat
        return found

    def _at(self, rate: int, samples: Floats) -> Floats:
        if rate == self.rate:
            return samples
        from scipy.signal import resample_poly

        return np.asarray(resample_poly(samples, rate, self.rate))


def common_rate(recordings: Sequence[Recording]) -> int:
    return WIDE_RATE if min(each.rate for each in recordings) >= WIDE_RATE else LOWEST_RATE
