{% import "regress/varying.stan" as varying %}
{% import "regress/readings.stan" as readings with context %}
{% set is_ordinal = family.name == "ordinal" %}
{% macro predictor(X) -%}
{{ ((["centred_intercept"] if level and not is_ordinal else [])
  + ([X ~ " * b"] if slopes else []) + (["known"] if "known" in data else [])
  + ([varying.terms(blocks)] if blocks else [])) | join(" + ") }}
{%- endmacro %}
{% macro linear(name, X) -%}
vector[N] {{ name }} = {{ predictor(X) if slopes or blocks or "known" in data else "rep_vector(" ~ (predictor(X) or 0) ~ ", N)" }};
{%- endmacro %}
// {{ family.title }} regression of {{ outcome }}{{ ", with a misclassified " ~ hidden if hidden }}
data {
  int N;
{% if is_ordinal %}
  int C;  // ordered levels
{% endif %}
{% if "y" in data %}
  {{ "vector[N]" if family.link == "identity" else "array[N] int" }} y;
{% endif %}
{% if "trials" in data %}
  array[N] int trials;
{% endif %}
{% if "known" in data %}
  vector[N] known;  // the offset
{% endif %}
{% if slopes %}
  int K;
  matrix[N, K] X;{{ "  // if truly unexposed" if hidden == "exposure" }}
  vector[K] centre;  // the mean of each column, or 0 if there is no intercept
  vector[K] scale;  // the rough size of each coefficient, which only helps the sampler
{% endif %}
{% if "b_sd" in data %}
  vector[K] b_sd;
{% endif %}
{{ varying.data(blocks) }}{{ readings.inputs() if hidden -}}
}
{% set fixed = extras.items() | selectattr(1, "number") | list %}
{% if slopes %}
transformed data {
  matrix[N, K] X_centred = X - rep_matrix(centre', N);
}
{% endif %}
parameters {
{% if slopes %}
  vector{{ slope_range }}[K] b;
{% endif %}
{% if is_ordinal %}
  ordered[C - 1] centred_cutpoint;
{% elif level %}
  real{{ level[2] }} centred_intercept;  // where each column is at its centre
{% endif %}
{% for name, prior in extras.items() if prior is not number %}
  real{{ prior.stan_bounds }} {{ name }};
{% endfor %}
{{ varying.parameters(blocks) }}{{ readings.parameters() if hidden -}}
}
transformed parameters {
{% if is_ordinal %}
  vector[C - 1] cutpoint = centred_cutpoint{{ shift }};
{% elif level %}
  real Intercept = centred_intercept{{ shift | replace("+", "-") }};  // where each column is 0
{% endif %}
{% for name, value in fixed %}
  real {{ name }} = {{ value }};
{% endfor %}
{{ varying.factors(blocks) -}}
{% if hidden %}
  {{ linear("eta", "X_centred") }}
{{ readings.likelihood() -}}
{% endif %}
}
model {
{% if level %}
  {{ level[0] }} ~ {{ level[1] }};
{% endif %}
{% for line in slopes %}
  {{ line }}
{% endfor %}
{% for name, prior in extras.items() if prior is not number %}
  {{ name }} ~ {{ prior.stan }};
{% endfor %}
{{ varying.priors(blocks) -}}
{% if hidden %}
{{ readings.model() -}}
{% else %}
  {{ linear("eta", "X_centred") }}
  y ~ {{ law }}({{ arguments.format("eta") }});
{% endif %}
}
{% if blocks or hidden %}
generated quantities {
{{ varying.results(blocks) if blocks }}{{ readings.results() if hidden -}}
}
{% endif %}
