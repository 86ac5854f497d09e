// Bivariate meta-analysis of a test's accuracy, with binomial counts.
data {
  int<lower=1> S;
  array[S] int<lower=0> true_positives;
  array[S] int<lower=0> diseased;
  array[S] int<lower=0> true_negatives;
  array[S] int<lower=0> healthy;
}
parameters {
{% for name, prior in priors.items() %}
  real{{ prior.stan_bounds }} {{ name }};
{% endfor %}
  real<lower=-1, upper=1> correlation;
  vector[S] logit_sensitivity;
  vector[S] logit_specificity;
}
transformed parameters {
  real slope = correlation * sd_logit_specificity / sd_logit_sensitivity;
  real residual_sd = sd_logit_specificity * sqrt(1 - square(correlation));
}
model {
{% for name, prior in priors.items() %}
  {{ name }} ~ {{ prior.stan }};
{% endfor %}
  target += log1m(square(correlation));  // LKJ(2)
  logit_sensitivity ~ normal(mean_logit_sensitivity, sd_logit_sensitivity);
  logit_specificity ~ normal(
    mean_logit_specificity + slope * (logit_sensitivity - mean_logit_sensitivity), residual_sd);
  true_positives ~ binomial_logit(diseased, logit_sensitivity);
  true_negatives ~ binomial_logit(healthy, logit_specificity);
}
generated quantities {
  real sensitivity = inv_logit(mean_logit_sensitivity);
  real specificity = inv_logit(mean_logit_specificity);
  real false_positive_rate = 1 - specificity;
  real positive_likelihood_ratio = sensitivity / false_positive_rate;
  real negative_likelihood_ratio = (1 - sensitivity) / specificity;
  real diagnostic_odds_ratio = exp(mean_logit_sensitivity + mean_logit_specificity);
  real departure = normal_rng(0, sd_logit_sensitivity);
  real new_sensitivity = inv_logit(mean_logit_sensitivity + departure);
  real new_specificity = inv_logit(normal_rng(mean_logit_specificity + slope * departure, residual_sd));
  vector[S] study_sensitivity = inv_logit(logit_sensitivity);
  vector[S] study_specificity = inv_logit(logit_specificity);
}
