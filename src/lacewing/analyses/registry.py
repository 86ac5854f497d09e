"""The analyses. One line here gives each its command, its `lw.` function and its web form."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

if TYPE_CHECKING:
    from lacewing.analyses.result import Result

UNFINISHED = "unfinished.txt"  # in the folder of an analysis that was stopped: how to carry on


class Entry(NamedTuple):
    module: str
    summary: str


ANALYSES = {
    "regress": Entry("regress", "fit a regression from a formula"),
    "prevalence": Entry("prevalence", "estimate prevalence and accuracy with no gold standard"),
    "roc": Entry("roc", "estimate the accuracy of continuous tests"),
    "strata": Entry("strata", "estimate the accuracy of tests that varies between strata"),
    "meta": Entry("meta", "pool studies of a test's accuracy"),
    "sample-size": Entry("sample_size", "size a prevalence survey that uses an imperfect test"),
    "bias": Entry("bias", "adjust a 2x2 table for misclassification, selection and confounding"),
    "map": Entry("mapping", "map the risk of a disease by area, and over time"),
    "survival": Entry("survival", "estimate relative survival by area and period"),
    "layers": Entry("layers", "compare the treatments of a field trial by depth"),
    "network": Entry("network", "put intervals on a Bayesian network's answers"),
    "dose": Entry("dose", "choose a phase I trial's next dose, and compare designs"),
    "safety": Entry("safety", "rank road-safety measures, or judge one from crash counts"),
    "risk": Entry("risk", "assess the risk of infection from water or food"),
    "geostat": Entry("geostat", "map infection from point surveys, and count the people infected"),
    "choice": Entry("choice", "model choices of travel mode, imputing the options not taken"),
    "cluster": Entry("cluster", "weigh a reported cluster of cases"),
    "classify": Entry("classify", "compare five classifiers of a two-valued label"),
    "speakers": Entry("speakers", "work out who spoke when in a recording"),
    "pigments": Entry("pigments", "estimate phytoplankton taxa from pigment samples"),
    "phylogeny": Entry("phylogeny", "build a tree of genomes or proteins with no alignment"),
}


def function_of(name: str) -> Callable[..., "Result"]:
    module = importlib.import_module(f"lacewing.analyses.{ANALYSES[name].module}")
    return cast(Callable[..., "Result"], getattr(module, name.replace("-", "_")))
