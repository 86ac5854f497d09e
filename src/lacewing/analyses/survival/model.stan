{% import "areas/effects.stan" as areas %}
{% import "mapping/cells.stan" as cells %}
{% set K = design.cohort.kinds.names | length %}
{% set periods = design.cohort.periods %}
// Relative survival: a patient's hazard is the population's plus an excess. Time is in years.
{% if design.effects %}
{{ areas.functions(terms) -}}
{% endif %}
data {
{% if design.effects %}
{{ areas.data(terms) -}}
{% endif %}
{% if periods %}
  int<lower=2> T;  // periods of diagnosis
{% endif %}
{% if design.has_walk %}
  int<lower=1> W;
  matrix[T, W] walk_mode;  // orthonormal eigenvectors of a random walk
  vector<lower=0>[W] walk_sd;
{% elif periods %}
  vector[T] time;  // centred, and divided by half its span
{% endif %}
  int<lower=1> R;  // {{ "rows of identical patients, those who died first" if design.spline else "cells" }}
{% if K %}
  int<lower=1> K;
  int<lower=1> P;  // kinds of patient
  matrix[P, K] x;  // age groups and covariates; numbers are centred and divided by their sd
  array[R] int<lower=1, upper=P> kind;
{% endif %}
{% if design.has_places %}
  array[R] int<lower=1> place;  // area and period, with areas running fastest
{% endif %}
{% if design.spline %}
  int<lower=1> J;
  int<lower=1> U;  // distinct times
  vector<lower=0>[U] years;
  matrix[U, J] curve;  // a restricted cubic spline of log time, 0 at the end of follow-up
  matrix[U, J] rise;  // its derivative, in B-splines: positive slopes make the hazard positive
  array[R] int<lower=1, upper=U> leaves;
{% if design.has_late_entry %}
  array[R] int<lower=1, upper=U + 1> enters;  // U + 1 for at diagnosis
{% endif %}
  vector<lower=1>[R] patients;
  int<lower=1, upper=R> D;  // rows of deaths
  vector<lower=0>[D] population_hazard;  // at death
{% else %}
  int<lower=1> J;  // intervals of follow-up
  array[R] int<lower=1, upper=J> interval;
  vector<lower=0>[R] person_years;
  vector<lower=0>[R] expected_deaths;  // from the life table
  array[R] int<lower=0> deaths;
{% endif %}
}
parameters {
{{ areas.parameters(terms) -}}
{{ cells.time_parameters(design) -}}
}
{% if design.has_places %}
transformed parameters {
{{ areas.sds(terms) -}}
{% for effect in design.effects %}
{{ areas.define(terms, effect) -}}
{% endfor %}
{{ cells.time_definitions(design) -}}
{% if periods and not design.has_walk %}
  vector[T] g = trend * time;
{% endif %}
{% if design.effects and periods %}
  matrix[N, T] place_ratio = exp(rep_matrix(b, T) + rep_matrix(g', N){{ " + d" if design.has_interaction }}{{ " + c * time'" if not design.has_walk }});
{% else %}
  vector[{{ "T" if periods else "N" }}] place_ratio = exp({{ "g" if periods else "b" }});
{% endif %}
}
{% endif %}
model {
{% set factors = ["exp(x * beta)[kind]"] * (K > 0) + ["to_vector(place_ratio)[place]"] * design.has_places %}
  vector[R] ratio = {{ factors | join(" .* ") or "ones_vector(R)" }};
{% if design.spline %}
  vector[U] cumulative = exp(a + curve * slope);
  vector[U] hazard = cumulative .* (rise * slope) ./ years;
{% endif %}
{{ areas.priors(terms) -}}
{% for effect in design.effects %}
{{ areas.density(terms, effect) -}}
{% endfor %}
{{ cells.time_densities(design) -}}
{% if design.spline %}
  target += patients[:D] .* log(population_hazard + hazard[leaves[:D]] .* ratio[:D]);
  target += -patients .* ratio .* {{ "(cumulative[leaves] - append_row(cumulative, 0)[enters])" if design.has_late_entry else "cumulative[leaves]" }};
{% else %}
  deaths ~ poisson(expected_deaths + person_years .* exp(a)[interval] .* ratio);
{% endif %}
}
{% if design.effects %}
generated quantities {
  vector[N] EHR = exp(b);  // each area's excess hazard ratio
}
{% endif %}
