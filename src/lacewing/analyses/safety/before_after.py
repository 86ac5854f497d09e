"""A before-after study: Hauer's estimate, and the same with the reference curve's uncertainty."""

from functools import partial

import numpy as np
import pandas as pd

from lacewing.analyses.options import Sampling
from lacewing.analyses.priors import chosen_priors, parse_prior
from lacewing.analyses.programs import Specification, render
from lacewing.analyses.result import Result
from lacewing.analyses.safety import empirical_bayes
from lacewing.analyses.safety.before_after_report import cautions, findings, sections
from lacewing.analyses.safety.empirical_bayes import LARGEST_PHI, Estimate
from lacewing.analyses.safety.sites import Sites

_PRIORS = {
    "level": parse_prior("normal(0, 5)"),
    "slope": parse_prior("normal(0, 2.5)"),
    "spread": parse_prior("normal(0, 2.5)", lower=0),
}
_MONITORED = ("amf", "crashes_saved", "expected_after", "intercept", "b", "phi")
_Z = 1.959964


def before_after(sites: Sites, options: Sampling) -> Result:
    curve = empirical_bayes.fit_curve(sites)
    specification = _specification(sites, options)
    fit = specification.fit(options)

    by_site = pd.DataFrame({"site": sites.labels, **empirical_bayes.by_site(sites, curve)})
    by_site["outside_reference"] = np.asarray(sites.is_outside().any(1))
    hauer = Estimate(*by_site[["crashes_after", "expected_after", "variance"]].sum())
    summary = fit.verdict.summary.to_frame()
    amf, expected = summary.loc["amf"], summary.loc["expected_after"]
    full = [amf["q50"], amf["q2.5"], amf["q97.5"], amf["sd"], hauer.seen, expected["mean"]]
    rows = [["full Bayes", *full, expected["sd"] ** 2]]
    for name, each in [("empirical Bayes", hauer), ("naive", empirical_bayes.naive(sites))]:
        if each:
            ends = max(each.amf - _Z * each.sd, 0), each.amf + _Z * each.sd
            rows.append([name, each.amf, *(ends if each.seen else [np.nan] * 2), each.sd, *each])
    columns = ["method", "amf", "amf_q2.5", "amf_q97.5", "sd", *Estimate._fields]

    posterior = summary.loc[["intercept", *(f"b[{term}]" for term in sites.terms), "phi"]]
    coefficients = pd.DataFrame(
        {
            "term": ["intercept", *sites.terms, "phi"],
            "maximum_likelihood": [curve.intercept, *curve.slopes, curve.phi],
            "posterior": posterior["q50"].to_numpy(),
            "posterior_q2.5": posterior["q2.5"].to_numpy(),
            "posterior_q97.5": posterior["q97.5"].to_numpy(),
        }
    )
    tables = {
        "estimates": pd.DataFrame(rows, columns=columns),
        "sites": by_site,
        "curve": coefficients,
    }
    notes, unlike = [], cautions(sites)
    if curve.phi == LARGEST_PHI:
        notes.append("Reference sites differ no more than by chance, so phi is in effect infinite.")
    return Result(
        "Crashes before and after a countermeasure",
        [*findings(tables["estimates"], fit["amf"]), *unlike],
        tables,
        partial(sections, sites, curve, tables),
        fit=fit,
        specification=specification,
        notes=notes,
        cautioned=bool(unlike),
    )


def _specification(sites: Sites, options: Sampling) -> Specification:
    reference = sites.reference
    centre, scale = reference.predictors.mean(0), reference.predictors.std(0)
    data = {
        "R": len(reference.years),
        "S": len(sites.labels),
        "K": len(centre),
        "centre": centre,
        "scale": scale,
        "crashes": reference.crashes,
        "crashes_before": sites.before.crashes,
        "crashes_after": sites.after.crashes.sum(),
    }
    for suffix, period in [("", reference), ("_before", sites.before), ("_after", sites.after)]:
        data[f"x{suffix}"] = (period.predictors - centre) / scale
        data[f"log_years{suffix}"] = np.log(period.years)
    program = render("safety/model.stan", priors=chosen_priors(_PRIORS, options.get("prior", {})))
    return Specification(program, data, _MONITORED, {"b": [sites.terms], "slope": [sites.terms]})
