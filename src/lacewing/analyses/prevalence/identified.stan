{% set at = namespace(next=0) %}
{% macro x() %}{% set at.next = at.next + 1 %}x[{{ at.next }}]{% endmacro %}
{% set a = chart.anchor + 1 %}
// With so many people, the posterior of the usual parameters is a thin curved sheet. The sampler
// moves instead the proportions that the data fix, and the accuracy of test {{ a }}. The usual
// parameters follow from them, and the Jacobian keeps their priors as they were stated.
parameters {
  vector[D] z;
{{ spread_parameters() if design.pooled -}}
}
transformed parameters {
  vector[U] share = centre[1:U] + share_spread .* z[1:U];  // positive on test {{ a }}, by population
  vector[D - U] x = centre[U + 1:D] + spread * z;
{% for name, beliefs in [("se", design.sensitivity), ("sp", design.specificity)] %}
  vector[{{ J }}] {{ name }} = [{% for belief in beliefs %}{{ "%.15g" | format(belief.fixed or 0) }}{{ ", " if not loop.last }}{% endfor %}]';
{% endfor %}
{% if P %}
  vector[{{ P }}] cd = rep_vector(0, {{ P }});
  vector[{{ P }}] ch = rep_vector(0, {{ P }});
{% endif %}
  vector[G] pi = fixed_prevalence;
{% if design.sensitivity[chart.anchor].fixed is none %}
  se[{{ a }}] = {{ x() }};
{% endif %}
{% if chart.known_population is not none %}
{% set known = "pi[%d]" % (chart.known_population + 1) %}
  sp[{{ a }}] = 1 - ({{ x() }} - {{ known }} * se[{{ a }}]) / (1 - {{ known }});
{% elif design.specificity[chart.anchor].fixed is none %}
  sp[{{ a }}] = 1 - {{ x() }};
{% endif %}
  real youden = se[{{ a }}] + sp[{{ a }}] - 1;
  pi[unknown] = (share + sp[{{ a }}] - 1) / youden;
  real log_jacobian = -U * log(abs(youden));
  real overall = population_weight' * pi;
{% for feature in chart.features if feature.free_diseased or feature.free_healthy %}
{% set j, k = feature.tests[0] + 1, feature.tests[-1] + 1 %}
{% set diseased = "se[%d]" % j if feature.pair is none else "se[%d] * se[%d]" % (j, k) %}
{% set healthy = "(1 - sp[%d])" % j if feature.pair is none else "(1 - sp[%d]) * (1 - sp[%d])" % (j, k) %}
  {  // the chance that {{ "test %d is" % j if feature.pair is none else "tests %d and %d are both" % (j, k) }} positive
{% if feature.is_stratified %}
{% if feature.by_test is none %}
    vector[2] w = strata * pi;  // the prevalence in populations where it is high, and low
{% else %}
{% set i = feature.by_test + 1 %}
    real positive = overall * se[{{ i }}] + (1 - overall) * (1 - sp[{{ i }}]);
    // The prevalence among the positives of test {{ i }}, and among its negatives.
    vector[2] w = overall * [se[{{ i }}] / positive, (1 - se[{{ i }}]) / (1 - positive)]';
{% endif %}
    vector[2] seen = [{{ x() }}, {{ x() }}]';
    real gap = (seen[1] - seen[2]) / (w[1] - w[2]);
    real healthy_mean = seen[2] - w[2] * gap;
    real diseased_mean = healthy_mean + gap;
    log_jacobian -= log(abs(w[1] - w[2]));
{% elif feature.free_healthy %}
    real diseased_mean = {{ x() if feature.free_diseased else diseased }};
    real healthy_mean = ({{ x() }} - overall * diseased_mean) / (1 - overall);
    log_jacobian -= log1m(overall);
{% else %}
    real diseased_mean = ({{ x() }} - (1 - overall) * {{ healthy }}) / overall;
    log_jacobian -= log(overall);
{% endif %}
{% if feature.pair is none %}
{% if feature.free_diseased %}
    se[{{ j }}] = diseased_mean;
{% endif %}
{% if feature.free_healthy %}
    sp[{{ j }}] = 1 - healthy_mean;
{% endif %}
{% else %}
{% if feature.free_diseased %}
    cd[{{ feature.pair + 1 }}] = diseased_mean - {{ diseased }};
    log_jacobian -= log(largest_covariance(se[{{ j }}], se[{{ k }}]));  // its prior is uniform
{% endif %}
{% if feature.free_healthy %}
    ch[{{ feature.pair + 1 }}] = healthy_mean - {{ healthy }};
    log_jacobian -= log(largest_covariance(sp[{{ j }}], sp[{{ k }}]));
{% endif %}
{% endif %}
  }
{% endfor %}
  real least_margin = min([min(pi), min(se), min(sp), 1 - max(pi), 1 - max(se), 1 - max(sp)
{%- for j, k in design.pairs %}
{% for name, accuracy in [("cd", "se"), ("ch", "sp")] %},
    {{ name }}[{{ design.pairs.index((j, k)) + 1 }}], largest_covariance({{ accuracy }}[{{ j + 1 }}], {{ accuracy }}[{{ k + 1 }}]) - {{ name }}[{{ design.pairs.index((j, k)) + 1 }}]
{%- endfor %}
{% endfor %}
{% if mirror %}, {{ "-" if chart.values.youden[chart.anchor] < 0 }}youden
{%- elif design.label_rule %}, sum(se + sp - 1)
{%- endif %}]);
