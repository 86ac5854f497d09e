{% import "roc/classes.stan" as classes %}
{% macro marker_outputs() %}
  vector[M] auc;  // ties within a bin count half
{% for m in range(1, markers + 1) %}
  auc[{{ m }}] = dot_product(share_{{ m }}[2], cumulative_sum(share_{{ m }}[1]) - share_{{ m }}[1] / 2);
{% endfor %}
  matrix[N, 2] evidence = rep_matrix(0, N, 2);  // the log likelihood in each class
  for (i in 1:N) {
    for (d in 1:2) {
{% for m in range(1, markers + 1) %}
      if (bin[i, {{ m }}] > 0) evidence[i, d] += log(share_{{ m }}[d, bin[i, {{ m }}]]);
{% endfor %}
{% if tests %}
{{ classes.independent_tests() -}}
{% endif %}
    }
  }
{% endmacro %}
// Markers cut into ordered bins, with Dirichlet shares in the healthy (class 1) and diseased (2).
data {
{{ classes.data(tests) -}}
{{ "" }}  array[M] int<lower=2> bins;
  array[N, M] int<lower=0> bin;  // 0 if missing
  vector<lower=0>[M] concentration;  // in each bin
}
parameters {
{{ classes.parameters(beliefs) -}}
{% for m in range(1, markers + 1) if not is_known %}
  array[2] simplex[bins[{{ m }}]] share_{{ m }};
{% endfor %}
}
transformed parameters {
{{ classes.definitions(beliefs, tests) -}}
{% if not is_known %}
{{ marker_outputs() -}}
{% endif %}
}
model {
{{ classes.priors(beliefs) -}}
{% if is_known %}
  for (i in 1:N) {
{% if not is_panel %}
    target += people[i] * log_class[status[i]];
{% endif %}
{% if tests %}
    for (j in 1:J)
      if (result[i, j] != 0)
        target += people[i] * bernoulli_lpmf(result[i, j] == 1 | positive_rate[status[i], j]);
{% endif %}
  }
{% else %}
  for (d in 1:2) {
{% for m in range(1, markers + 1) %}
    share_{{ m }}[d] ~ dirichlet(rep_vector(concentration[{{ m }}], bins[{{ m }}]));
{% endfor %}
  }
{% if not is_anchored %}
{{ classes.label_rule(tests) -}}
{% endif %}
{{ classes.likelihood(is_panel) -}}
{% endif %}
}
generated quantities {
{% if is_known %}
  // The shares are conjugate. Markers draw on the same people's weights, so comparisons are paired.
  array[N] real weight = gamma_rng(people, 1);
{% for m in range(1, markers + 1) %}
  array[2] vector[bins[{{ m }}]] share_{{ m }};
  for (d in 1:2) share_{{ m }}[d] = to_vector(gamma_rng(rep_vector(concentration[{{ m }}], bins[{{ m }}]), 1));
  for (i in 1:N)
    if (bin[i, {{ m }}] > 0) share_{{ m }}[status[i], bin[i, {{ m }}]] += weight[i];
  for (d in 1:2) share_{{ m }}[d] /= sum(share_{{ m }}[d]);
{% endfor %}
{{ marker_outputs() -}}
{% endif %}
{{ classes.outputs(markers) -}}
}
