"""The compiled form of every function in `ir.special` and `ir.classical`, under the same name."""

from lacewing.native.classical import (
    bessel_j,
    bessel_k,
    bessel_y,
    beta_log_odds_quantile,
    lambert_w,
    owens_t,
    polygamma,
)
from lacewing.native.incomplete import (
    log_beta_cdf,
    log_beta_cdf_by_first,
    log_beta_cdf_by_second,
    log_gamma_ccdf,
    log_gamma_ccdf_by_shape,
    log_gamma_cdf,
    log_gamma_cdf_by_shape,
    log_t_cdf,
    log_t_cdf_by_degrees,
)
from lacewing.native.normal_tails import (
    log_normal_cdf,
    normal_cdf,
    normal_quantile,
    normal_quantile_of_log,
)
from lacewing.native.series import (
    log_beta_binomial_sum,
    log_hypergeometric_sum,
    log_noncentral_gamma_ccdf,
    log_noncentral_gamma_cdf,
    log_noncentral_gamma_density,
    log_noncentral_t_cdf,
    log_noncentral_t_density,
    log_zeta,
)
from lacewing.native.stable import log_stable_ccdf, log_stable_density

__all__ = [
    "bessel_j",
    "bessel_k",
    "bessel_y",
    "beta_log_odds_quantile",
    "lambert_w",
    "log_beta_binomial_sum",
    "log_beta_cdf",
    "log_beta_cdf_by_first",
    "log_beta_cdf_by_second",
    "log_gamma_ccdf",
    "log_gamma_ccdf_by_shape",
    "log_gamma_cdf",
    "log_gamma_cdf_by_shape",
    "log_hypergeometric_sum",
    "log_noncentral_gamma_ccdf",
    "log_noncentral_gamma_cdf",
    "log_noncentral_gamma_density",
    "log_noncentral_t_cdf",
    "log_noncentral_t_density",
    "log_normal_cdf",
    "log_stable_ccdf",
    "log_stable_density",
    "log_t_cdf",
    "log_t_cdf_by_degrees",
    "log_zeta",
    "normal_cdf",
    "normal_quantile",
    "normal_quantile_of_log",
    "owens_t",
    "polygamma",
]
