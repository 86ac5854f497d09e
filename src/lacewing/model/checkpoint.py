"""Keeps every transition of a run on disk, so that the run can be played back and carried on.

A run is a function of its job: the model, the settings and the seed. Resuming does the job again,
with each stretch of transitions read from the log instead of sampled. Every decision between
stretches (a metric, a restart, a longer run) therefore falls as it did, and needs no saved state.

    job     What to do. Written once, before anything is compiled.
    draws   Only appended to: for each stretch, its rows as they come, then its chains' last state.
    state   Replaced whole: how much of `draws` counts, and the chains of the stretch under way.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lacewing.data.atomic import replacing
from lacewing.errors import ModelError
from lacewing.ir.ops import Values
from lacewing.model.folders import CHECKPOINTS, JOB, checkpoints, discard, resume_command, sync
from lacewing.model.records import Arrays, Record
from lacewing.posterior.seal import checksum, seal, verify_seal
from lacewing.samplers.chain import Chain, Stretch
from lacewing.version import VERSION

SHORTEST_WAIT, _LONGEST_WAIT = 1.0, 60.0  # seconds between checkpoints
_WAIT_PER_WRITE = 50
_FORMAT = 1


class Stopped(ModelError):
    """The run cannot go on here and now, but its checkpoint is sound."""


def cannot_write(folder: Path, error: OSError) -> Stopped:
    return Stopped(
        str(folder),
        f"the run stopped, because it could not write here: {error.strerror or error}.",
        f"Make room, then carry on with: {resume_command(folder)}",
    )


@dataclass
class _Mark:
    """A stretch at a moment when no chain was moving."""

    stretch: Stretch
    written: list[int]  # the transitions of each chain that are in the log
    done: list[int]
    states: Values
    open_rows: Values  # the statistics of draws that thinning has not completed

    @property
    def is_finished(self) -> bool:
        return min(self.done) == self.stretch.iterations


class Checkpoint:
    """A sampler's journal. The clock decides only when it is written."""

    def __init__(self, path: Path, job: Record, arrays: Arrays) -> None:
        self.path, self.folder, self.job, self.arrays = path, path.parent.parent, job, arrays
        self._length = self._checksum = self._played = 0
        self._under_way: Arrays = {}
        self._waiting: list[_Mark] = []
        self._written: list[int] = []
        self._due = time.monotonic() + SHORTEST_WAIT
        self._is_writing = False

    @classmethod
    def create(cls, folder: Path, job: Record, arrays: Arrays) -> Checkpoint:
        number = max((int(path.name) for path in checkpoints(folder)), default=0) + 1
        path = folder / CHECKPOINTS / str(number)
        job = job | {"format": _FORMAT, "version": VERSION}
        discard(path)
        try:
            path.mkdir(parents=True)
            _save(path / JOB, job, arrays, durably=False)
        except OSError as error:
            discard(path)
            problem = f"results cannot be written here: {error.strerror or error}."
            raise ModelError(str(folder), problem) from None
        return cls(path, job, arrays)

    @classmethod
    def open(cls, path: Path) -> Checkpoint:
        self = cls(path, *_load(path / JOB))
        if self.job["format"] != _FORMAT:
            raise self._foreign()
        if (path / "state").exists():
            is_sound = False
            with contextlib.suppress(EOFError, FileNotFoundError, ValueError):
                state, self._under_way = _load(path / "state")
                self._length = state["length"]
                self._checksum = checksum(path / "draws", self._length)
                is_sound = self._checksum == state["checksum"]
            if not is_sound:
                raise ModelError(
                    str(path),
                    "this checkpoint is damaged, or was not copied whole.",
                    f"Delete {path / 'state'}, and resuming will repeat the run from its start.",
                )
        return self

    def replay(self, stretch: Stretch, chains: Sequence[Chain]) -> list[int]:
        """Fill in what the log has of the next stretch. Returns each chain's transitions."""
        done = self._written = [0] * len(chains)
        if self._played == self._length:
            return list(done)
        with (self.path / "draws").open("rb") as log:

            def fill(array: Values) -> Values:
                if log.readinto(_bytes(array)) != array.nbytes:
                    raise self._foreign()
                return array

            log.seek(self._played)
            key = _key(stretch)
            while min(done) < stretch.iterations and log.tell() < self._length:
                if not np.array_equal(fill(np.empty_like(key)), key):
                    raise self._foreign()
                earlier, done = done, fill(np.empty(len(chains), np.int64)).tolist()
                for rows in _rows(stretch, earlier, done):
                    fill(rows)
            if min(done) == stretch.iterations:
                states = fill(np.empty((len(chains), len(chains[0].state))))
            else:
                states = self._under_way["states"]
                stretch.statistics[_open_rows(stretch, done)] = self._under_way["open_rows"]
            self._played = log.tell()
        for number, chain in enumerate(chains):
            chain.state = states[number]
            if done[number] and not chain.has_reached(stretch, done[number]):
                raise self._foreign()
        self._written = list(done)
        return done

    def record(self, stretch: Stretch, chains: Sequence[Chain], done: list[int]) -> None:
        """Note how far the latest stretch has come, and write if that is due."""
        if done == self._written:
            return
        states = np.array([chain.state for chain in chains])
        open_rows = stretch.statistics[_open_rows(stretch, done)]
        mark = _Mark(stretch, self._written, list(done), states, open_rows)
        self._waiting = [*(each for each in self._waiting if each.stretch is not stretch), mark]
        if (start := time.monotonic()) >= self._due:
            try:
                self._write()
            except OSError as error:
                raise cannot_write(self.folder, error) from None
            now = time.monotonic()
            wait = min(max(_WAIT_PER_WRITE * (now - start), SHORTEST_WAIT), _LONGEST_WAIT)
            self._due = now + wait

    def rescue(self) -> None:
        """After an interruption, write what can be written."""
        if self._waiting and not self._is_writing:
            with contextlib.suppress(OSError):
                self._write()

    def _write(self) -> None:
        self._is_writing, total, last = True, self._checksum, self._waiting[-1]
        if not self._length:
            sync(self.path / JOB)
        with (self.path / "draws").open("ab") as log:
            log.truncate(self._length)  # a write that was cut short may have left more
            length = self._length
            for mark in self._waiting:
                parts = [_key(mark.stretch), np.array(mark.done, np.int64)]
                parts += _rows(mark.stretch, mark.written, mark.done)
                for part in map(_bytes, [*parts, mark.states] if mark.is_finished else parts):
                    length += log.write(part)
                    total = zlib.crc32(part, total)
            log.flush()
            os.fsync(log.fileno())
        under_way = {} if last.is_finished else {"states": last.states, "open_rows": last.open_rows}
        _save(self.path / "state", {"length": length, "checksum": total}, under_way)
        self._length = self._played = length
        self._checksum, self._waiting, self._written = total, [], last.done
        self._is_writing = False

    def _foreign(self) -> Stopped:
        return Stopped(
            str(self.folder),
            f"Lacewing {VERSION} on this machine would not have sampled as this checkpoint did.",
            f"Resume it with Lacewing {self.job['version']} where it began, or delete "
            f"{self.path / 'state'} to repeat the run from its start.",
        )


def _key(stretch: Stretch) -> Values:
    lengths = stretch.first_iteration, stretch.iterations, stretch.thin, stretch.max_depth
    return np.array([*stretch.positions.shape, *lengths, stretch.target_accept], np.float64)


def _rows(stretch: Stretch, earlier: list[int], done: list[int]) -> Iterator[Values]:
    """The rows that were completed between two counts of transitions."""

    def complete(count: int) -> int:
        return stretch.positions.shape[1] if count == stretch.iterations else count // stretch.thin

    for chain, counts in enumerate(zip(earlier, done, strict=True)):
        for array in (stretch.positions, stretch.gradients, stretch.statistics):
            if array is not None:
                yield array[chain, slice(*map(complete, counts))]


def _open_rows(stretch: Stretch, done: list[int]) -> tuple[Values, Values]:
    last = stretch.positions.shape[1] - 1
    return np.arange(len(done)), np.minimum(np.array(done) // stretch.thin, last)


def _bytes(array: Values) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _save(path: Path, record: Record, arrays: Arrays, durably: bool = True) -> None:
    with replacing(path) as scratch:
        with scratch.open("wb") as file:
            file.write(json.dumps([record, list(arrays)]).encode() + b"\n")
            for array in arrays.values():
                np.save(file, array, allow_pickle=False)
        seal(scratch)
        if durably:
            sync(scratch)


def _load(path: Path) -> tuple[Record, Arrays]:
    verify_seal(path)
    with path.open("rb") as file:
        record, names = json.loads(file.readline())
        return record, {name: np.load(file, allow_pickle=False) for name in names}
