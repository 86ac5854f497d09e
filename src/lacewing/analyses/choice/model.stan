{# Without priors, the log density is the log likelihood. #}
// Logit choice. There is a row for each traveller and available alternative.
data {
  int<lower=1> N;  // travellers
  int<lower=1> R;  // rows
  int<lower=1> K;  // coefficients
  array[N] int<lower=1, upper=R> first;
  array[N] int<lower=2> offered;
  array[N] int<lower=1> chosen;  // counted from the traveller's first row
  matrix[R, K] x;  // 0 where it is blank
  // A change of axes, under which the posterior is nearly round. It does not alter the model.
  vector[K] centre;
  matrix[K, K] axes;
{% if incomplete %}
  // Each attribute of an alternative that has blanks is a group, with a regression for its log.
  int<lower=1> G;
  array[G] int<lower=1, upper=K> attribute;
  array[G + 1] int<lower=0> seen_before;  // values seen, in the groups before each
  array[G + 1] int<lower=0> blanks_before;
  vector[seen_before[G + 1]] seen_log;
  array[blanks_before[G + 1]] int<lower=1, upper=R> blank_row;
{% if has_predictors %}
  int<lower=1> P;  // predictors, centred within a group and scaled
  matrix[size(seen_log), P] seen_z;
  matrix[size(blank_row), P] blank_z;
{% endif %}
{% endif %}
}
parameters {
  vector[K] rotated;
{% if incomplete %}
  vector[G] imputation_level;
{% if has_predictors %}
  matrix[G, P] imputation_slope;
{% endif %}
  vector{{ shared.imputation_sd.stan_bounds }}[G] imputation_sd;
  vector[size(blank_row)] blank_residual;
{% endif %}
}
transformed parameters {
  vector[K] coefficient = centre + axes * rotated;  // linear, so there is no Jacobian
}
model {
  vector[R] utility = x * coefficient;
{% for prior in priors %}
  coefficient[{{ loop.index }}] ~ {{ prior.stan }};
{% endfor %}
{% if incomplete %}
  imputation_level ~ {{ shared.imputation_level.stan }};
{% if has_predictors %}
  to_vector(imputation_slope) ~ {{ shared.imputation_slope.stan }};
{% endif %}
  imputation_sd ~ {{ shared.imputation_sd.stan }};
  blank_residual ~ std_normal();
  for (g in 1:G) {
    int a = seen_before[g] + 1, b = seen_before[g + 1];
    int c = blanks_before[g] + 1, d = blanks_before[g + 1];
    seen_log[a:b] ~ normal(imputation_level[g]{{ " + seen_z[a:b] * imputation_slope[g]'" if has_predictors }}, imputation_sd[g]);
    utility[blank_row[c:d]] += coefficient[attribute[g]] * exp(
        imputation_level[g]{{ " + blank_z[c:d] * imputation_slope[g]'" if has_predictors }} + imputation_sd[g] * blank_residual[c:d]);
  }
{% endif %}
  for (n in 1:N)
    chosen[n] ~ categorical_logit(segment(utility, first[n], offered[n]));
}
{% if times %}
generated quantities {
  vector[{{ times | length }}] value_of_time = coefficient[{ {{- times | join(", ") -}} }] / coefficient[{{ cost }}];
}
{% endif %}
