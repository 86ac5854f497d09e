{% macro chances(tests) %}{% for j in tests %}chance(result[:, {{ j + 1 }}], p[{{ j + 1 }}]){{ " .* " if not loop.last }}{% endfor %}{% endmacro %}
{% macro block_chances(block) %}
{{ chances(block) }}
{%- for k in design.pairs_in(block) %}
{% set pair = design.pairs[k] %}
{% set others = block | reject("in", pair) | list %}

      + c[{{ k + 1 }}] * result[:, {{ pair[0] + 1 }}] .* result[:, {{ pair[1] + 1 }}]{{ " .* " ~ chances(others) if others }}
{%- endfor %}
{% endmacro %}
{% macro number(x) %}{{ "%.15g" | format(x) }}{% endmacro %}
{% set J, P = design.tests | length, design.pairs | length %}
{% set extra = (", vector c" if P else "") ~ (", vector b, vector node, vector weight" if design.groups else "") %}
{% set effects = ", b, node, weight" if design.groups else "" %}
{% set if_diseased = "given_status(result, se" ~ (", cd" if P else "") ~ effects ~ ")" %}
{% set if_healthy = "given_status(result, 1 - sp" ~ (", ch" if P else "") ~ effects ~ ")" %}
{% macro log_prior(pi, se, sp) %}
beta_lpdf({{ pi }}[unknown] | prior_a, prior_b)
{%- for name, beliefs in [(se, design.sensitivity), (sp, design.specificity)] %}
{% for belief in beliefs %}
{% if belief.fixed is none and not belief.is_flat %}

    + beta_lpdf({{ name % loop.index }} | {{ number(belief.a) }}, {{ number(belief.b) }})
{%- endif %}
{% endfor %}
{% endfor %}
{% endmacro %}
{% macro spread_parameters() %}
  real mean_logit;  // of the pooled prevalences
  real<lower=0> sd_logit;
{% endmacro %}
{% set spread_prior = "normal_lpdf(mean_logit | 0, 3) + normal_lpdf(sd_logit | 0, 1.5)" %}
// Prevalence and the accuracy of binary tests, with each person's true status summed out.
functions {
  // A result is 1 (positive), -1 (negative) or 0 (missing); p is the chance of a positive.
  vector chance(vector result, real p) {
    return 1 - fmax(result, 0) + result * p;
  }

  // The chance of each pattern of results, among the diseased or among the healthy.
  vector given_status(matrix result, vector p{{ extra }}) {
    vector[rows(result)] total = rep_vector(1, rows(result));
{% for block in design.blocks %}
{% if block in design.groups %}
{% set b = "b[%d]" % (design.groups.index(block) + 1) %}
    {
      // These tests share a normal effect of the person, which quadrature integrates out.
      int Q = rows(node);
      vector[{{ block | length }}] probit = inv_Phi(fmin(fmax(p[{ {{- numbered(block) -}} }], {{ nearest }}), 1 - {{ nearest }}));
      matrix[{{ block | length }}, Q] positive = Phi(rep_matrix(probit * sqrt(1 + square({{ b }})), Q)
                                  + rep_matrix({{ b }} * node', {{ block | length }}));
      total .*= (
{% for j in block %}
        {{ ".* " if not loop.first }}(rep_matrix(1 - fmax(result[:, {{ j + 1 }}], 0), Q) + result[:, {{ j + 1 }}] * positive[{{ loop.index }}])
{% endfor %}
      ) * weight;
    }
{% else %}
    total .*= {{ block_chances(block) }};
{% endif %}
{% endfor %}
    return total;
  }
{% if P %}

  real largest_covariance(real first, real second) {
    return fmin(first, second) - first * second;
  }
{% endif %}
}
data {
  int G;  // populations
  int U;  // of them, those whose prevalence is unknown
  array[U] int unknown;
  vector[U] prior_a;
  vector[U] prior_b;
{% if design.pooled %}
  array[U] int is_pooled;
{% endif %}
  vector[G] fixed_prevalence;
  int K;  // distinct patterns of results
  matrix[K, {{ J }}] result;
  int R;  // rows: a population, a pattern and perhaps a verified status
  array[R] int population;
  array[R] int pattern;
  vector[R] may_be_diseased;
  vector[R] may_be_healthy;
  vector[R] count;
{% if shown %}
  int S;  // rows whose chance of disease is reported
  array[S] int shown_population;
  array[S] int shown_pattern;
{% endif %}
{% if design.groups %}
  int Q;
  vector[Q] node;
  vector[Q] weight;
{% endif %}
{% if overlapping %}
  int C;
  matrix[C, {{ J }}] cell;  // every pattern of the tests whose covariances overlap
{% endif %}
{% if chart %}
  int D;
  vector[D] centre;
  vector[U] share_spread;
  matrix[D - U, D] spread;
  vector[G] population_weight;
{% if chart.strata is not none %}
  matrix[2, G] strata;
{% endif %}
{% endif %}
}
{% if chart %}
{% include "prevalence/identified.stan" %}
{% else %}
{% include "prevalence/natural.stan" %}
{% endif %}
  vector[K] diseased = {{ if_diseased }};
  vector[K] healthy = {{ if_healthy }};
{% if overlapping %}
  vector<lower=0>[C] cell_diseased = {{ if_diseased | replace("result", "cell") }};
  vector<lower=0>[C] cell_healthy = {{ if_healthy | replace("result", "cell") }};
{% endif %}
  vector[R] with_disease = pi[population] .* diseased[pattern];
  vector[R] with_health = (1 - pi[population]) .* healthy[pattern];
  real log_likelihood = count' * log(may_be_diseased .* with_disease + may_be_healthy .* with_health);
  real as_labelled = log_likelihood + {{ log_prior("pi", "se[%d]", "sp[%d]") }};
{% if mirror %}
  // Swapping diseased and healthy gives the same test results. The sampler visits one of each
  // such pair of points, and the choice between the two is summed out.
{% if verified %}
  real as_swapped = count' * log(may_be_healthy .* with_disease + may_be_diseased .* with_health)
{% else %}
  real as_swapped = log_likelihood
{% endif %}
    + {{ log_prior("(1 - pi)", "1 - sp[%d]", "1 - se[%d]") }};
{% endif %}
}
model {
{% if chart %}
  target += log_jacobian;
  target += least_margin >= 0 ? 0 : negative_infinity();
{% endif %}
{% if design.groups %}
  b ~ normal(0, 1);
{% endif %}
{% if design.pooled %}
  target += {{ spread_prior }};
  for (u in 1:U) {
    real p = pi[unknown[u]];
{% if chart %}
    if (is_pooled[u]) target += normal_lpdf(logit(p) | mean_logit, sd_logit) - log(p * (1 - p));
{% else %}
    if (is_pooled[u]) logit_prevalence[u] ~ normal(mean_logit, sd_logit);
    else target += log(p * (1 - p));  // the Jacobian
{% endif %}
  }
{% endif %}
{% if not mirror %}
  target += as_labelled;
{% elif design.label_rule %}
  target += sum(se + sp - 1) > 0 ? as_labelled : as_swapped;  // the label rule
{% else %}
  target += log_sum_exp(as_labelled, as_swapped);
{% endif %}
}
generated quantities {
{% if not mirror %}
{% elif design.label_rule %}
  int swap = sum(se + sp - 1) <= 0;
{% else %}
  int swap = bernoulli_rng(inv_logit(as_swapped - as_labelled));
{% endif %}
{% macro labelled(own, swapped) %}{{ "swap ? %s : %s" % (swapped, own) if mirror else own }}{% endmacro %}
{% set several = design.patterns.populations %}
{% if several %}
  vector[G] prevalence = {{ labelled("pi", "1 - pi") }};
{% else %}
  real prevalence = {{ labelled("pi[1]", "1 - pi[1]") }};
{% endif %}
  vector[{{ J }}] sensitivity = {{ labelled("se", "1 - sp") }};
  vector[{{ J }}] specificity = {{ labelled("sp", "1 - se") }};
{% if P %}
  vector[{{ P }}] covariance_diseased = {{ labelled("cd", "ch") }};
  vector[{{ P }}] covariance_healthy = {{ labelled("ch", "cd") }};
{% endif %}
{% if design.groups %}
  vector[{{ design.groups | length }}] loading = b;
{% endif %}
{% set kind, across = ("matrix[G, %d]" % J, "'") if several else ("vector[%d]" % J, "") %}
  {{ kind }} ppv = (prevalence * sensitivity{{ across }})
    ./ (prevalence * sensitivity{{ across }} + (1 - prevalence) * (1 - specificity){{ across }});
  {{ kind }} npv = ((1 - prevalence) * specificity{{ across }})
    ./ ((1 - prevalence) * specificity{{ across }} + prevalence * (1 - sensitivity){{ across }});
{% for name, top, bottom, tests in ratios if tests %}
  vector[{{ tests | length }}] {{ name }} = ({{ top }} ./ {{ bottom }})[{ {{- numbered(tests) -}} }];
{% endfor %}
{% if contrasts %}
{% for name in ["sensitivity", "specificity"] %}
  vector[{{ contrasts | length }}] {{ name }}_difference = {{ name }}[{ {{- numbered(contrasts | map("first")) -}} }] - {{ name }}[{ {{- numbered(contrasts | map("last")) -}} }];
{% endfor %}
{% endif %}
{% if shown %}
  vector[S] p_disease = pi[shown_population] .* diseased[shown_pattern];
  p_disease ./= p_disease + (1 - pi[shown_population]) .* healthy[shown_pattern];
{% if mirror %}
  p_disease = swap ? 1 - p_disease : p_disease;
{% endif %}
{% endif %}
  // For `lacewing check`, `compare` and `sensitivity`. A row stands for `count` people.
  vector[R] log_lik = log(may_be_diseased .* with_disease + may_be_healthy .* with_health);
{% if mirror and verified %}
  log_lik = swap ? log(may_be_healthy .* with_disease + may_be_diseased .* with_health) : log_lik;
{% endif %}
  vector[R] log_lik_count = count;
  real lprior = {{ "(swap ? as_swapped : as_labelled)" if mirror else "as_labelled" }} - count' * log_lik{{ " + normal_lpdf(b | 0, 1)" if design.groups }}{{ " + " ~ spread_prior if design.pooled }};
}
