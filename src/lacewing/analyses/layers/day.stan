{% set curve, priors = design.curve, design.priors %}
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
{% if curve.is_spline %}
  int<lower=1> B;  // and those that are
  vector<lower=0>[B] bend_sd;
{% endif %}
{% set Q = "F + B" if curve.is_spline else "F" %}
{% if not curve.is_saturated or curve.flat_below is not none %}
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
}
parameters {
{% for name, prior in priors.items() %}
{% if name in design.shapes %}
  vector{{ prior.stan_bounds }}[{{ design.shapes[name] }}] {{ name }};
{% else %}
  real{{ prior.stan_bounds }} {{ name }}{{ "_top" if name in ("tau", "sigma") }};
{% endif %}
{% endfor %}
{% if curve.is_spline %}
  vector[B] common_bend;
  matrix[B, T - 1] own_bend;
{% endif %}
{% if design.smooth_sds %}
  vector[K - 1] tau_step;
  vector[K - 1] sigma_step;
{% endif %}
{% if design.depth_error %}
  simplex[K - 1] gap;  // keeps the true depths in order, between fixed ends
{% endif %}
}
transformed parameters {
  matrix[F, T] free = rep_matrix({{ "level" if curve.is_saturated else "append_row(level, shape)" }}, T) + to_matrix(difference, F, T - 1) * helmert;
{% if curve.is_spline %}
  matrix[F + B, T] coefficient = append_row(free, rep_matrix(common_bend, T) + own_bend * helmert);
{% endif %}
{% set coefficient = "coefficient" if curve.is_spline else "free" %}
  matrix[K, T] curve = {{ "basis * " if not curve.is_saturated or curve.flat_below is not none }}{{ coefficient }};
{% if design.depth_error %}
  vector[K] depth = nominal[1] + (nominal[K] - nominal[1]) * append_row(0, cumulative_sum(gap));
  matrix[K, T] measured = terms(depth, nominal[1], bottom{{ ", corners" if curve.is_spline }}) * weights * {{ coefficient }};
{% endif %}
{% if design.smooth_sds %}
  vector[K] tau = tau_top * exp(append_row(0, cumulative_sum(tau_step)));
  vector[K] sigma = sigma_top * exp(append_row(0, cumulative_sum(sigma_step)));
{% endif %}
}
model {
{% for name, prior in priors.items() %}
  {{ name }}{{ "_top" if design.smooth_sds and name in ("tau", "sigma") }} ~ {{ prior.stan }};
{% endfor %}
{% if curve.is_spline %}
  common_bend ~ normal(0, wiggle * bend_sd);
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
