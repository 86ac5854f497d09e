"""The distributions of an outcome."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Family:
    """
    Attributes:
        law: Stan's distribution of the outcome.
        arguments: Its arguments, with {} for the linear predictor.
        extras: Its parameters other than the linear predictor.
    """

    name: str
    title: str
    link: Literal["identity", "logit", "log"]
    law: str
    arguments: str
    extras: tuple[str, ...] = ()

    @property
    def ratio(self) -> str:
        """What the exponential of a coefficient is."""
        return {"identity": "", "logit": "odds ratio", "log": "rate ratio"}[self.link]


FAMILIES = {
    family.name: family
    for family in [
        Family("gaussian", "Linear", "identity", "normal", "{}, sigma", ("sigma",)),
        Family("student", "Robust", "identity", "student_t", "nu, {}, sigma", ("sigma", "nu")),
        Family("binomial", "Logistic", "logit", "binomial_logit", "trials, {}"),
        Family("poisson", "Poisson", "log", "poisson_log", "{}"),
        Family(
            "negative-binomial",
            "Negative binomial",
            "log",
            "neg_binomial_2_log",
            "{}, shape",
            ("shape",),
        ),
        Family("ordinal", "Ordered logistic", "logit", "ordered_logistic", "{}, centred_cutpoint"),
    ]
}
SPELLINGS = {
    **dict.fromkeys(["normal", "linear"], "gaussian"),
    **dict.fromkeys(["t", "student-t", "robust"], "student"),
    **dict.fromkeys(["bernoulli", "binary", "logistic", "logit"], "binomial"),
    **dict.fromkeys(
        ["negbin", "negbinom", "negbinomial", "nb", "nbinom", "nbinom2", "negative.binomial"],
        "negative-binomial",
    ),
    **dict.fromkeys(["cumulative", "ordered", "ordered-logit", "ordered-logistic"], "ordinal"),
}
