"""Default priors, scaled to the data, and those that the user states in their place."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from lacewing.analyses.formulas import INTERCEPT
from lacewing.analyses.formulas.collinearity import Spreads
from lacewing.analyses.formulas.terms import term_name
from lacewing.analyses.priors import Prior, parse_prior
from lacewing.analyses.regress.effects import Block, blocks_of
from lacewing.analyses.regress.exposure import exposure_model
from lacewing.analyses.regress.regression import Regression, some_of
from lacewing.data.cells import Numbers
from lacewing.errors import ModelError, did_you_mean

WIDTH = 2.5  # of a default prior, in standard units
LARGEST_BLOCK = 10
_OPTION = "--prior"
_LKJ = re.compile(r"lkj(?:_corr(?:_cholesky)?)?\s*\(\s*(\d+\.?\d*|\.\d+)\s*\)", re.IGNORECASE)
_OWN_ARRAYS = ("sd", "cor", "cutpoint")
_ACCURACY_ARRAYS = ("sensitivity", "specificity", "accuracy", "prevalence", "true_exposure")


@dataclass
class Priors:
    """By the name of a quantity. A number is the shape of an LKJ prior, or else a fixed value."""

    laws: dict[str, Prior | float] = field(default_factory=dict)
    stated: set[str] = field(default_factory=set)

    def __getitem__(self, name: str) -> Prior:
        law = self.laws[name]
        assert isinstance(law, Prior)
        return law

    def is_centred(self, block: Block) -> bool:
        """A stated prior is about the effects as they are reported, so it rules centring out."""
        return not self.stated & {*block.sd_names, block.cor_name}

    def described(self) -> dict[str, str]:
        def words(name: str, law: Prior | float) -> str:
            if isinstance(law, Prior):
                return str(law)
            return f"lkj({law:g})" if name.startswith("cor[") else f"fixed at {law:g}"

        return {name: words(name, law) for name, law in self.laws.items()}


def slope_names(regression: Regression) -> list[str]:
    """A column that shares a name with one of the model's own quantities goes in backticks."""
    own = ["centred_intercept", "centred_cutpoint", "cutpoint", *regression.family.extras]
    own += ["prevalence"] * regression.is_about_misclassification
    kinds = _OWN_ARRAYS + _ACCURACY_ARRAYS * regression.is_about_misclassification
    arrays = tuple(f"{kind}[" for kind in kinds)
    names = regression.rows.fixed.slopes.names
    return [f"`{name}`" if name in own or name.startswith(arrays) else name for name in names]


def slope_scales(spreads: Spreads) -> Numbers:
    """A column's sd, or less if the others nearly determine it.

    Beside year and year:treated, the coefficient of treated is rightly huge. A prior scaled by its
    sd alone would overrule the data.
    """
    scales = np.minimum(spreads.total, 2 * spreads.own)
    return np.where(scales > 0, scales, 1.0)


def level_and_unit(regression: Regression) -> tuple[float, float]:
    """Where the linear predictor lies, and what counts as a large change in it."""
    outcome, offset = regression.outcome, regression.offset
    y, unit = outcome.values, 1.0
    if regression.family.link == "identity":
        level, unit = float(np.mean(y - offset)), float(np.std(y - offset)) or 1.0
    elif regression.family.link == "log":
        level = math.log(y.sum() + 0.5) - float(special.logsumexp(offset))
    elif regression.is_ordinal or regression.has_hidden_outcome:
        level = -float(offset.mean())
    else:
        trials = len(y) if outcome.trials is None else outcome.trials.sum()
        level = float(special.logit((y.sum() + 0.5) / (trials + 1)) - offset.mean())
    if not regression.rows.fixed.has_intercept:  # the other terms must carry the level
        level, unit = 0, math.hypot(level, unit)
    return round(level, 2 - math.floor(math.log10(unit))), _rounded(unit)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _normal(mean: float, sd: float, lower: float = -math.inf) -> Prior:
    return Prior("normal", (mean, _rounded(sd)), lower)


def choose_priors(regression: Regression, given: Mapping[str, str]) -> Priors:
    priors = Priors(_defaults(regression))
    reported, centred = ("cutpoint", "centred_cutpoint")
    if not regression.is_ordinal:
        reported, centred = INTERCEPT, "centred_intercept"
    if centred in priors.laws:
        priors.laws = {reported: priors.laws[centred]} | priors.laws
    classes = _classes(regression, priors)
    matched = [(_matching(name, text, priors, classes), text) for name, text in given.items()]
    for (_, names), text in sorted(matched, key=lambda item: item[0][0]):
        for name in names:
            priors.laws[name] = _parsed(name, text, regression)
            priors.stated.add(name)
    if {reported, centred} <= priors.stated:
        raise ModelError(_OPTION, f"give a prior for {reported} or for {centred}, not for both.")
    priors.laws.pop(centred if reported in priors.stated else reported, None)
    for block in blocks_of(regression.rows):
        if not priors.is_centred(block):
            defaults = _sd_defaults(regression, block, is_centred=False)
            priors.laws |= {n: law for n, law in defaults.items() if n not in priors.stated}
    return priors


def _defaults(regression: Regression) -> dict[str, Prior | float]:
    level, unit = level_and_unit(regression)
    laws: dict[str, Prior | float] = {}
    if regression.is_ordinal:
        laws["centred_cutpoint"] = Prior("student_t", (3, -level, WIDTH))
    elif regression.rows.fixed.has_intercept:
        laws["centred_intercept"] = _normal(level, WIDTH * unit)
    for name, scale in zip(slope_names(regression), slope_scales(regression.spreads), strict=True):
        laws[name] = _normal(0, WIDTH * unit / scale)
    extras = {
        "sigma": Prior("exponential", (_rounded(1 / unit),), 0),
        "nu": Prior("gamma", (2, 0.1), 1),
        "shape": Prior("lognormal", (1, 2), 0),
    }
    laws |= {name: extras[name] for name in regression.family.extras}
    for block in blocks_of(regression.rows):
        if len(block.columns) > LARGEST_BLOCK:
            span = regression.design.terms.varying[block.term].group[0].span
            problem = (
                f"At most {LARGEST_BLOCK} effects can be correlated, not {len(block.columns)}."
            )
            raise ModelError(span, problem, "Write || for effects that are not correlated.")
        laws |= _sd_defaults(regression, block, is_centred=True)
        if block.pairs:
            laws[block.cor_name] = 2.0
    if exposure := exposure_model(regression):
        for name, scale in zip(exposure.names, slope_scales(exposure.spreads), strict=True):
            laws[name] = _normal(0, WIDTH / scale)
    return laws


def _sd_defaults(regression: Regression, block: Block, is_centred: bool) -> dict[str, Prior]:
    unit = level_and_unit(regression)[1]
    scales = unit * np.diag(block.to_user(is_centred))
    if block.pairs and not is_centred:  # far from the data, lines that differ lie far apart
        scales = unit * np.linalg.norm(block.to_user(is_centred=True), axis=1)
    # No sd of the outcome bounds a log odds or a log rate, so those get a longer tail.
    is_bounded = regression.family.link == "identity" or regression.readings is not None
    return {
        name: _normal(0, scale, 0)
        if is_bounded
        else Prior("exponential", (_rounded(1 / scale),), 0)
        for name, scale in zip(block.sd_names, scales, strict=True)
    }


def _classes(regression: Regression, priors: Priors) -> list[dict[str, list[str]]]:
    """Names for many quantities at once, and then for fewer, which take precedence."""
    slopes = slope_names(regression)
    wide = dict.fromkeys(["coefficients", "b", "beta"], slopes)
    for kind in ("sd", "cor", "true_exposure"):
        wide[kind] = [n for n in priors.laws if n.startswith(f"{kind}[") and n not in slopes]
    terms: dict[str, list[str]] = {}
    for name, term in zip(slopes, regression.rows.fixed.slopes.terms, strict=True):
        terms.setdefault(term_name(term), []).append(name)
    return [wide, terms, {name: [name] for name in priors.laws}]


def _matching(
    name: str, text: str, priors: Priors, classes: list[dict[str, list[str]]]
) -> tuple[int, list[str]]:
    def bare(name: str) -> str:
        name = re.sub(r"[\s`]", "", name.casefold()).replace("centered", "centred")
        return name.replace("(intercept)", "intercept").replace("[1|", "[")

    for key in (str, bare):
        for rank, members in reversed(list(enumerate(classes))):
            for candidate, names in members.items():
                if names and key(candidate) == key(name):
                    return rank, names
    known = [*priors.laws, *(kind for kind, names in classes[0].items() if names)]
    problem = f"this model has no {name}." if name else f'say what "{text}" is a prior for.'
    advice = f"{did_you_mean(name, known)} Priors can be given for {some_of(known, 20)}."
    raise ModelError(_OPTION, problem, advice.strip())


def _parsed(name: str, text: str, regression: Regression) -> Prior | float:
    where = f"{_OPTION} {name}"
    if name.startswith("cor["):
        if not (found := _LKJ.fullmatch(text)) or not 0.1 <= float(found[1]) <= 1e6:
            raise ModelError(where, "write this as lkj(2), with a shape from 0.1 to 1,000,000.")
        return float(found[1])
    if name in regression.family.extras and re.fullmatch(r"\d{1,9}\.?\d{0,9}|\.\d{1,9}", text):
        if not float(text):
            raise ModelError(where, "this must be above 0.")
        return float(text)
    is_positive = name in regression.family.extras or name.startswith("sd[")
    prior = parse_prior(text, 0 if is_positive else -math.inf, where=where)
    is_free = name in ("cutpoint", "centred_cutpoint") or name.startswith("true_exposure[")
    if is_free and prior.stan_bounds:
        raise ModelError(where, "this prior must allow every number, as normal(0, 5) does.")
    return prior
