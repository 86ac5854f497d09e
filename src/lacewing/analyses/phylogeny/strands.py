"""DNA may be written from either strand, and the two share almost no word."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.phylogeny.products import SparsePair, inner_products
from lacewing.analyses.phylogeny.words import windows

Codes = NDArray[np.int8]

_COMPLEMENT = np.array([3, 2, 1, 0, -1], np.int8)
_LETTERS, _SAMPLED, _BEYOND_CHANCE = 15, 2_000, 15
_SCRAMBLER = 0x2C9277B5  # odd, so that it permutes the words


def both_ways(codes: Codes) -> Codes:
    return np.concatenate([codes, _COMPLEMENT[-1:], _COMPLEMENT[codes[::-1]]])


def opposed_pair(taxa: Sequence[Codes]) -> tuple[int, int] | None:
    """Two taxa that share many more long words if one of them is reversed."""
    samples = [_signed_sample(each) for each in taxa]
    balance = inner_products(samples)
    shared = inner_products([SparsePair(keys, abs(signs)) for keys, signs, _ in samples])
    alike, opposed = shared + balance, shared - balance
    excess = opposed - 3 * alike  # long genomes share words both ways by chance
    first, second = divmod(int(excess.argmax()), len(taxa))
    return (first, second) if excess[first, second] >= _BEYOND_CHANCE else None


def _signed_sample(codes: Codes) -> SparsePair:
    """The words that come first in a scrambled order, each with the sign of its strand."""
    forward = windows(codes, 4, _LETTERS)
    backward = windows(_COMPLEMENT[codes[::-1]], 4, _LETTERS)[::-1]
    keys = np.minimum(forward, backward) * _SCRAMBLER % 4**_LETTERS
    kept = keys < 4**_LETTERS * _SAMPLED / max(len(keys), 1)
    words, places = np.unique(keys[kept], return_inverse=True)
    signs = np.bincount(places, np.sign(forward - backward)[kept], len(words))
    return SparsePair(words, np.sign(signs).astype(float))
