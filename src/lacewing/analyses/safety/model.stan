// An empirical Bayes before-after study that also carries the uncertainty of the reference curve.
// Treated sites were chosen for their crashes, so their counts do not inform the curve.
data {
  int<lower=1> R;  // reference sites
  int<lower=1> S;  // treated sites
  int<lower=1> K;
  vector[K] centre;  // the predictors below are standardised by these
  vector[K] scale;
  matrix[R, K] x;
  vector[R] log_years;
  array[R] int<lower=0> crashes;
  matrix[S, K] x_before;
  matrix[S, K] x_after;
  vector[S] log_years_before;
  vector[S] log_years_after;
  vector[S] crashes_before;
  real crashes_after;
}
parameters {
  real{{ priors.level.stan_bounds }} level;  // log crashes a year at an average site
  vector{{ priors.slope.stan_bounds }}[K] slope;
  real{{ priors.spread.stan_bounds }} spread;  // how much like sites differ, as a share of their mean
}
transformed parameters {
  real phi = 1 / square(spread);
}
model {
{% for name, prior in priors.items() %}
  {{ name }} ~ {{ prior.stan }};
{% endfor %}
  crashes ~ neg_binomial_2_log(log_years + level + x * slope, phi);
}
generated quantities {
  vector[K] b = slope ./ scale;
  real intercept = level - dot_product(b, centre);
  real expected_after = 0;  // had nothing been done
  {
    vector[S] before = exp(log_years_before + level + x_before * slope);
    vector[S] after = exp(log_years_after + level + x_after * slope);
    for (s in 1:S) {
      expected_after += after[s] * gamma_rng(phi + crashes_before[s], phi + before[s]);
    }
  }
  real amf = gamma_rng(crashes_after + 0.5, 1) / expected_after;  // Jeffreys's prior
  real crashes_saved = (1 - amf) * expected_after;
}
