// Log PSA on three uncentred predictors.
data {
  int<lower=1> N;
  vector[N] lcavol;
  vector[N] lweight;
  vector[N] gleason;
  vector[N] lpsa;
}
parameters {
  real alpha;
  vector[3] beta;
  real<lower=0> sigma;
}
model {
  sigma ~ cauchy(0, 10);
  alpha ~ normal(0, 10);
  beta ~ normal(0, 10);
  lpsa ~ normal(alpha + beta[1] * lcavol + beta[2] * lweight + beta[3] * gleason, sigma);
}
