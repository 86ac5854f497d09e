{% set curve, priors = design.curve, design.priors %}
{% set has_basis = not curve.is_saturated or curve.flat_below is not none %}
// One day of a layered trial: reading = treatment's curve + the layer's own CAR field + noise.
// Each layer is rotated by the eigenvectors of the field's covariance at the sites that were read.
// That makes the readings independent, and integrates the field out exactly.
{% if design.depth_error %}
functions {
  matrix terms(vector z, real top, real bottom{{ ", vector corners" if curve.is_spline }}) {
    vector[rows(z)] x = 2 * (fmin(z, bottom) - top) / (bottom - top) - 1;
    matrix[rows(z), {{ curve.free }}{{ " + rows(corners)" if curve.is_spline }}] columns;
    columns[:, 1] = ones_vector(rows(z));
    for (j in 2:{{ curve.free }}) {
      columns[:, j] = columns[:, j - 1] .* x;
    }
{% if curve.is_spline %}
    for (j in 1:rows(corners)) {
      columns[:, 2 + j] = abs(x - corners[j]){{ " .* square(x - corners[j])" if curve.kind == "cubic-spline" }};
    }
{% endif %}
    return columns;
  }
}
{% endif %}
data {
  int<lower=1> K;  // depths
  int<lower=2> T;  // treatments
  int<lower=1> R;  // readings, layer by layer
  array[K + 1] int<lower=0, upper=R> before;  // how many come before each layer
  vector[R] y;  // rotated
  matrix[R, T] x;  // indicators of treatments, rotated
  vector<lower=0>[R] eigenvalue;
  matrix[T - 1, T] helmert;  // gives every pair of treatments the same prior for its difference
  int<lower=1> F;  // coefficients of a curve that are not penalised
  vector[F] rough_mean;  // of their priors; these two change only the sampler's coordinates
  vector<lower=0>[F] rough_sd;
{% if curve.is_spline %}
  int<lower=1> B;  // and those that are
  vector<lower=0>[B] bend_sd;
{% endif %}
{% set Q = "F + B" if curve.is_spline else "F" %}
{% if has_basis %}
  matrix[K, {{ Q }}] basis;  // at the nominal depths
{% endif %}
{% if design.depth_error or design.smooth_sds %}
  vector[K] nominal;  // depths
{% endif %}
{% if design.depth_error %}
  real<lower=0> depth_error;
  real bottom;  // below which curves are flat
{% if curve.is_spline %}
  int<lower=1> C;
  vector[C] corners;
{% endif %}
  matrix[{{ "F + C" if curve.is_spline else "F" }}, {{ Q }}] weights;  // from the terms to the basis
{% endif %}
  // Plain summaries of each layer, which also change only the coordinates.
  vector<lower=0>[K] count;
  vector[K] layer_mean;
  matrix[K, T] layer_mix;  // each treatment's share of the readings
  vector<lower=0>[K] field_share;  // the variance of the field's sum there, over the count
}
parameters {
  vector[{{ Q }}] common_raw;
  vector{{ priors.difference.stan_bounds }}[F * (T - 1)] difference;
{% if curve.is_spline %}
  real{{ priors.wiggle.stan_bounds }} wiggle;
  real{{ priors.difference_wiggle.stan_bounds }} difference_wiggle;
  matrix[B, T - 1] own_bend;
{% endif %}
{% if design.smooth_sds %}
  real{{ priors.tau.stan_bounds }} tau_top;
  real{{ priors.sigma.stan_bounds }} sigma_top;
  real{{ priors.drift.stan_bounds }} drift;
  vector[K - 1] tau_step;
  vector[K - 1] sigma_step;
{% elif design.is_polar %}
  // Polar coordinates, since the data know the size of (tau, sigma) better than its direction.
  vector<lower=0>[K] radius;
  vector<lower=0, upper=pi() / 2>[K] angle;
{% else %}
  vector{{ priors.tau.stan_bounds }}[K] tau;
  vector{{ priors.sigma.stan_bounds }}[K] sigma;
{% endif %}
{% if design.depth_error %}
  simplex[K - 1] gap;  // keeps the true depths in order, between fixed ends
{% endif %}
}
transformed parameters {
{% if design.smooth_sds %}
  vector[K] tau = tau_top * exp(append_row(0, cumulative_sum(tau_step)));
  vector[K] sigma = sigma_top * exp(append_row(0, cumulative_sum(sigma_step)));
{% elif design.is_polar %}
  vector[K] tau = radius .* sin(angle);
  vector[K] sigma = radius .* cos(angle);
  jacobian += sum(log(radius));
{% endif %}
{% if design.depth_error %}
  vector[K] depth = nominal[1] + (nominal[K] - nominal[1]) * append_row(0, cumulative_sum(gap));
  matrix[K, {{ Q }}] moved = terms(depth, nominal[1], bottom{{ ", corners" if curve.is_spline }}) * weights;
{% endif %}
{% set basis = "moved" if design.depth_error else "basis" %}
  matrix[{{ Q }}, T] own = {{ "append_row(to_matrix(difference, F, T - 1), own_bend)" if curve.is_spline else "to_matrix(difference, F, T - 1)" }} * helmert;

  // The field sums to zero, so a layer's mean pins the common curve ever more tightly as sigma
  // falls. Sampling that curve about the value that those means imply removes the funnel.
  vector[K] precision = count ./ (square(sigma) + field_share .* square(tau));
  vector[K] implied = layer_mean - rows_dot_product({{ basis ~ " * " if has_basis }}own, layer_mix);
{% if has_basis %}
  vector[{{ Q }}] prior_precision = inv_square({{ "append_row(rough_sd, wiggle * bend_sd)" if curve.is_spline else "rough_sd" }});
  matrix[{{ Q }}, {{ Q }}] root = cholesky_decompose(add_diag(crossprod(diag_pre_multiply(sqrt(precision), {{ basis }})), prior_precision));
  vector[{{ Q }}] pull = {{ basis }}' * (precision .* implied) + prior_precision .* {{ "append_row(rough_mean, zeros_vector(B))" if curve.is_spline else "rough_mean" }};
  vector[{{ Q }}] common = mdivide_right_tri_low((mdivide_left_tri_low(root, pull) + common_raw)', root)';
{% else %}
  vector[K] root = sqrt(precision + inv_square(rough_sd));
  vector[K] common = ((precision .* implied + rough_mean ./ square(rough_sd)) ./ root + common_raw) ./ root;
{% endif %}
  jacobian += -sum(log({{ "diagonal(root)" if has_basis else "root" }}));
{% if curve.is_saturated %}
  vector{{ priors.level.stan_bounds }}[F] level = common;
{% else %}
  real{{ priors.level.stan_bounds }} level = common[1];
  vector{{ priors.shape.stan_bounds }}[F - 1] shape = common[2:F];
{% endif %}
  matrix[K, T] curve = {{ "basis * " if has_basis }}(rep_matrix(common, T) + own);
{% if design.depth_error %}
  matrix[K, T] measured = moved * (rep_matrix(common, T) + own);
{% endif %}
}
model {
{% for name, prior in priors.items() %}
  {{ name }}{{ "_top" if design.smooth_sds and name in ("tau", "sigma") }} ~ {{ prior.stan }};
{% endfor %}
{% if curve.is_spline %}
  common[F + 1:] ~ normal(0, wiggle * bend_sd);
  for (t in 1:T - 1) {
    own_bend[:, t] ~ normal(0, difference_wiggle * bend_sd);
  }
{% endif %}
{% if design.smooth_sds %}
  vector[K - 1] spacing = sqrt((nominal[2:] - nominal[:K - 1]) / (nominal[K] - nominal[1]));
  tau_step ~ normal(0, drift * spacing);
  sigma_step ~ normal(0, drift * spacing);
{% endif %}
{% if design.depth_error %}
  depth[2:K - 1] ~ normal(nominal[2:K - 1], depth_error);  // linear in gap, so no Jacobian
{% endif %}
  for (k in 1:K) {
    int first = before[k] + 1;
    int last = before[k + 1];
    if (first <= last) {
      y[first:last] ~ normal(x[first:last] * {{ "measured" if design.depth_error else "curve" }}[k]',
                             sqrt(square(tau[k]) * eigenvalue[first:last] + square(sigma[k])));
    }
  }
}
