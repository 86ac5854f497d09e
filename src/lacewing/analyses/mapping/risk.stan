{% import "areas/effects.stan" as areas %}
{% import "mapping/cells.stan" as cells %}
{% set changing = counts.covariates and counts.covariates.change %}
{% set eta = "eta" if design.interaction else "b" %}
// Relative risks by area: {{ design.name }}.
// b is each area's log {{ "relative risk" if counts.trials is none else "odds ratio" }}, which varies about its centre.
{% if design.interaction == "linear" %}
// c is each area's slope, with the common one in it (Bernardinelli et al. 1995).
{% elif design.has_interaction %}
// g is the common trend, and d its interaction with area (Knorr-Held 2000).
{% endif %}
{{ areas.functions(terms) -}}
data {
{{ areas.data(terms) -}}
{{ cells.data(design) -}}
}
parameters {
{{ areas.parameters(terms) -}}
{{ cells.time_parameters(design) -}}
}
transformed parameters {
{{ areas.sds(terms) -}}
{{ "  " }}vector[N] centre = {{ "intercept + x * beta" if counts.covariates and not changing else "rep_vector(intercept, N)" }};
{{ areas.define(terms, design.effects.b, "centre") -}}
{% if design.interaction == "linear" %}
{{ areas.define(terms, design.effects.c, "slope") -}}
{{ "  " }}vector[T] trend = slope * time;
  vector[N * T] eta = to_vector(rep_matrix(b, T) + c * time'){{ " + x * beta" if changing }};
{% elif design.interaction %}
{{ cells.time_definitions(design) -}}
{{ "  " }}vector[T] trend = g{{ " + slope * time" if design.walk == 2 }};
{% if design.has_cell_effects %}
  vector[N * T] additive = to_vector(rep_matrix(b, T) + rep_matrix(trend', N)){{ " + x * beta" if changing }};
  matrix[N, T] d = to_matrix(eta - additive, N, T);
{% else %}
  vector[N * T] eta = to_vector(rep_matrix(b, T) + rep_matrix(trend', N){{ " + d" if design.has_interaction }}){{ " + x * beta" if changing }};
{% endif %}
{% endif %}
}
model {
{{ areas.priors(terms) -}}
{{ areas.density(terms, design.effects.b, "centre") -}}
{% if design.interaction == "linear" %}
{{ areas.density(terms, design.effects.c, "slope") -}}
{% endif %}
{{ cells.time_densities(design) -}}
{{ cells.likelihood(counts, eta) -}}
}
generated quantities {
{% if design.interaction %}
  matrix[N, T] RR_period = to_matrix({{ cells.risk(counts, eta) }}, N, T);
  vector[N] RR = rows_dot_product(RR_period, to_matrix(share, N, T));
{% else %}
  vector[N] RR = {{ cells.risk(counts, eta) }};
{% endif %}
}
