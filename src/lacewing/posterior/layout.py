"""How a posterior is arranged in groups, dimensions and attributes, on disk and in xarray."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lacewing.posterior.draws import AxisLabels, Posterior, Provenance
from lacewing.posterior.verdict import Verdict

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2
LIBRARY = "lacewing"

_WORKINGS, _RECORD = "workings", "record"
_SAMPLE_DIMENSIONS = ("chain", "draw")
_FORBIDDEN_IN_NAMES = re.compile(r"[/\x00-\x1f\x7f]|^\W|\s$|^$")


@dataclass
class Variable:
    dimensions: tuple[str, ...]
    values: NDArray[Any]
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass
class Group:
    coordinates: dict[str, NDArray[Any]] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    stores_coordinates: bool = True  # or only their lengths


@dataclass
class Layout:
    attributes: dict[str, Any]
    groups: dict[str, Group]


def lay_out(posterior: Posterior, verdict: Verdict | None) -> Layout:
    origin = posterior.provenance
    library = {"inference_library": LIBRARY, "inference_library_version": origin.version}
    attributes: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        **library,
        "program": origin.program,
        "language": origin.language,
        "dialect": origin.dialect,
        "seed": int(origin.seed) if abs(origin.seed) < 2**63 else str(origin.seed),
        "settings": json.dumps(origin.settings),
        "monitored": json.dumps(posterior.monitored),
        "thin": int(posterior.thin),
    }
    if posterior.titles:
        attributes["titles"] = json.dumps(posterior.titles)
    if verdict is not None:
        attributes |= {"converged": int(verdict.converged), "verdict": verdict.explain()}

    stats = dict(posterior.stats)
    if "diverging" in stats:  # ArviZ wants a flag, but a thinned draw can hide several
        stats |= {"diverging": stats["diverging"] > 0, "divergences": stats["diverging"]}
    labels = {name: posterior.axis_labels(name) for name in posterior.variables}
    defined = {name: posterior.defined_elements(name) for name in posterior.variables}
    sampled = {
        name: posterior.sampled_elements(name) for name in defined.keys() & posterior.sampled
    }
    groups = {
        "posterior": _group(posterior.variables, labels, _SAMPLE_DIMENSIONS),
        "sample_stats": _group(stats, {}, _SAMPLE_DIMENSIONS),
        "constant_data": _group(origin.data, {}),
        "defined": _group({name: mask for name, mask in defined.items() if not mask.all()}, labels),
        "sampled": _group(dict(sorted(sampled.items())), labels),
    }
    groups["posterior"].attributes = library
    groups = {name: group for name, group in groups.items() if group.variables}
    if origin.record:
        record = np.frombuffer(json.dumps(origin.record).encode(), np.int8)
        groups[_WORKINGS] = _group(origin.workings | {_RECORD: record}, {})
        groups[_WORKINGS].stores_coordinates = False
    return Layout(attributes, groups)


def restore(layout: Layout) -> Posterior:
    """The inverse of `lay_out`."""

    def named(group: str) -> dict[str, Variable]:
        variables = layout.groups.get(group, Group()).variables
        return {v.attributes.get("original_name", name): v for name, v in variables.items()}

    def arrays(group: str) -> dict[str, NDArray[Any]]:
        return {name: variable.values for name, variable in named(group).items()}

    labels: dict[str, AxisLabels] = {}
    for name, variable in named("posterior").items():
        axes = [layout.groups["posterior"].coordinates[axis] for axis in variable.dimensions[2:]]
        if any(axis.dtype == object for axis in axes):
            labels[name] = [axis.tolist() if axis.dtype == object else None for axis in axes]
    variables, stats = arrays("posterior"), arrays("sample_stats")
    if "divergences" in stats:
        stats["diverging"] = stats.pop("divergences")
    defined = {name: np.ones(draws.shape[2:], bool) for name, draws in variables.items()}
    attributes, workings = layout.attributes, arrays(_WORKINGS)
    record = json.loads(workings.pop(_RECORD).tobytes()) if _WORKINGS in layout.groups else {}
    return Posterior(
        variables=variables,
        defined=defined | arrays("defined"),
        sampled=arrays("sampled"),
        monitored=json.loads(attributes["monitored"]),
        labels=labels,
        stats=stats,
        thin=int(attributes["thin"]),
        titles=json.loads(attributes.get("titles", "{}")),
        provenance=Provenance(
            program=attributes["program"],
            language=attributes["language"],
            dialect=attributes["dialect"],
            data=arrays("constant_data"),
            seed=int(attributes["seed"]),
            settings=json.loads(attributes["settings"]),
            version=attributes["inference_library_version"],
            record=record,
            workings=workings,
        ),
    )


def to_datatree(posterior: Posterior, verdict: Verdict | None = None) -> "xr.DataTree":
    """What `xarray.open_datatree` reads from fit.nc, less workings. It shares the draws' memory."""
    import xarray as xr

    layout = lay_out(posterior, verdict)
    datasets = {
        name: xr.Dataset(
            {key: (v.dimensions, v.values, v.attributes) for key, v in group.variables.items()},
            coords=group.coordinates,
            attrs=group.attributes,
        )
        for name, group in layout.groups.items()
        if name != _WORKINGS
    }
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=layout.attributes), **datasets})


def _group(
    arrays: Mapping[str, NDArray[Any]],
    labels: Mapping[str, AxisLabels],
    shared: tuple[str, ...] = (),
) -> Group:
    """Variables and dimensions share one namespace, in which the user's names have first claim."""
    group = Group()
    taken = {*_SAMPLE_DIMENSIONS, *arrays}

    def unused(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    for name, array in arrays.items():
        values = np.asarray(array)
        stored, attributes = _FORBIDDEN_IN_NAMES.sub("_", name), {}
        if stored != name or name in _SAMPLE_DIMENSIONS:
            stored, attributes = unused(stored), {"original_name": name}
        own = [unused(f"{stored}_dim_{axis}") for axis in range(values.ndim - len(shared))]
        levels = dict(zip(own, labels.get(name, []), strict=False))
        for dimension, length in zip((*shared, *own), values.shape, strict=True):
            named = levels.get(dimension)
            coordinate = np.array(named, object) if named else np.arange(1, length + 1)
            group.coordinates[dimension] = coordinate
        group.variables[stored] = Variable((*shared, *own), values, attributes)
    return group
