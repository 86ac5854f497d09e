"""How far each word of K letters is from what shorter words predict, and cosines between taxa.

For a word w = a·m·b, q(w) = [p(a) p(m·b) + p(a·m) p(b)] / 2 and X(w) = p(w) / q(w) - 1. A word is
held as a number in base A, the size of the alphabet, and only words that matter are ever listed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacewing.analyses.phylogeny.products import Keys, SparsePair, inner_products
from lacewing.errors import ModelError
from lacewing.posterior.draws import Floats

MOST_WORDS = 100_000_000


def longest_word(size: int) -> int:
    return int(62.99 / np.log2(size))


class Shares(NamedTuple):
    """The words that occur, in order, and the share of the windows that each takes."""

    words: Keys
    shares: Floats

    def of(self, words: Keys) -> Floats:
        places = np.searchsorted(self.words, words).clip(max=len(self.words) - 1)
        return np.where(self.words[places] == words, self.shares[places], 0.0)


def windows(codes: NDArray[np.int8], size: int, k: int) -> Keys:
    """Each run of k letters with no ambiguous one among them."""
    count = max(len(codes) - k + 1, 0)
    words, is_clear = np.zeros(count, np.int64), np.ones(count, bool)
    for place in range(k):
        letters = codes[place : place + count]
        words *= size
        words += letters
        is_clear &= letters >= 0
    return words[is_clear]


def cosines(taxa: Sequence[NDArray[np.int8]], size: int, k: int, scores_absent: bool) -> Floats:
    """NaN for a taxon whose every word is as frequent as predicted. Each must hold some word."""
    parts: list[list[SparsePair]] = []
    listed = 0
    for codes in taxa:
        parts.append(_parts(codes, size, k, scores_absent))
        listed += len(parts[-1][0].keys)
        if listed > MOST_WORDS:
            problem = f"at K = {k} these taxa hold more than the limit of {MOST_WORDS:,} words."
            raise ModelError("--k", problem, "Choose a smaller K, or fewer taxa.")
    terms = [inner_products(pairs) for pairs in zip(*parts, strict=True)]
    products = sum(term + term.T for term in terms)
    squares = np.diagonal(products)
    lengths = np.sqrt(np.where(squares > 1e-12 * (1 + np.diagonal(terms[0])), squares, np.nan))
    return np.asarray(products / np.outer(lengths, lengths)).clip(-1, 1)


def _parts(codes: NDArray[np.int8], size: int, k: int, scores_absent: bool) -> list[SparsePair]:
    """Pairs (U, V) such that, for taxa s and t, X_s·X_t is the sum of U_s·V_t + V_s·U_t.

    Absent words that score -1 outnumber the rest 2A to 1, so they are not listed. With B marking
    the words of K - 1 letters that occur, X(a·m·b) = Y(a·m·b) - B(a·m) - B(m·b), where Y is sparse,
    and the products of the B terms are sums over shorter words.
    """
    letters, shorter, seen = (_shares(windows(codes, size, n), size**n) for n in (1, k - 1, k))
    middles = size ** (k - 2)

    def ratios(words: Keys) -> Floats:
        first, last = words // (middles * size), words % size
        expected = letters.of(first) * shorter.of(words % (middles * size))
        expected += shorter.of(words // size) * letters.of(last)
        return 2 * seen.of(words) / expected

    if not scores_absent:
        return [SparsePair(seen.words, ratios(seen.words) - 1)]
    joined = _overlaps(shorter.words, size, middles)
    # A letter that the taxon lacks makes q = 0, and so X = 0, where one B term is 1.
    lacking = np.setdiff1d(np.arange(size), letters.words)[:, None]
    impossible = np.ravel(
        [lacking * middles * size + shorter.words, shorter.words * size + lacking]
    )
    y = np.concatenate([ratios(joined) + 1, np.ones(len(impossible))])
    words = np.concatenate([joined, impossible])
    order = np.argsort(words, kind="stable")
    ends = np.concatenate([words // size, words % (middles * size)])
    ones = np.ones(len(shorter.words))
    return [
        SparsePair(words[order], y[order]),
        _summed(np.append(shorter.words, ends), np.r_[size * ones, -y, -y], shorter.words),
        _summed(shorter.words // size, ones, shorter.words % middles),
    ]


def _shares(words: Keys, possible: int) -> Shares:
    if possible <= len(words):  # counting is then quicker than sorting
        counts = np.bincount(words)
        return Shares(np.flatnonzero(counts), counts[counts > 0] / len(words))
    distinct, counts = np.unique(words, return_counts=True)
    return Shares(distinct, counts / len(words))


def _overlaps(shorter: Keys, size: int, middles: int) -> Keys:
    """In order, every a·m·b for which a·m and m·b both occur."""
    starts, stops = (np.searchsorted(shorter, (shorter % middles + n) * size) for n in (0, 1))
    counts = stops - starts
    places = np.arange(counts.sum()) + np.repeat(stops - counts.cumsum(), counts)
    return np.asarray(np.repeat(shorter * size, counts) + shorter[places] % size)


def _summed(left_keys: Keys, left_values: Floats, counted_keys: Keys) -> SparsePair:
    """For each key, the sum of its values on the left and its count on the right."""
    keys, places = np.unique(np.append(left_keys, counted_keys), return_inverse=True)
    left = np.bincount(places[: len(left_keys)], left_values, len(keys))
    counts = np.bincount(places[len(left_keys) :], minlength=len(keys))
    return SparsePair(keys, np.asarray(left, float), counts.astype(np.uint8))
