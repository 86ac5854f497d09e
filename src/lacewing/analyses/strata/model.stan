// Binary tests whose accuracy varies between strata, with each person's true status summed out.
data {
  int<lower=1> K;  // strata
  int<lower=1> J;  // tests
  int<lower=1> R;  // rows: a stratum, a pattern of results and perhaps a verified status
  array[R] int<lower=1, upper=K> stratum;
  array[R, J + 1] int<lower=-1, upper=1> result;  // -1 negative, 0 missing; the status is last
  vector<lower=0>[R] count;
  vector<lower=0>[K] prior_a;  // of a prevalence that has its own beta prior; otherwise 0
  vector<lower=0>[K] prior_b;
  vector[K] baseline;  // the logit of the expected prevalence, if there is one
{% if has_expected %}
  vector<lower=0>[K] people;
  vector<lower=0>[K] expected;
{% endif %}
}
parameters {
{% for name in ["mean_logit_prevalence", "sd_logit_prevalence"] %}
  real{{ priors[name].stan_bounds }} {{ name }};
{% endfor %}
  vector[K] logit_prevalence;
{% for measure, tests in varying.items() if tests %}
  vector{{ priors["mean_logit_" ~ measure].stan_bounds }}[{{ tests | length }}] mean_logit_{{ measure }};
  vector{{ priors["sd_logit_" ~ measure].stan_bounds }}[{{ tests | length }}] sd_logit_{{ measure }};
  matrix[K, {{ tests | length }}] logit_{{ measure }};
{% endfor %}
}
transformed parameters {
  vector[K] prevalence = inv_logit(logit_prevalence);
{% for measure, tests in varying.items() %}
  matrix[K, J] stratum_{{ measure }};
{% for belief in beliefs[measure] %}
  stratum_{{ measure }}[:, {{ loop.index }}] = {{ "inv_logit(logit_%s[:, %d])" % (measure, tests.index(loop.index0) + 1) if loop.index0 in tests else "rep_vector(%r, K)" % belief.fixed }};
{% endfor %}
{% endfor %}
  vector[R] diseased;
  vector[R] healthy;
  for (r in 1:R) {
    int k = stratum[r];
    diseased[r] = (result[r, J + 1] != -1) * prevalence[k];
    healthy[r] = (result[r, J + 1] != 1) * (1 - prevalence[k]);
    for (j in 1:J) {
      diseased[r] *= (result[r, j] != 1) + result[r, j] * stratum_sensitivity[k, j];
      healthy[r] *= (result[r, j] != -1) - result[r, j] * stratum_specificity[k, j];
    }
  }
}
model {
{% for name in ["mean_logit_prevalence", "sd_logit_prevalence"] %}
  {{ name }} ~ {{ priors[name].stan }};
{% endfor %}
  for (k in 1:K) {
    if (prior_a[k] == 0)
      logit_prevalence[k] ~ normal(baseline[k] + mean_logit_prevalence, sd_logit_prevalence);
    else
      target += prior_a[k] * log_inv_logit(logit_prevalence[k])
        + prior_b[k] * log1m_inv_logit(logit_prevalence[k]);
  }
{% for measure, tests in varying.items() %}
{% for j in tests %}
{% set belief, mean = beliefs[measure][j], "mean_logit_%s[%d]" % (measure, loop.index) %}
{% if belief.is_flat %}
  {{ mean }} ~ {{ priors["mean_logit_" ~ measure].stan }};
{% else %}
  target += {{ belief.a | float }} * log_inv_logit({{ mean }}) + {{ belief.b | float }} * log1m_inv_logit({{ mean }});  // a beta prior
{% endif %}
{% endfor %}
{% if tests %}
  sd_logit_{{ measure }} ~ {{ priors["sd_logit_" ~ measure].stan }};
  for (j in 1:{{ tests | length }})
    logit_{{ measure }}[:, j] ~ normal(mean_logit_{{ measure }}[j], sd_logit_{{ measure }}[j]);
{% endif %}
{% endfor %}
  // In every stratum the diseased are the class that tests positive more often. A smooth step
  // keeps the gradient informative.
  for (k in 1:K)
    target += log_inv_logit(30 * sum(stratum_sensitivity[k] + stratum_specificity[k] - 1));
  target += count .* log(diseased + healthy);
}
generated quantities {
{% for measure, tests in varying.items() %}
  vector[J] {{ measure }};  // pooled
  vector[J] new_{{ measure }};
{% for belief in beliefs[measure] %}
{% if loop.index0 in tests %}
{% set own = "logit_%s[%d]" % (measure, tests.index(loop.index0) + 1) %}
  {{ measure }}[{{ loop.index }}] = inv_logit(mean_{{ own }});
  new_{{ measure }}[{{ loop.index }}] = inv_logit(normal_rng(mean_{{ own }}, sd_{{ own }}));
{% else %}
  {{ measure }}[{{ loop.index }}] = {{ belief.fixed }};
  new_{{ measure }}[{{ loop.index }}] = {{ belief.fixed }};
{% endif %}
{% endfor %}
{% endfor %}
  vector[K] true_cases = rep_vector(0, K);  // among these very people
  for (r in 1:R)
    true_cases[stratum[r]] += binomial_rng(to_int(count[r]), diseased[r] / (diseased[r] + healthy[r]));
  real total_true_cases = sum(true_cases);
{% if has_expected %}
  vector[K] sir = true_cases ./ expected;
  real total_sir = total_true_cases / sum(expected);
  // With the play of chance in the number of cases, as a conventional SIR's interval has.
  vector[K] underlying_sir = prevalence .* people ./ expected;
{% endif %}
}
