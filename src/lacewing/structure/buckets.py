"""The order in which to sum out one connected set of discrete unknowns (Dechter 1999)."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

LARGEST_TABLE = 1024  # joint states of one unknown and its remaining neighbours
_MOST_STATES_PER_TERM = 256  # on average; past this, updating one unknown at a time is cheaper
_ALWAYS_AFFORDABLE = 20_000


@dataclass(frozen=True)
class Bucket:
    """Sums out `members[0]`, leaving a message over the other members."""

    members: tuple[int, ...]
    terms: list[int]
    messages: list[int]  # earlier buckets


def order_buckets(sizes: Sequence[int], terms: Sequence[Sequence[int]]) -> list[Bucket] | None:
    """Greedily, smallest table first. None if it would cost too much. Terms list their unknowns."""
    neighbours: list[set[int]] = [set() for _ in sizes]
    touching: list[list[int]] = [[] for _ in sizes]
    for number, members in enumerate(terms):
        for member in members:
            neighbours[member].update(members)
            touching[member].append(number)

    def states(unknown: int) -> float:
        near = neighbours[unknown]
        return math.inf if len(near) > 24 else math.prod(sizes[other] for other in near)

    heap = [(states(unknown), unknown) for unknown in range(len(sizes))]
    heapq.heapify(heap)
    received: list[list[int]] = [[] for _ in sizes]
    buckets: list[Bucket] = []
    used_terms: set[int] = set()
    used_messages: set[int] = set()
    work = 0.0
    while heap:
        cost, unknown = heapq.heappop(heap)
        if not neighbours[unknown] or cost != states(unknown):
            continue
        if cost > LARGEST_TABLE:
            return None
        rest = sorted(neighbours[unknown] - {unknown})
        own_terms = [k for k in dict.fromkeys(touching[unknown]) if k not in used_terms]
        own_messages = [k for k in received[unknown] if k not in used_messages]
        used_terms.update(own_terms)
        used_messages.update(own_messages)
        neighbours[unknown] = set()
        for other in rest:
            neighbours[other].update(rest)
            neighbours[other].discard(unknown)
            received[other].append(len(buckets))
            heapq.heappush(heap, (states(other), other))
        buckets.append(Bucket((unknown, *rest), own_terms, own_messages))
        work += cost * (len(own_terms) + len(own_messages))
    affordable = len(sizes) == 1 or work <= max(
        _MOST_STATES_PER_TERM * len(terms), _ALWAYS_AFFORDABLE
    )
    return buckets if affordable else None
