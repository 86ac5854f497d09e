"""Stan's distributions of one number, as conversions to the shared families."""

import math

from lacewing.distributions import counts, extremes, intervals, lifetimes, overdispersed, skewed
from lacewing.distributions.base import Scalar
from lacewing.distributions.circular import VonMises
from lacewing.distributions.location_scale import Cauchy, Laplace, Logistic, Normal, StudentT
from lacewing.distributions.overdispersed import NegativeBinomialByMean
from lacewing.distributions.positive import Gamma, InverseGamma, LogNormal
from lacewing.distributions.reliability import Burr
from lacewing.ir.expr import Expr, real
from lacewing.ir.functions import exp, logistic
from lacewing.stan.library.densities import Build, family

_ZERO, _HALF, _ONE, _TWO = real(0), real(0.5), real(1), real(2)


def _scaled_inverse_chi_square(degrees: Expr, scale: Expr) -> Scalar:
    return InverseGamma(degrees / 2, degrees / 2 * scale * abs(scale))  # a negative stays invalid


_WITH_TAILS: dict[str, tuple[str, Build]] = {
    "normal": ("y mu sigma", Normal),
    "std_normal": ("y", lambda: Normal(_ZERO, _ONE)),
    "exp_mod_normal": ("y mu sigma lambda", skewed.NormalPlusExponential),
    "skew_normal": ("y xi omega alpha", skewed.SkewNormal),
    "student_t": ("y nu mu sigma", lambda nu, mu, sigma: StudentT(mu, sigma, nu)),
    "cauchy": ("y mu sigma", Cauchy),
    "double_exponential": ("y mu sigma", Laplace),
    "logistic": ("y mu sigma", Logistic),
    "gumbel": ("y mu beta", extremes.Gumbel),
    "skew_double_exponential": ("y mu sigma tau", skewed.SkewLaplace),
    "lognormal": ("y mu sigma", LogNormal),
    "chi_square": ("y nu", lambda nu: Gamma(nu / 2, _HALF)),
    "inv_chi_square": ("y nu", lambda nu: InverseGamma(nu / 2, _HALF)),
    "scaled_inv_chi_square": ("y nu s", _scaled_inverse_chi_square),
    "exponential": ("y beta", lifetimes.Exponential),
    "gamma": ("y alpha beta", Gamma),
    "inv_gamma": ("y alpha beta", InverseGamma),
    "weibull": ("y alpha sigma", lifetimes.WeibullByScale),
    "frechet": ("y alpha sigma", extremes.Frechet),
    "rayleigh": ("y sigma", lambda sigma: lifetimes.WeibullByScale(_TWO, math.sqrt(2) * sigma)),
    "loglogistic": ("y alpha beta", lambda alpha, beta: Burr(_ONE, beta, alpha)),
    "pareto": ("y y_min alpha", lambda least, alpha: lifetimes.Pareto(alpha, least)),
    "pareto_type_2": ("y mu lambda alpha", lifetimes.Lomax),
    "beta": ("theta alpha beta", intervals.Beta),
    "beta_proportion": ("theta mu kappa", lambda mu, k: intervals.Beta(mu * k, (1 - mu) * k)),
    "von_mises": ("y mu kappa", VonMises),
    "uniform": ("y alpha beta", intervals.Uniform),
    "bernoulli": ("y:ints theta", counts.Bernoulli),
    "binomial": ("n:ints N:ints theta", counts.Binomial),
    "beta_binomial": ("n:ints N:ints alpha beta", counts.BetaBinomial),
    "discrete_range": ("y:ints l:ints u:ints", counts.DiscreteUniform),
    "neg_binomial": ("n:ints alpha beta", lambda a, b: NegativeBinomialByMean(a / b, a)),
    "neg_binomial_2": ("n:ints mu phi", NegativeBinomialByMean),
    "poisson": ("n:ints lambda", counts.Poisson),
    "beta_neg_binomial": ("n:ints r alpha beta", overdispersed.BetaNegativeBinomial),
    "yule_simon": ("n:ints alpha", overdispersed.YuleSimon),
}

# Stan gives these no distribution functions, so programs may define their own under those names.
_WITHOUT_TAILS: dict[str, tuple[str, Build]] = {
    "bernoulli_logit": ("y:ints alpha", lambda alpha: counts.Bernoulli(logistic(alpha))),
    "binomial_logit": ("n:ints N:ints alpha", lambda n, alpha: counts.Binomial(n, logistic(alpha))),
    "poisson_log": ("n:ints alpha", lambda alpha: counts.Poisson(exp(alpha))),
    "neg_binomial_2_log": ("n:ints eta phi", lambda x, phi: NegativeBinomialByMean(exp(x), phi)),
    "hypergeometric": (
        "n:ints N:ints a:ints b:ints",
        lambda n, a, b: counts.Hypergeometric(a, b, n, _ONE),
    ),
}

for _table in (_WITH_TAILS, _WITHOUT_TAILS):
    for _name, (_spec, _build) in _table.items():
        family(_name, _spec, _build, tails=_table is _WITH_TAILS)
