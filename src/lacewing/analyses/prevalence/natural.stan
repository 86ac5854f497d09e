parameters {
{% if design.pooled %}
  vector[U] logit_prevalence;
{{ spread_parameters() -}}
{% else %}
  vector<lower=0, upper=1>[U] unknown_prevalence;
{% endif %}
{% if design.is_halved %}
  // The lower bounds keep the sum of (sensitivity + specificity - 1) above zero.
{% endif %}
{% for name, lower in accuracies %}
  real<lower={{ lower }}, upper=1> {{ name }};
{% endfor %}
{% for name in shares %}
  real<lower=0, upper=1> {{ name }};  // a covariance, as a share of the largest possible
{% endfor %}
{% if design.groups %}
  vector<lower=0>[{{ design.groups | length }}] b;
{% endif %}
}
transformed parameters {
  vector[G] pi = fixed_prevalence;
  pi[unknown] = {{ "inv_logit(logit_prevalence)" if design.pooled else "unknown_prevalence" }};
{% for name, beliefs in [("se", design.sensitivity), ("sp", design.specificity)] %}
  vector[{{ J }}] {{ name }} = [{% for belief in beliefs %}{{ name ~ loop.index if belief.fixed is none else "%.15g" | format(belief.fixed) }}{{ ", " if not loop.last }}{% endfor %}]';
{% endfor %}
{% for name, accuracy in [("cd", "se"), ("ch", "sp")] if P %}
  vector[{{ P }}] {{ name }} = rep_vector(0, {{ P }});
{% for j, k in design.pairs %}
{% if name ~ loop.index in shares %}
  {{ name }}[{{ loop.index }}] = {{ name ~ loop.index }} * largest_covariance({{ accuracy }}[{{ j + 1 }}], {{ accuracy }}[{{ k + 1 }}]);
{% endif %}
{% endfor %}
{% endfor %}
