{% import "areas/effects.stan" as areas %}
{% import "mapping/cells.stan" as cells %}
{% import "mapping/pair.stan" as pair %}
{% set numbers = range(1, counts.outcomes | length + 1) %}
{% set changing = counts.covariates and counts.covariates.change %}
{% macro level(k) -%}
intercept[{{ k }}]{{ " + x * beta_" ~ k if counts.covariates and not changing }}
{%- endmacro %}
{% macro weights(delta) -%}
{% if numbers | length == 2 %}[{{ delta }}, 1 / {{ delta }}]'{% else %}{{ delta }} / exp(mean(log({{ delta }}))){% endif %}
{%- endmacro %}
// Several outcomes with a shared component (Knorr-Held and Best 2001).
// f is the shared field. b1, b2, ... are the outcomes' log {{ "relative risks" if counts.trials is none else "odds ratios" }} by area:
// each is its centre, which has its share of f, plus a field of its own.
{% if design.interaction %}
// g is the shared trend, and h holds each outcome's own.
{% endif %}
{{ areas.functions(terms, pair.functions() if design.is_pair else "") -}}
data {
{{ areas.data(terms) -}}
{{ cells.data(design) -}}
}
parameters {
{{ areas.parameters(terms) -}}
{{ cells.time_parameters(design) -}}
{% if design.interaction %}
  array[K] vector[W] h_mode;
{% endif %}
}
transformed parameters {
{{ areas.sds(terms) -}}
{{ "  " }}vector[K] weight = {{ weights("delta") }};
{% if design.is_pair %}
{{ pair.define(design, [level(1), level(2)]) -}}
{% else %}
{{ areas.define(terms, design.effects.f) -}}
{% for k in numbers %}
  vector[N] centre{{ k }} = {{ level(k) }} + weight[{{ k }}] * f;
{% if "b" ~ k in design.effects %}
{{ areas.define(terms, design.effects["b" ~ k], "centre" ~ k) -}}
{% else %}
  vector[N] b{{ k }} = centre{{ k }};
{% endif %}
{% endfor %}
{% endif %}
{% if design.interaction %}
{{ cells.time_definitions(design) -}}
{{ "  " }}vector[K] time_weight = {{ weights("delta_time") }};
  matrix[T, K] trend;
  for (k in 1:K) {
    trend[:, k] = time_weight[k] * g + walk_mode * h_mode[k]{{ " + slope[k] * time" if design.walk == 2 }};
  }
{% endif %}
  vector[{{ cells.size(design) }}] eta;
{% for k in numbers %}
{% if design.interaction %}
  eta[{{ k - 1 }} * N * T + 1:{{ k }} * N * T] = to_vector(rep_matrix(b{{ k }}, T) + rep_matrix(trend[:, {{ k }}]', N){{ " + weight[" ~ k ~ "] * d" if design.has_interaction }}){{ " + x * beta_" ~ k if changing }};
{% else %}
  eta[{{ k - 1 }} * N + 1:{{ k }} * N] = b{{ k }};
{% endif %}
{% endfor %}
}
model {
{{ areas.priors(terms) -}}
{% if design.is_pair %}
{{ pair.density(design) -}}
{% else %}
{{ areas.density(terms, design.effects.f) -}}
{% for k in numbers if "b" ~ k in design.effects %}
{{ areas.density(terms, design.effects["b" ~ k], "centre" ~ k) -}}
{% endfor %}
{% endif %}
{% for k in numbers if design.interaction %}
  h_mode[{{ k }}] ~ normal(0, sigma_time_{{ k }} * walk_sd);
{% endfor %}
{{ cells.time_densities(design) -}}
{{ cells.likelihood(counts, "eta") -}}
}
generated quantities {
{% if numbers | length == 2 %}
  real delta_squared = square(delta);
{% endif %}
  vector[K] shared_fraction;
{% for k in numbers %}
  shared_fraction[{{ k }}] = 1 / (1 + variance(b{{ k }} - centre{{ k }}) / variance(weight[{{ k }}] * f));
{% endfor %}
{% if design.interaction %}
  array[N] matrix[T, K] RR_period;
  matrix[N, K] RR;
  {
    matrix[N, T * K] risk = to_matrix({{ cells.risk(counts, "eta") }}, N, T * K);
    matrix[N, T * K] shares = to_matrix(share, N, T * K);
    for (i in 1:N) {
      RR_period[i] = to_matrix(risk[i], T, K);
      RR[i] = columns_dot_product(RR_period[i], to_matrix(shares[i], T, K));
    }
  }
{% else %}
  matrix[N, K] RR = to_matrix({{ cells.risk(counts, "eta") }}, N, K);
{% endif %}
}
