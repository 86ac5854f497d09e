{# Varying effects. Each macro takes the blocks of program.py. #}
{% macro data(blocks) %}
{% for block in blocks %}
{% set n, size = block.n, block.parts | length %}
  int J{{ n }};  // levels of {{ block.comment }}
  array[N] int<lower=1, upper=J{{ n }}> group{{ n }};
{% if not block.is_plain %}
  matrix[N, {{ size }}] Z{{ n }};  // standardised columns whose effects vary
  matrix[{{ size }}, {{ size }}] to_user{{ n }};  // takes those effects to the columns as given
{% endif %}
{% endfor %}
{% endmacro %}

{% macro parameters(blocks) %}
{% for block in blocks %}
{% for part in block.parts %}
  real{{ part.bounds }} tau{{ part.suffix }};
  vector[J{{ block.n }}] u{{ part.suffix }};
{% endfor %}
{% if block.pairs %}
  cholesky_factor_corr[{{ block.parts | length }}] L{{ block.n }};
{% endif %}
{% endfor %}
{% endmacro %}

{% macro factors(blocks) %}
{% for block in blocks if block.pairs %}
{% set size = block.parts | length %}
  matrix[{{ size }}, {{ size }}] root{{ block.n }} = diag_pre_multiply([tau{{ block.parts | join(", tau", "suffix") }}]', L{{ block.n }});
{% endfor %}
{% endmacro %}

{% macro terms(blocks) %}
{% set plus = joiner(" + ") %}
{% for block in blocks %}
{% for part in block.parts %}
{{ plus() }}u{{ part.suffix }}[group{{ block.n }}]{{ " .* Z%d[:, %d]" % (block.n, loop.index) if part.is_slope -}}
{% endfor %}
{% endfor %}
{% endmacro %}

{% macro priors(blocks) %}
{% for block in blocks %}
{% set n = block.n %}
{% for part in block.parts %}
  {{ part.factor }}tau{{ part.suffix }} ~ {{ part.prior }};  // {{ part.comment }}
{% endfor %}
{% if block.pairs %}
  L{{ n }} ~ lkj_corr_cholesky({{ block.lkj }});
  // A multivariate normal, one effect given those before it, which leaves no funnel.
{% for part in block.parts %}
{% set k = loop.index %}
{% set mean %}{% for j in range(1, k) %}{{ " + " if j > 1 }}root{{ n }}[{{ k }}, {{ j }}] * z{{ n }}_{{ j }}{% endfor %}{% endset %}
  u{{ part.suffix }} ~ normal({{ mean or 0 }}, root{{ n }}[{{ k }}, {{ k }}]);
{% if not loop.last %}
  vector[J{{ n }}] z{{ part.suffix }} = {{ "(u%s - (%s))" % (part.suffix, mean) if mean else "u" ~ part.suffix }} / root{{ n }}[{{ k }}, {{ k }}];
{% endif %}
{% endfor %}
{% else %}
  u{{ n }} ~ normal(0, tau{{ n }});
{% endif %}
{% endfor %}
{% endmacro %}

{% macro results(blocks) %}
{% set sds, cors = [], [] %}
{% for block in blocks %}
{% set n, size = block.n, block.parts | length %}
{% if not block.is_plain %}
  matrix[J{{ n }}, {{ size }}] effect{{ n }} = (to_user{{ n }} * [u{{ block.parts | join("', u", "suffix") }}'])';
{% endif %}
{% if block.pairs %}
  matrix[{{ size }}, {{ size }}] S{{ n }} = tcrossprod(to_user{{ n }} * root{{ n }});
{% for k in range(1, size + 1) %}
{{ sds.append("sqrt(S%d[%d, %d])" % (n, k, k)) or "" -}}
{% endfor %}
{% for a, b in block.pairs %}
{{ cors.append("S{0}[{1}, {2}] / sqrt(S{0}[{1}, {1}] * S{0}[{2}, {2}])".format(n, a + 1, b + 1)) or "" -}}
{% endfor %}
{% else %}
{{ sds.append(block.parts[0].factor ~ "tau" ~ n) or "" -}}
{% endif %}
{% endfor %}
  vector[{{ sds | length }}] sd = [{{ sds | join(", ") }}]';
{% if cors %}
  vector[{{ cors | length }}] cor = [{{ cors | join(", ") }}]';
{% endif %}
{% endmacro %}
