{#
The area effects of two outcomes. Their three fields are one more than the data can tell apart, and
sampling them as they stand crawls along that ridge. So the outcomes' totals are sampled, through a
Cholesky factor, and f given them. The distribution is the same.
#}
{% import "areas/effects.stan" as areas %}

{% macro functions() %}
  // The Cholesky factor of (w1 f + p1, w2 f + p2, f), where f, p1 and p2 are independent.
  matrix joint_factor(vector w, real sd_f, real sd_1, real sd_2) {
    real first = hypot(w[1] * sd_f, sd_1);
    real root = hypot(first * sd_2, w[2] * sd_f * sd_1);
    return [[first, 0, 0],
            [w[1] * w[2] * square(sd_f) / first, root / first, 0],
            [w[1] * square(sd_f) / first, w[2] * square(sd_f * sd_1) / (first * root), sd_f * sd_1 * sd_2 / root]];
  }
{% endmacro %}

{% macro define(design, levels) %}
{% set effects, terms = design.effects.values(), design.terms %}
{% set has_field, has_noise = design.model != "lognormal", design.model != "icar" %}
  // The outcomes' totals are sampled, and f given them, which mixes far better than three fields.
{% if has_noise %}
  matrix[3, 3] V = joint_factor(weight, {{ effects | map(attribute="noise_sd") | join(", ") }});  // unstructured parts
{% endif %}
{% if has_field %}
  matrix[3, 3] U = joint_factor(weight, {{ effects | map(attribute="field_sd") | join(", ") }});  // spatial parts
{% for effect in effects %}
{{ areas.anchored(terms, effect.name) -}}
{% endfor %}
{% for k in (1, 2) %}
{% set diagonal = "[%d, %d]" % (k, k) %}
  real b{{ k }}_step = {{ terms.step(design.effects["b" ~ k], "U" ~ diagonal) }};
  vector[N] z{{ k }} = b{{ k }}_step * {{ areas.centred(terms, terms.coordinates("b" ~ k)) }};
{% endfor %}
  vector[N] u1 = U[1, 1] * z1;
  vector[N] u2 = U[2, 1] * z1 + U[2, 2] * z2;
  vector[N] f_spatial = U[3, 1] * z1 + U[3, 2] * z2 + U[3, 3] * {{ areas.centred(terms, terms.coordinates("f")) }};
  vector[N] b1_spatial = u1 - weight[1] * f_spatial;
  vector[N] b2_spatial = u2 - weight[2] * f_spatial;
{% endif %}
{% if has_noise %}
  vector[N] mean1 = {{ levels[0] }} + {{ "u1" if has_field else "zeros_vector(N)" }};
  vector[N] mean2 = {{ levels[1] }}{{ " + u2" if has_field }} + V[2, 1] / V[1, 1] * (b1 - mean1);
{% else %}
  vector[N] f = f_spatial;
  vector[N] b1 = {{ levels[0] }} + u1;
  vector[N] b2 = {{ levels[1] }} + u2;
{% endif %}
{% for k in (1, 2) %}
  vector[N] centre{{ k }} = {{ levels[k - 1] }} + weight[{{ k }}] * f;
{% endfor %}
{% endmacro %}

{% macro density(design) %}
{% if design.model != "lognormal" %}
{% for name, step in [("b1", "b1_step"), ("b2", "b2_step"), ("f", "1")] %}
{{ areas.intrinsic(design.terms, design.terms.coordinates(name), step, design.model != "bym") -}}
{% endfor %}
{% endif %}
{% if design.model != "icar" %}
  b1 ~ normal(mean1, V[1, 1]);
  b2 ~ normal(mean2, V[2, 2]);
  f ~ normal({{ "f_spatial + " if design.model != "lognormal" }}V[3, 1] / V[1, 1] * (b1 - mean1) + V[3, 2] / V[2, 2] * (b2 - mean2), V[3, 3]);
{% endif %}
{% endmacro %}
