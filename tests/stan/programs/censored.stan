// In the manner of brms: censoring in its two forms, truncation, and autoregressive errors
data {
  int<lower=1> N;
  vector[N] Y;
  array[N] int<lower=-1,upper=2> cens;
  int<lower=1> K;
  matrix[N, K] X;
}
transformed data {
  array[N] int Jevent;
  array[N] int Jrcens;
  int Nevent = 0;
  int Nrcens = 0;
  for (n in 1:N) {
    if (cens[n] == 0) {
      Nevent += 1;
      Jevent[Nevent] = n;
    } else if (cens[n] == 1) {
      Nrcens += 1;
      Jrcens[Nrcens] = n;
    }
  }
}
parameters {
  vector[K] b;
  vector<lower=-1,upper=1>[1] ar;
  real<lower=0> sigma;
}
model {
  matrix[N, 1] Err = rep_matrix(0, N, 1);
  vector[N] err;
  vector[N] mu = X * b;
  for (n in 1:N) {
    err[n] = Y[n] - mu[n];
    for (i in 1:(n < N)) {
      Err[n + 1, i] = err[n + 1 - i];
    }
    mu[n] += Err[n, 1:1] * ar;
  }
  target += logistic_lpdf(Y[Jevent[1:Nevent]] | mu[Jevent[1:Nevent]], sigma);
  target += logistic_lccdf(Y[Jrcens[1:Nrcens]] | mu[Jrcens[1:Nrcens]], sigma);
  for (n in 1:N) {
    if (cens[n] == 0) {
      target += cauchy_lpdf(Y[n] | mu[n], sigma) - cauchy_lccdf(-9 | mu[n], sigma);
    } else if (cens[n] == 1) {
      target += cauchy_lccdf(Y[n] | mu[n], sigma);
    } else if (cens[n] == -1) {
      target += cauchy_lcdf(Y[n] | mu[n], sigma);
    } else if (cens[n] == 2) {
      target += log_diff_exp(cauchy_lcdf(Y[n] + 1 | mu[n], sigma), cauchy_lcdf(Y[n] | mu[n], sigma));
    }
  }
}
