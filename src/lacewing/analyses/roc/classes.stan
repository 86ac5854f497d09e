{# What the parametric and nonparametric programs share: two classes, and binary tests. #}
{% macro data(tests) %}
  int<lower=1> N;  // people, or groups of them with the same data
  int<lower=1> M;  // markers
  vector<lower=0>[N] people;  // 0 where later rows stand in for this one, with the same moments
  array[N] int<lower=0, upper=2> status;  // 0 not known, 1 healthy, 2 diseased
{% if tests %}
  int<lower=1> J;  // binary tests
  array[N, J] int<lower=-1, upper=1> result;  // -1 negative, 0 missing, 1 positive
{% endif %}
{% endmacro %}

{% macro parameters(beliefs) %}
{% for name, belief in beliefs.items() if belief.fixed is none %}
  real<lower=0, upper=1> {{ name }};
{% endfor %}
{% endmacro %}

{% macro definitions(beliefs, tests) %}
{% for name, belief in beliefs.items() if belief.fixed is not none %}
  real {{ name }} = {{ belief.fixed }};
{% endfor %}
{% for measure in ["sensitivity", "specificity"] if tests %}
  vector[J] {{ measure }} = [{% for j in range(tests) %}{{ measure }}_{{ j + 1 }}{{ ", " if not loop.last }}{% endfor %}]';
{% endfor %}
{% if tests %}
  array[2] vector[J] positive_rate = {1 - specificity, sensitivity};
{% endif %}
  vector[2] log_class = [log1m(prevalence), log(prevalence)]';
{% endmacro %}

{% macro independent_tests() %}
      for (j in 1:J) {
        if (result[i, j] == 1) evidence[i, d] += log(positive_rate[d, j]);
        if (result[i, j] == -1) evidence[i, d] += log1m(positive_rate[d, j]);
      }
{% endmacro %}

{% macro priors(beliefs) %}
{% for name, belief in beliefs.items() if belief.fixed is none %}
  {{ name }} ~ beta({{ "%.12e" % belief.a if belief.a > 1e6 else belief.a }}, {{ "%.12e" % belief.b if belief.b > 1e6 else belief.b }});
{% endfor %}
{% endmacro %}

{% macro likelihood(is_panel) %}
  for (i in 1:N) {
    if (people[i] == 0) continue;
    if (status[i] == 0)
      target += people[i] * log_sum_exp(log_class[1] + evidence[i, 1], log_class[2] + evidence[i, 2]);
    else
      target += people[i] * {{ "evidence[i, status[i]]" if is_panel else "(log_class[status[i]] + evidence[i, status[i]])" }};
  }
{% endmacro %}

{% macro label_rule(tests, auc="auc") %}
  // The diseased are the class that tests higher. A smooth step keeps the gradient informative.
  target += log_inv_logit(30 * (sum(2 * {{ auc }} - 1){{ " + sum(sensitivity + specificity - 1)" if tests }}));
{% endmacro %}

{% macro outputs(markers) %}
{% if markers > 1 %}
  vector[choose(M, 2)] auc_difference;
  for (a in 1:M)
    for (b in (a + 1):M)
      auc_difference[(a - 1) * M - choose(a + 1, 2) + b] = auc[a] - auc[b];
{% endif %}
  // Of disease, by the tests alone.
  vector[N] probability = inv_logit(log_class[2] - log_class[1] + evidence[:, 2] - evidence[:, 1]);
{% endmacro %}
