{#
Macros for area effects. `terms` is a SpatialTerms, and `effect` one of its AreaEffects.

  functions:              {{ areas.functions(terms) }}    (the whole block, if one is needed)
  data:                   {{ areas.data(terms) }}         (declares N)
  parameters:             {{ areas.parameters(terms) }}   (every prior's parameter, and the effects')
  transformed parameters: {{ areas.sds(terms) }}, then {{ areas.define(terms, effect, around) }}
  model:                  {{ areas.priors(terms) }}, then {{ areas.density(terms, effect, around) }}

The vector `effect.name` is the effect plus `around`, any expression of one number or of N. Putting
the rest of the linear predictor there lets the engine standardise the sum, which mixes best.
Each macro ends its last line, so write `{{ ... -}}` or accept a blank line.
#}
{% macro functions(terms, more="") %}
{% if terms.needs_edges or more %}
functions {
{{ more -}}
{% if terms.needs_components %}
  // The mean of each component that has links, then 0 for the islands.
  vector component_means(vector x, array[] int member, array[] int sizes) {
    vector[size(sizes) + 1] means = rep_vector(0, size(sizes) + 1);
    int start = 1;
    for (c in 1:size(sizes)) {
      means[c] = mean(x[segment(member, start, sizes[c])]);
      start += sizes[c];
    }
    return means;
  }
  // Less those means and times step, x is an intrinsic CAR, and N(0, 1) in each island.
  // The means themselves are not used, and need only some proper prior.
  real intrinsic_car_lpdf(vector x, real step, array[] int node1, array[] int node2, vector weights,
                          array[] int member, array[] int sizes) {
    real roughness = dot_product(weights, square(x[node1] - x[node2]));
{% if terms.graph.islands %}
    roughness += dot_self(x[member[sum(sizes) + 1:]]);
{% endif %}
    return (rows(x) - size(sizes)) * log(step) - 0.5 * square(step) * roughness
           - 0.1 * dot_product(to_vector(sizes), square(component_means(x, member, sizes)[:size(sizes)]));
  }
{% elif terms.needs_intrinsic %}
  // Less its mean and times step, x is an intrinsic CAR that sums to zero.
  // The mean itself is not used, and needs only some proper prior.
  real intrinsic_car_lpdf(vector x, real step, array[] int node1, array[] int node2, vector weights) {
    real roughness = dot_product(weights, square(x[node1] - x[node2]));
    return (rows(x) - 1) * log(step) - 0.5 * square(step) * roughness - 0.1 * rows(x) * square(mean(x));
  }
{% endif %}
{% if terms.needs_eigenvalues %}
  // Less its mean and times step, x has precision rho Q + (1 - rho) I, and sums to zero.
  // The mean itself is not used, and needs only some proper prior.
  real leroux_lpdf(vector x, real step, real rho, array[] int node1, array[] int node2,
                   vector eigenvalues, vector counts) {
    real roughness = rho * dot_self(x[node1] - x[node2]) + (1 - rho) * dot_self(x - mean(x));
    return (rows(x) - 1) * log(step) + 0.5 * dot_product(counts, log(rho * eigenvalues + 1 - rho))
           - 0.5 * square(step) * roughness - 0.1 * rows(x) * square(mean(x));
  }
{% endif %}
{% if terms.needs_modes %}
  // How far a BYM2 effect is from having no spatial part.
  real mixing_distance(real rho, vector variances, vector counts) {
    vector[rows(counts)] excess = rho * (variances - 1);
    return sqrt(dot_product(counts, excess - log1p(excess)));
  }
  // Exponential in that distance, with its median at rho = 0.5.
  real penalised_mixing_lpdf(real rho, vector variances, vector counts) {
    real length = mixing_distance(rho, variances, counts);
    real slope = rho * dot_product(counts, square(variances - 1) ./ (1 + rho * (variances - 1)));
    return -log(2) * length / mixing_distance(0.5, variances, counts) + log(slope / length);
  }
{% endif %}
}
{% endif %}
{% endmacro %}

{% macro data(terms) %}
  int<lower=1> N;  // areas
{% if terms.needs_edges %}
  int<lower=1> M;  // pairs of neighbours, each listed once
  array[M] int<lower=1, upper=N> node1;
  array[M] int<lower=1, upper=N> node2;
{% endif %}
{% if terms.needs_scales %}
  vector<lower=0>[M] edge_scale;  // gives each component's field a typical variance of 1
{% endif %}
{% if terms.needs_components %}
  int<lower=1> C;  // components, other than islands
  array[N] int<lower=1, upper=C + 1> component;  // C + 1 for an island
  array[C] int<lower=2> component_size;
  array[N] int<lower=1, upper=N> member;  // the areas by component, and last the islands
{% endif %}
{% if terms.needs_anchors %}
  array[3, N] int<lower=1, upper=N> anchor;  // nearby areas that a field is measured from
  array[3] vector[N] pull;  // their weights, which are 0 for an anchor itself
{% endif %}
{% if terms.needs_eigenvalues %}
  int<lower=1> L;
  vector<lower=0>[L] eigenvalue;  // of the map's Laplacian, less one zero; summarised on a large map
  vector<lower=0>[L] multiplicity;
{% endif %}
{% if terms.needs_modes %}
  int<lower=1> G;
  vector<lower=0>[G] mode_variance;  // eigenvalues of the scaled field's covariance
  vector<lower=0>[G] mode_count;
{% endif %}
{% endmacro %}

{% macro parameters(terms) %}
{% for name, prior in terms.priors.items() %}
{% if name in terms.shapes %}
  vector{{ prior.stan_bounds }}[{{ terms.shapes[name] }}] {{ name }};
{% else %}
  real{{ prior.stan_bounds }} {{ name }};
{% endif %}
{% endfor %}
{% for effect in terms.effects %}
{% if effect.kind != "lognormal" %}
  vector[N] {{ effect.name }}_raw;
{% endif %}
{% if effect.kind in ("lognormal", "bym", "bym2") %}
  vector[N] {{ effect.name }};
{% endif %}
{% endfor %}
{% endmacro %}

{% macro sds(terms) %}
{% for name in terms.priors if name.startswith("tau") %}
  real sigma{{ name[3:] }} = inv_sqrt({{ name }});
{% endfor %}
{% endmacro %}

{% macro priors(terms, but=()) %}
{% for name, prior in terms.priors.items() if name not in but %}
  {{ name }} ~ {{ prior.stan }};
{% endfor %}
{% endmacro %}

{# `raw` less the mean of each component, which then sums to zero exactly. Islands are left alone. #}
{% macro centred(terms, raw) -%}
{% if terms.needs_components -%}
({{ raw }} - component_means({{ raw }}, member, component_size)[component])
{%- else -%}
({{ raw }} - mean({{ raw }}))
{%- endif %}
{%- endmacro %}

{# Makes `step` times the centred `raw` an intrinsic CAR with an sd of 1, and islands N(0, 1). #}
{% macro intrinsic(terms, raw, step, scaled=true) %}
  {{ raw }} ~ intrinsic_car({{ step }}, node1, node2, {{ "edge_scale" if scaled else "ones_vector(M)" }}{{ ", member, component_size" if terms.needs_components }});
{% endmacro %}

{% macro anchored(terms, name) %}
{% if terms.needs_anchors %}
  // A linear change of coordinates, with a determinant of 1, which speeds up long waves.
  vector[N] {{ name }}_free = {{ name }}_raw{% for k in (1, 2, 3) %} + pull[{{ k }}] .* {{ name }}_raw[anchor[{{ k }}]]{% endfor %};
{% endif %}
{% endmacro %}

{% macro define(terms, effect, around="0") %}
{% set name, raw = effect.name, terms.coordinates(effect.name) %}
{% if effect.kind != "lognormal" %}
{{ anchored(terms, name) -}}
{{ "  " }}// The step changes only the coordinates, from non-centred for a small sd to centred for a large.
  real {{ name }}_step = {{ terms.step(effect, effect.field_sd) }};
  vector[N] {{ name }}_spatial = {{ effect.field_sd }} * {{ name }}_step * {{ "(%s - mean(%s))" % (raw, raw) if effect.kind == "leroux" else centred(terms, raw) }};
{% endif %}
{% if effect.kind in ("leroux", "icar") %}
  vector[N] {{ name }} = {{ around ~ " + " if around != "0" }}{{ name }}_spatial;
{% endif %}
{% endmacro %}

{% macro density(terms, effect, around="0") %}
{% set name = effect.name %}
{% if effect.kind == "lognormal" %}
  {{ name }} ~ normal({{ around }}, {{ effect.noise_sd }});
{% elif effect.kind == "leroux" %}
  {{ terms.coordinates(name) }} ~ leroux({{ name }}_step, rho{{ effect.suffix }}, node1, node2, eigenvalue, multiplicity);
{% else %}
{{ intrinsic(terms, terms.coordinates(name), name ~ "_step", effect.kind != "bym") -}}
{% if effect.kind != "icar" %}
  {{ name }} ~ normal({{ around ~ " + " if around != "0" }}{{ name }}_spatial, {{ effect.noise_sd }});
{% endif %}
{% endif %}
{% endmacro %}
