{% import "roc/classes.stan" as classes %}
{% macro marker_outputs() %}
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
functions {
  vector probit(vector share) {
    return inv_Phi(fmin(fmax(share, 1e-9), 1 - 1e-9));
  }

  // The shares of each class that test negative, at each `step` of the way across each bin. The
  // classes' distance on the probit scale is interpolated, unless the bin holds only one value.
  matrix negatives(array[] vector share, vector is_tied, vector step) {
    int B = rows(share[1]);
    int S = rows(step);
    vector[B + 1] healthy = append_row(0, cumulative_sum(share[1]));
    vector[B + 1] diseased = append_row(0, cumulative_sum(share[2]));
    vector[B - 1] inner = probit(diseased[2:B]) - probit(healthy[2:B]);
    vector[B + 1] distance = append_row(append_row(inner[1], inner), inner[B - 1]);
    matrix[B * S + 1, 2] found = rep_matrix(0, B * S + 1, 2);
    for (b in 1:B) {
      vector[S] x = healthy[b] + step * share[1, b];
      vector[S] y = Phi(probit(x) + distance[b] + step * (distance[b + 1] - distance[b]));
      if (is_tied[b]) y = diseased[b] + step * share[2, b];
      found[((b - 1) * S + 2):(b * S + 1)] = append_col(x, fmin(fmax(y, diseased[b]), diseased[b + 1]));
    }
    return found;
  }

  real area(matrix negative) {
    int P = rows(negative);
    return 1 - (negative[2:P, 1] - negative[1:(P - 1), 1])' * (negative[2:P, 2] + negative[1:(P - 1), 2]) / 2;
  }
}
data {
{{ classes.data(tests) -}}
{{ "" }}  array[M] int<lower=2> bins;
  array[N, M] int<lower=0> bin;  // 0 if missing
  vector<lower=0>[M] concentration;  // in each bin
{% for m in range(1, markers + 1) %}
  vector[bins[{{ m }}]] is_tied_{{ m }};
{% endfor %}
  int S;
  vector[S] step;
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
  vector[M] binned_auc;
{% for m in range(1, markers + 1) %}
  binned_auc[{{ m }}] = dot_product(share_{{ m }}[2], cumulative_sum(share_{{ m }}[1]) - share_{{ m }}[1] / 2);
{% endfor %}
{{ classes.label_rule(tests, "binned_auc") -}}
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
  vector[M] auc;
{% for m in range(1, markers + 1) %}
  matrix[bins[{{ m }}] * S + 1, 2] negative_{{ m }} = negatives(share_{{ m }}, is_tied_{{ m }}, step);
  auc[{{ m }}] = area(negative_{{ m }});
{% endfor %}
{{ classes.outputs(markers) -}}
}
