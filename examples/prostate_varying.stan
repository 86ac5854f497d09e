// Log PSA with one intercept for each Gleason grade. Their prior has a mean of zero.
data {
  int<lower=1> N;
  int<lower=1> G;
  array[N] int<lower=1, upper=G> grade;
  vector[N] lcavol;
  vector[N] lweight;
  vector[N] lpsa;
}
parameters {
  vector[G] alpha;
  vector[2] beta;
  real<lower=0> sigma;
  real<lower=0> sigma_alpha;
}
model {
  sigma ~ cauchy(0, 10);
  sigma_alpha ~ cauchy(0, 10);
  alpha ~ normal(0, sigma_alpha);
  beta ~ normal(0, 10);
  lpsa ~ normal(alpha[grade] + beta[1] * lcavol + beta[2] * lweight, sigma);
}
