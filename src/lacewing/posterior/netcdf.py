"""Writing and reading fit.nc.

netCDF-4 is HDF5 with dimension scales and creation order tracked. Going straight to h5py is
several times quicker than a netCDF library for a file of many small variables.
"""

import io
import itertools
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacewing.data.atomic import replacing
from lacewing.errors import ModelError
from lacewing.posterior.draws import Posterior
from lacewing.posterior.layout import (
    FORMAT_VERSION,
    LIBRARY,
    Group,
    Layout,
    Variable,
    lay_out,
    restore,
)
from lacewing.posterior.seal import seal, verify_seal
from lacewing.posterior.verdict import Verdict
from lacewing.version import VERSION

_WHAT_TO_GIVE = "Give the fit.nc that `lacewing run` wrote."
_HDF5_FORMAT = ("v108", "v108")  # as the netCDF library writes it
_NO_COORDINATE = "This is a netCDF dimension but not a netCDF variable."  # its exact words
_SLAB_BYTES = 1 << 23


def write_fit(posterior: Posterior, verdict: Verdict | None, path: str | os.PathLike[str]) -> None:
    """Write fit.nc. If writing fails, a file already at `path` is left as it was."""
    layout = lay_out(posterior, verdict)
    # On another thread, Ctrl-C cannot land inside one of HDF5's writes.
    with replacing(path) as scratch, _Sink(scratch, "w+") as sink, ThreadPoolExecutor(1) as thread:
        thread.submit(_write, layout, sink).result()
        sink.raise_failure()
        seal(scratch)


class _Sink(io.FileIO):
    """Keeps a failure to write from HDF5, which crashes the process if it cannot close a file."""

    _failure: OSError | None = None

    def write(self, content: Any) -> int:
        whole = rest = memoryview(content).cast("B")
        try:
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error
            return size or 0

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure


def _write(layout: Layout, sink: _Sink) -> None:
    import h5py

    with h5py.File(sink, "w", track_order=True, libver=_HDF5_FORMAT) as file:
        _write_attributes(file, layout.attributes)
        dimension_ids = itertools.count()
        for name, group in layout.groups.items():
            node = file.create_group(name, track_order=True)
            _write_attributes(node, group.attributes)
            scales = {}
            for dimension, coordinate in group.coordinates.items():
                scale = _write_dimension(node, dimension, coordinate, group.stores_coordinates)
                scales[dimension] = scale
                scale.attrs["_Netcdf4Dimid"] = np.int32(next(dimension_ids))
            for key, variable in group.variables.items():
                sink.raise_failure()
                dataset = _write_array(node, key, variable.values)
                _write_attributes(dataset, variable.attributes)
                for axis, dimension in enumerate(variable.dimensions):
                    dataset.dims[axis].attach_scale(scales[dimension])


def read_fit(path: str | os.PathLike[str]) -> Posterior:
    """The posterior that `write_fit` stored."""
    import h5py

    where = os.fspath(path)
    if not Path(path).is_file():
        problem = "this is a folder." if Path(path).is_dir() else "there is no such file."
        raise ModelError(where, problem, _WHAT_TO_GIVE)
    try:
        is_sealed = verify_seal(Path(path))
        with h5py.File(path, "r") as file:
            attributes = _read_attributes(file)
            _verify_format(where, attributes)
            groups = {name: _read_group(node) for name, node in _members(file)}
        posterior = _whole(restore(Layout(attributes, groups)))
        is_ours = is_sealed and posterior.provenance.version == VERSION  # so by the same rules
        posterior.known_converged = is_ours and bool(attributes.get("converged"))
        return posterior
    except PermissionError as error:
        raise ModelError(where, "you do not have permission to read this file.") from error
    except (OSError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        problem = "this is not a Lacewing fit, or it is damaged."
        raise ModelError(where, problem, _WHAT_TO_GIVE) from error


def _verify_format(where: str, attributes: dict[str, Any]) -> None:
    if attributes.get("inference_library") != LIBRARY or "format_version" not in attributes:
        raise ModelError(where, "this is not a Lacewing fit.", _WHAT_TO_GIVE)
    if (version := int(attributes["format_version"])) > FORMAT_VERSION:
        raise ModelError(
            where,
            f"this fit has format version {version}, but this Lacewing reads only up to version "
            f"{FORMAT_VERSION}.",
            "Open it with a newer version of Lacewing.",
        )


def _write_dimension(node: Any, name: str, values: NDArray[Any], with_values: bool) -> Any:
    import h5py

    if not len(values):
        scale = _write_array(node, name, values)
    elif not with_values:
        scale = node.create_dataset(name, values.shape, np.int8)
    elif values.dtype == object:
        labels = [_storable(label) for label in values]
        scale = node.create_dataset(name, data=labels, dtype=h5py.string_dtype())
    else:
        scale = node.create_dataset(name, data=values)
    scale.make_scale(name if with_values else f"{_NO_COORDINATE}{len(values):10}")
    return scale


def _write_array(node: Any, name: str, values: NDArray[Any]) -> Any:
    if values.dtype == bool:
        dataset = _write_array(node, name, values.astype(np.int8))
        dataset.attrs["dtype"] = "bool"  # netCDF has no booleans; this is xarray's convention
        return dataset
    if not values.size:  # in netCDF only an unlimited dimension can be empty
        limits = [length or None for length in values.shape]
        return node.create_dataset(name, data=values, maxshape=limits)
    if values.ndim < 3 or values.nbytes < _SLAB_BYTES:
        return node.create_dataset(name, data=values)
    dataset = node.create_dataset(name, values.shape, values.dtype)
    step = max(1, _SLAB_BYTES // values[0, 0].nbytes)  # h5py would copy all of a view at once
    for chain, first in itertools.product(range(len(values)), range(0, values.shape[1], step)):
        dataset[chain, first : first + step] = values[chain, first : first + step]
    return dataset


def _write_attributes(node: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        node.attrs[name] = _storable(value) if isinstance(value, str) else value


def _storable(text: str) -> str:
    """HDF5 strings are valid UTF-8, and end at a zero byte."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def _read_attributes(node: Any) -> dict[str, Any]:
    attributes = {}
    for name in node.attrs.keys() - {"DIMENSION_LIST", "REFERENCE_LIST"}:
        value = node.attrs[name]
        if isinstance(value, np.ndarray) and value.size == 1:  # as netCDF libraries save them
            value = value.item()
        attributes[name] = value.decode() if isinstance(value, bytes) else value
    return attributes


def _members(node: Any) -> Iterator[tuple[str, Any]]:
    """HDF5 lets a member stand for another file of the reader's machine. No fit has such a one."""
    import h5py

    for name in node:
        if not isinstance(node.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"{name} is a link.")
        member = node[name]
        if isinstance(member, h5py.Dataset) and (member.external or member.is_virtual):
            raise ValueError(f"{name} is stored in another file.")
        yield name, member


def _whole(posterior: Posterior) -> Posterior:
    """Refuses draws that no longer match each other, as after editing with another tool."""
    arrays = [*posterior.variables.values(), *posterior.stats.values()]
    if len({array.shape[:2] for array in arrays}) != 1 or not posterior.chains * posterior.draws:
        raise ValueError("The draws differ in number.")
    if missing := set(posterior.monitored) - set(posterior.variables):
        raise LookupError(missing)
    return posterior


def _read_group(node: Any) -> Group:
    group = Group(attributes=_read_attributes(node))
    for name, dataset in _members(node):
        values = np.asarray((dataset.asstr() if dataset.dtype == object else dataset)[()])
        if "CLASS" in dataset.attrs:  # a coordinate; h5py's is_scale crashes on a damaged one
            group.coordinates[name] = values
            continue
        attributes = _read_attributes(dataset)
        if attributes.pop("dtype", None) == "bool":
            values = values.astype(bool)
        dimensions = tuple(axis[0].name.rpartition("/")[2] for axis in dataset.dims)
        group.variables[name] = Variable(dimensions, values, attributes)
    return group
