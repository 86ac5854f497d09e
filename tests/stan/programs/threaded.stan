// In the manner of brms: a zero-inflated count, with threading
functions {
  array[] int sequence(int start, int end) {
    array[end - start + 1] int seq;
    for (n in 1:num_elements(seq)) {
      seq[n] = n + start - 1;
    }
    return seq;
  }
  real zero_inflated_neg_binomial_log_lpmf(int y, real eta, real phi, real zi) {
    if (y == 0) {
      return log_sum_exp(bernoulli_lpmf(1 | zi),
                         bernoulli_lpmf(0 | zi) + neg_binomial_2_log_lpmf(0 | eta, phi));
    } else {
      return bernoulli_lpmf(0 | zi) + neg_binomial_2_log_lpmf(y | eta, phi);
    }
  }
  real partial_log_lik_lpmf(array[] int seq, int start, int end, data array[] int Y,
                            data matrix X, vector b, real shape, real zi,
                            data array[] int J_1, data vector Z_1_1, vector r_1_1) {
    real ptarget = 0;
    int N = end - start + 1;
    vector[N] mu = rep_vector(0.0, N);
    mu += X[start:end] * b;
    for (n in 1:N) {
      int nn = n + start - 1;
      mu[n] += r_1_1[J_1[nn]] * Z_1_1[nn];
    }
    for (n in 1:N) {
      int nn = n + start - 1;
      ptarget += zero_inflated_neg_binomial_log_lpmf(Y[nn] | mu[n], shape, zi);
    }
    return ptarget;
  }
}
data {
  int<lower=1> N;
  array[N] int count;
  int<lower=1> K;
  matrix[N, K] X;
  int<lower=1> N_1;
  array[N] int<lower=1> J_1;
  vector[N] Z_1_1;
}
transformed data {
  int grainsize = 100;
  array[N] int seq = sequence(1, N);
}
parameters {
  vector[K] b;
  real<lower=0> shape;
  real<lower=0,upper=1> zi;
  vector<lower=0>[1] sd_1;
  array[1] vector[N_1] z_1;
}
transformed parameters {
  vector[N_1] r_1_1 = (sd_1[1] * (z_1[1]));
  real lprior = 0;
  lprior += inv_gamma_lpdf(shape | 0.4, 0.3);
  lprior += beta_lpdf(zi | 1, 1);
}
model {
  target += reduce_sum(partial_log_lik_lpmf, seq, grainsize, count, X, b, shape, zi, J_1, Z_1_1, r_1_1);
  target += lprior;
  target += std_normal_lpdf(z_1[1]);
}
