{# With flat, there are no priors and the log density is the log likelihood. #}
{% macro declare(name) %}
  real{{ priors[name].stan_bounds }} {{ name }};
{%- endmacro %}
// Each constant of a microbial risk assessment, estimated from its own experiment.
{% if form %}
functions {
{% if form == "exact" %}
  // lgamma(x + alpha) - lgamma(x) - alpha log(x + alpha), by its asymptote where digits would cancel.
  real remainder(real x, real alpha) {
    real y = fmin(x, 1e4);
    real c = (4 * alpha - 1) / 6;
    return (lgamma(y + alpha) - lgamma(y) - alpha * log(y + alpha)) * (1e4 + c) / (fmax(x, 1e4) + c);
  }
  // All of n organisms fail with probability B(alpha, b + n) / B(alpha, b).
  real log_escape(real n, real alpha, real b) {
    return remainder(b, alpha) - remainder(b + n, alpha) - alpha * log1p(n / (b + alpha));
  }
  // 1 - 1F1(alpha; alpha + beta; -dose) is the chance of infection, averaged over a Poisson number
  // of organisms. Up to a dose of 30 that is a sum. From 40, three points with the same first four
  // moments stand for the Poisson. Between them the two are blended.
  vector infection_log_odds(vector log_dose, real alpha, real b) {
    vector[80] n = linspaced_vector(80, 0, 79);
    vector[80] hazards = append_row(0, cumulative_sum(log1p(alpha ./ (b + n[1:79]))));
    vector[rows(log_dose)] log_odds;
    for (g in 1:rows(log_dose)) {
      real low = fmin(log_dose[g], log(40));
      vector[80] chance = exp(n * low - exp(low) - lgamma(n + 1));
      real high = exp(fmax(log_dose[g], log(30)));
      real half = sqrt(3 * high + 0.25);
      real under = high / (2 * half * (half - 0.5));
      real over = high / (2 * half * (half + 0.5));
      real far = log_sum_exp({log(under) + log_escape(high + 0.5 - half, alpha, b),
                              log1m(under + over) + log_escape(high, alpha, b),
                              log(over) + log_escape(high + 0.5 + half, alpha, b)});
      real near = log(dot_product(chance, -expm1(-hazards)) / dot_product(chance, exp(-hazards)));
      log_odds[g] = near + fmin((high - 30) / 10, 1) * (log1m_exp(far) - far - near);
    }
    return log_odds;
  }
{% elif form == "beta-poisson" %}
  // The log odds of 1 - (1 + dose / beta)^-alpha.
  vector infection_log_odds(vector log_dose, real alpha, real log_beta) {
    vector[rows(log_dose)] hazard = alpha * log1p_exp(log_dose - log_beta);
    return hazard + log1m_exp(-hazard);
  }
{% else %}
  // The log odds of 1 - exp(-k dose).
  vector infection_log_odds(vector log_dose, real k) {
    vector[rows(log_dose)] hazard = k * exp(log_dose);
    return hazard + log1m_exp(-hazard);
  }
{% endif %}
}
{% endif %}
data {
{% if form %}
  int<lower=1> G;  // dose groups of the feeding trial
  vector<lower=0>[G] dose;
  array[G] int<lower=0> total;
  array[G] int<lower=0> infected;
{% endif %}
{% if has_errors %}
  real<lower=0> dose_error;  // the sd of log10(true dose / stated dose)
{% endif %}
{% if source == "counts" %}
  int<lower=1> S;  // samples of the source
  array[S] int<lower=0> count;
  vector<lower=0>[S] volume;
{% elif source %}
  int<lower=1> S;  // samples of the source
  vector[S] log10_concentration;  // or its limit
  array[S] int<lower=-1, upper=1> sample_side;  // -1 below the limit, 0 measured, 1 above it
{% endif %}
{% if has_die_off %}
  int<lower=1> T;  // readings of die-off
  int<lower=1> E;
  array[T] int<lower=1, upper=E> experiment;
  vector[T] time;  // from the middle of its experiment
  vector[T] log10_count;  // or its limit
  array[T] int<lower=-1, upper=1> reading_side;
{% endif %}
}
parameters {
{% for name in priors %}
{{ declare(name) }}
{% endfor %}
{% if has_die_off %}
  vector[E] log10_midway;
{% endif %}
{% if has_errors %}
  vector[G] log10_dose;
{% endif %}
}
{% if form and form != "exact" %}
transformed parameters {
{% if form == "exponential" %}
  real k = log(2) / n50;
{% else %}
  // beta = N50 / (2^(1 / alpha) - 1)
  real log_beta = log(n50) - log(2) / alpha - log1m_exp(-log(2) / alpha);
{% endif %}
}
{% endif %}
model {
{% for name, prior in priors.items() %}
{% if not flat %}
  {{ name }} ~ {{ prior.stan }};
{% elif prior.stan_bounds %}
  target += -log({{ name }});  // cancels the Jacobian
{% endif %}
{% endfor %}
{% if has_die_off and not flat %}
  log10_midway ~ normal(0, 20);
{% endif %}
{% if has_errors %}
  log10_dose ~ normal(log10(dose), dose_error);
{% endif %}
{% if form %}
  infected ~ binomial_logit(total, infection_log_odds({{ "log(10) * log10_dose" if has_errors else "log(dose)" }}, {{ {"exponential": "k", "beta-poisson": "alpha, log_beta", "exact": "alpha, beta"}[form] }}));
{% endif %}
{% if source == "counts" %}
  count ~ neg_binomial_2(mean_concentration * volume, concentration_shape);
{% elif source %}
  for (s in 1:S) {
    if (sample_side[s] == 0)
      log10_concentration[s] ~ normal(log10(median_concentration), concentration_sd);
    else
      target += normal_lcdf(-sample_side[s] * log10_concentration[s]
                            | -sample_side[s] * log10(median_concentration), concentration_sd);
  }
{% endif %}
{% if has_die_off %}
  for (t in 1:T) {
    real line = log10_midway[experiment[t]] - die_off_rate * time[t];
    if (reading_side[t] == 0)
      log10_count[t] ~ normal(line, die_off_sd);
    else
      target += normal_lcdf(-reading_side[t] * log10_count[t] | -reading_side[t] * line, die_off_sd);
  }
{% endif %}
}
