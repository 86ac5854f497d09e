{# What both programs say of counts and of time. Cells run by area, then period, then outcome. #}
{% import "areas/effects.stan" as areas %}

{% macro size(design) -%}
N{{ " * T" if design.interaction }}{{ " * K" if design.is_shared }}
{%- endmacro %}

{% macro data(design) %}
{% set counts, cells = design.counts, size(design) %}
{% if design.is_shared %}
  int<lower=2> K;  // outcomes
{% endif %}
{% if design.interaction %}
  int<lower=2> T;  // periods; areas run fastest in what follows
  vector[{{ cells }}] share;  // of its area's expected count
{% endif %}
{% if "slope" in design.priors %}
  vector[T] time;  // centred, and divided by half its span
{% endif %}
{% if design.has_walk %}
  int<lower=1> W;
  matrix[T, W] walk_mode;  // orthonormal eigenvectors of a random walk of order {{ design.walk }}
  vector<lower=0>[W] walk_sd;  // along each, for a typical variance of 1
{% endif %}
{% if counts.trials is none %}
  vector<lower=0>[{{ cells }}] expected;
{% else %}
  array[{{ cells }}] int<lower=0> trials;
  vector<lower=0, upper=1>[{{ cells }}] usual;  // the chance of a case at the reference rates
{% endif %}
{% if counts.is_seen.all() %}
  array[{{ cells }}] int<lower=0> observed;
{% else %}
  int<lower=1> S;
  array[S] int<lower=1, upper={{ cells }}> seen;  // where a count is known
  array[S] int<lower=0> observed;
{% endif %}
{% if counts.is_censored.any() %}
  int<lower=1> H;
  array[H] int<lower=1, upper={{ cells }}> hidden;  // where it is known only to be small
  int<lower=1> min_count;
{% endif %}
{% if counts.covariates %}
  int<lower=1> P;
  matrix[N{{ " * T" if counts.covariates.change }}, P] x;  // centred covariates
  vector<lower=0>[P] x_sd;
{% endif %}
{% endmacro %}

{% macro likelihood(counts, eta) %}
{% set at = "" if counts.is_seen.all() else "[seen]" %}
{% if counts.trials is none %}
  observed ~ poisson_log(log(expected{{ at }}) + {{ eta }}{{ at }});
{% if counts.is_censored.any() %}
  target += poisson_lcdf(min_count - 1 | expected[hidden] .* exp({{ eta }}[hidden]));
{% endif %}
{% else %}
  observed ~ binomial_logit(trials{{ at }}, logit(usual{{ at }}) + {{ eta }}{{ at }});
{% if counts.is_censored.any() %}
  for (i in hidden) {
    if (trials[i] >= min_count) {
      target += binomial_lcdf(min_count - 1 | trials[i], inv_logit(logit(usual[i]) + {{ eta }}[i]));
    }
  }
{% endif %}
{% endif %}
{% endmacro %}

{% macro risk(counts, eta) -%}
{% if counts.trials is none %}exp({{ eta }}){% else %}inv_logit(logit(usual) + {{ eta }}) ./ usual{% endif %}
{%- endmacro %}

{# The walk that all areas share is g, and the interaction is d. #}
{% macro time_parameters(design) %}
{% if design.has_walk %}
  vector[W] g_mode;
{% endif %}
{% if design.has_cell_effects %}
  vector[N * T] eta;  // with d in it, which mixes well however large the counts
{% elif design.interaction == "I" %}
  matrix[N, T] d;
{% elif design.interaction == "II" %}
  matrix[N, W] d_mode;
{% elif design.interaction == "III" %}
  array[T] vector[N] d_raw;
{% elif design.interaction == "IV" %}
  array[W] vector[N] d_raw;
{% endif %}
{% endmacro %}

{% macro time_definitions(design) %}
{% if design.has_walk %}
  vector[T] g = walk_mode * g_mode;
{% endif %}
{% if design.interaction in ("III", "IV") %}
{% set count, field, sd = ("T", "d", "sigma_interaction") if design.interaction == "III" else ("W", "d_mode", "sigma_interaction * walk_sd[j]") %}
  vector[{{ count }}] d_step;
  matrix[N, {{ count }}] {{ field }};
  for (j in 1:{{ count }}) {
    d_step[j] = {{ design.terms.step(design.interaction_field, sd) }};
    {{ field }}[:, j] = {{ sd }} * d_step[j] * {{ areas.centred(design.terms, "d_raw[j]") }};
  }
{% endif %}
{% if design.interaction in ("II", "IV") %}
  matrix[N, T] d = d_mode * walk_mode';  // so each area sums to zero over time
{% endif %}
{% endmacro %}

{% macro time_densities(design) %}
{% if design.has_walk and design.period_noise %}
  g_mode ~ normal(0, sqrt(square(sigma_time * walk_sd) + square(sigma_period)));
{% elif design.has_walk %}
  g_mode ~ normal(0, sigma_time * walk_sd);
{% endif %}
{% if design.has_cell_effects %}
  eta ~ normal(additive, sigma_interaction);
{% elif design.interaction == "I" %}
  to_vector(d) ~ normal(0, sigma_interaction);
{% elif design.interaction == "II" %}
  for (j in 1:W) {
    d_mode[:, j] ~ normal(0, sigma_interaction * walk_sd[j]);
  }
{% elif design.interaction in ("III", "IV") %}
  for (j in 1:{{ "T" if design.interaction == "III" else "W" }}) {
{{ areas.intrinsic(design.terms, "d_raw[j]", "d_step[j]") | indent(2, first=true) -}}
{{ "  }" }}
{% endif %}
{% endmacro %}
