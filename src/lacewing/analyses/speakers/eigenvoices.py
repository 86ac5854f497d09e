"""A speaker's mixture has means m + Vy, with y standard normal and m the background's means."""

import io
import os
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np
from scipy import special

from lacewing.analyses.options import PathInput
from lacewing.analyses.speakers.audio import CEPSTRA, LOWEST_RATE, WIDE_RATE
from lacewing.data.atomic import replacing
from lacewing.data.source import read_bytes
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

_ROUNDS = 20
_FRAMES_PER_COMPONENT = 10, 2000  # the fewest that will do, and the most that are worth the time


@dataclass(frozen=True)
class Voices:
    """Axes are (component, cepstrum, eigenvoice). `eigenvoices` is V in units of the sds."""

    weights: Floats
    means: Floats
    variances: Floats
    eigenvoices: Floats
    rate: int
    speakers: int  # how many people it was trained on, or 0 if that is not known

    def statistics(self, segments: Sequence[Floats]) -> tuple[Floats, Floats]:
        """For each segment, the frames that each component takes and their standardised sum."""
        precisions = 1 / self.variances
        constants = np.log(self.weights) - 0.5 * np.sum(
            np.log(self.variances) + self.means**2 * precisions, axis=1
        )
        counts = np.zeros((len(segments), len(self.weights)))
        sums = np.zeros((len(segments), *self.means.shape))
        for k, x in enumerate(segments):
            log_densities = constants + x @ (self.means * precisions).T - 0.5 * x**2 @ precisions.T
            shares = special.softmax(log_densities, axis=1)
            counts[k], sums[k] = shares.sum(axis=0), shares.T @ x
        return counts, (sums - counts[..., None] * self.means) * np.sqrt(precisions)

    def evidence(self, counts: Floats, sums: Floats) -> tuple[Floats, Floats]:
        """P and b, where each segment's log likelihood is b'y - y'Py/2 above the background's."""
        v = self.eigenvoices
        return np.tensordot(counts, v.mT @ v, 1), np.tensordot(sums, v, 2)

    def save(self, path: Path) -> None:
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, **asdict(self))


def train_voices(
    groups: Sequence[Floats], rate: int, speakers: int, components: int, rank: int, seed: int
) -> Voices:
    """Each group of frames is taken for a different voice."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    random, frames = np.random.default_rng(seed), np.concatenate(groups)
    fewest, most = (components * each for each in _FRAMES_PER_COMPONENT)
    if len(frames) < fewest:
        problem = (
            f"{components} need {fewest / 100:g} s of speech, and there is {len(frames) / 100:g} s."
        )
        raise ModelError("--components", problem, "Ask for fewer, or train on more speech.")
    if len(frames) > most:
        frames = random.choice(frames, most, replace=False)
    mixture = GaussianMixture(
        components, covariance_type="diag", reg_covar=1e-3, random_state=seed % 2**32
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(frames)  # any tiling of the sounds will serve as a background
    start = random.normal(0, 0.1, (components, CEPSTRA, rank))
    voices = Voices(mixture.weights_, mixture.means_, mixture.covariances_, start, rate, speakers)
    counts, sums = voices.statistics(groups)
    for _ in range(_ROUNDS):
        voices = improved(voices, counts, sums)
    return voices


def improved(voices: Voices, counts: Floats, sums: Floats) -> Voices:
    """One round of EM."""
    precision, pull = voices.evidence(counts, sums)
    identity = np.eye(pull.shape[1])
    covariance = np.linalg.inv(identity + precision)
    y = (covariance @ pull[..., None])[..., 0]
    squares = np.tensordot(counts.T, covariance + y[:, :, None] * y[:, None], 1)
    products = np.tensordot(sums, y, (0, 0))
    squares += 1e-9 * identity  # a component may take no frames
    return replace(voices, eigenvoices=np.linalg.solve(squares, products.mT).mT)


def read_voices(path: PathInput) -> Voices:
    name = os.fspath(path)
    refusal = ModelError(name, "This is not a voice model.", "Give a voices.npz from --train.")
    content = read_bytes(name)
    if not content.startswith(b"PK"):
        raise refusal
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            arrays = [np.asarray(stored[each.name], float) for each in fields(Voices)]
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise refusal from None
    weights, means, variances, eigenvoices, rate, speakers = arrays
    size, rank = weights.size, eigenvoices.shape[-1:]
    shapes = [(size,), (size, CEPSTRA), (size, CEPSTRA), (size, CEPSTRA, *rank), (), ()]
    if not (
        [each.shape for each in arrays] == shapes
        and all(np.isfinite(each).all() and each.size for each in arrays)
        and min(weights.min(), variances.min()) > 0
        and rate in (LOWEST_RATE, WIDE_RATE)
    ):
        raise refusal
    return Voices(weights, means, variances, eigenvoices, int(rate), int(speakers))
