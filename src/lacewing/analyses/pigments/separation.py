"""Which taxa the pigments cannot tell apart."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from lacewing.posterior.draws import Floats

_ILL_CONDITIONED = 30  # Belsley, Kuh and Welsch's (1980) threshold
_TRADING = -0.8


def condition_number(signatures: Floats) -> float:
    """Of the weighted ratios, with each taxon scaled to length 1."""
    indices = _decomposed(signatures)[0]
    return float(indices.max()) if indices.max() < 1e7 else np.inf


def correlations(shares: Floats) -> Floats:
    """Between taxa within a sample, over draws (draw, sample, taxon), pooled over samples."""
    centred = (shares - shares.mean(axis=0)).reshape(-1, shares.shape[-1])
    products = centred.T @ centred
    return np.asarray(products / np.sqrt(np.outer(*[np.diagonal(products)] * 2)))


def confounded(signatures: list[Floats], correlation: Floats | None) -> list[list[int]]:
    """Sets of taxa of which one is nearly a mixture of the others, or whose shares trade off."""
    count = len(signatures[0])
    linked = np.zeros((count, count), bool)
    for indices, directions in map(_decomposed, signatures):
        weak = directions[:, indices > _ILL_CONDITIONED]
        linked |= abs(weak @ weak.T) > 0.03
    if correlation is not None:
        # Shares sum to 1, so two large ones are opposed however well they are known.
        unit = signatures[0] / np.linalg.norm(signatures[0], axis=1, keepdims=True)
        linked |= (correlation < _TRADING) & (unit @ unit.T > 0.9)
    sets, labels = connected_components(linked, directed=False)
    found = [np.flatnonzero(labels == each).tolist() for each in range(sets)]
    return [taxa for taxa in found if len(taxa) > 1]


def _decomposed(signatures: Floats) -> tuple[Floats, Floats]:
    """Condition indices, and the contrast among taxa that goes with each."""
    unit = signatures / np.linalg.norm(signatures, axis=1, keepdims=True)
    values, directions = np.linalg.eigh(unit @ unit.T)
    return np.sqrt(values[-1] / values.clip(min=1e-18)), directions
