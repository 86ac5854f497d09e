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
{% if has_predictors %}
  int<lower=1> P;  // predictors, centred within a group and scaled
{% endif %}
  int<lower=1> S;  // values seen
  array[S] int<lower=1, upper=G> seen_group;
{% if has_predictors %}
  matrix[S, P] seen_z;
{% endif %}
  vector[S] seen_log;
  int<lower=1> M;  // blanks, in the order of their attributes
  array[M] int<lower=1, upper=G> blank_group;
{% if has_predictors %}
  matrix[M, P] blank_z;
{% endif %}
  array[M] int<lower=1, upper=R> blank_row;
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
  vector[M] blank_residual;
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
  seen_log ~ normal(imputation_level[seen_group]{{ " + rows_dot_product(imputation_slope[seen_group], seen_z)" if has_predictors }},
                    imputation_sd[seen_group]);
  blank_residual ~ std_normal();
  vector[M] imputed = exp(imputation_level[blank_group]{{ " + rows_dot_product(imputation_slope[blank_group], blank_z)" if has_predictors }}
                          + imputation_sd[blank_group] .* blank_residual);
{% for column, start, end in incomplete %}
  utility[blank_row[{{ start }}:{{ end }}]] += coefficient[{{ column }}] * imputed[{{ start }}:{{ end }}];
{% endfor %}
{% endif %}
  for (n in 1:N)
    chosen[n] ~ categorical_logit(segment(utility, first[n], offered[n]));
}
{% if times %}
generated quantities {
  vector[{{ times | length }}] value_of_time = coefficient[{ {{- times | join(", ") -}} }] / coefficient[{{ cost }}];
}
{% endif %}
