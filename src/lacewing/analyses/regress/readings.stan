{# A misclassified outcome or exposure, whose true value is summed out. #}
{% macro inputs() %}
{% if "stratum" in data %}
  array[N] int stratum;  // within which accuracy is the same
{% else %}
  int R;  // readings
  int P;  // distinct patterns of them
  array[N] int<lower=1, upper=P> pattern;
  array[P, R] int seen;  // a level, or 0 if the reading is missing
  array[P, R] int which;  // the table of accuracy that applies
  array[P] int truth;  // a level, or 0 if the row was not validated
{% endif %}
{% if hidden == "exposure" %}
  matrix[N, K] X_exposed;
  int M;
  matrix[N, M] W;  // ones, then the other predictors, centred
  vector[M] W_scale;
{% endif %}
{% if "true_exposure_sd" in data %}
  vector[M] true_exposure_sd;
{% endif %}
{% endmacro %}

{% macro parameters() %}
  // Chances of a right reading. Without validation, their bounds rule out mirrored labels.
{% for chance in chances %}
{% if chance.lower %}
  real<lower={{ chance.lower }}, upper=1> {{ chance.name }};  // {{ chance.comment }}
{% endif %}
{% if is_ordered and levels > 2 and chance.name != "1.0" %}
  simplex[C - 1] wrong{{ loop.index }};  // the other levels' shares of the errors
{% endif %}
{% endfor %}
{% if hidden == "exposure" %}
  vector<multiplier=W_scale>[M] true_exposure;
{% endif %}
{% endmacro %}

{% macro tables_of_accuracy() %}
  array[{{ tables }}] matrix[{{ levels }}, {{ levels }}] reading;  // P(column is read | row is true)
{% if is_ordered %}
{% for chance in chances %}
{% set k, number = loop.index0 % levels, loop.index %}
  reading[{{ loop.index0 // levels + 1 }}, {{ k + 1 }}] = [
{%- for j in range(levels) %}
{% if j == k %}{{ chance.name }}{% elif chance.name == "1.0" %}0{% else %}(1 - {{ chance.name }}){{ " * wrong%d[%d]" % (number, j + (j < k)) if levels > 2 }}{% endif %}{{ ", " if not loop.last }}
{%- endfor %}];
{% endfor %}
{% else %}
  for (a in 1:{{ tables }}) {
    reading[a] = [[specificity[a], 1 - specificity[a]], [1 - sensitivity[a], sensitivity[a]]];
  }
{% endif %}
{% endmacro %}

{% macro likelihood() %}
{% if is_ordered %}
  vector[{{ chances | length }}] accuracy = [{{ chances | join(", ", "name") }}]';
{% else %}
  vector[{{ tables }}] sensitivity = [{{ chances[::2] | join(", ", "name") }}]';
  vector[{{ tables }}] specificity = [{{ chances[1::2] | join(", ", "name") }}]';
{% endif %}
{% if "stratum" not in data %}
{{ tables_of_accuracy() -}}
{{ "  " }}matrix[P, {{ levels }}] evidence;  // P(pattern | true level)
  for (p in 1:P) {
    for (k in 1:{{ levels }}) {
      evidence[p, k] = truth[p] == 0 || truth[p] == k;
      for (r in 1:R) {
        if (seen[p, r] > 0) evidence[p, k] *= reading[which[p, r], k, seen[p, r]];
      }
    }
  }
{% endif %}
{% if hidden == "exposure" %}
  vector[N] eta_exposed = eta + (X_exposed - X) * b;
  vector[N] log_odds = W * true_exposure;  // of being truly exposed
  matrix[P, 2] log_evidence = log(evidence);
  vector[N] log_lik;
{% set density = law ~ ("_lpdf" if family.link == "identity" else "_lpmf") %}
  for (i in 1:N) {
    real no = log_evidence[pattern[i], 1] + {{ density }}(y[i] | {{ arguments.format("eta[i]") }});
    real yes = log_evidence[pattern[i], 2] + {{ density }}(y[i] | {{ arguments.format("eta_exposed[i]") }});
    log_lik[i] = log_sum_exp(no, yes + log_odds[i]) - log1p_exp(log_odds[i]);
  }
{% elif is_ordered %}
  matrix[N, C] chance;  // of each true level
  chance[:, 1] = inv_logit(centred_cutpoint[1] - eta);
  for (k in 2:(C - 1)) {
    chance[:, k] = inv_logit(centred_cutpoint[k] - eta) - inv_logit(centred_cutpoint[k - 1] - eta);
  }
  chance[:, C] = inv_logit(eta - centred_cutpoint[C - 1]);
  vector[N] log_lik = log(rows_dot_product(chance, evidence[pattern]));
{% else %}
  vector[N] chance = inv_logit(eta);  // of being truly positive
{% if "stratum" not in data %}
  vector[N] log_lik = log((1 - chance) .* evidence[pattern, 1] + chance .* evidence[pattern, 2]);
{% endif %}
{% endif %}
{% endmacro %}

{% macro model() %}
{% for chance in chances %}
{% if chance.lower %}
  {{ chance.name }} ~ {{ chance.prior }};  // {{ chance.comment }}
{% endif %}
{% if is_ordered and levels > 2 and chance.name != "1.0" %}
  wrong{{ loop.index }} ~ dirichlet([{{ chance.errors }}]');
{% endif %}
{% endfor %}
{% for line in exposure_priors if hidden == "exposure" %}
  {{ line }}
{% endfor %}
{% if "stratum" in data %}
  y ~ binomial(trials, chance .* sensitivity[stratum] + (1 - chance) .* (1 - specificity[stratum]));
{% else %}
  target += log_lik;
{% endif %}
{% endmacro %}

{% macro results() %}
{% if is_ordered %}
  vector[C] prevalence;
  for (k in 1:C) prevalence[k] = mean(chance[:, k]);
{% else %}
{% set chance = "inv_logit(log_odds)" if hidden == "exposure" else "chance" %}
{% if "trials" in data %}
  real prevalence = dot_product({{ chance }}, to_vector(trials)) / sum(to_vector(trials));
{% else %}
  real prevalence = mean({{ chance }});
{% endif %}
{% endif %}
{% endmacro %}
