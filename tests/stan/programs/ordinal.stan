// In the manner of brms: a cumulative and an adjacent-category response
functions {
  real cumulative_logit_lpmf(int y, real mu, real disc, vector thres) {
    int nthres = num_elements(thres);
    if (y == 1) {
      return log_inv_logit(disc * (thres[1] - mu));
    } else if (y == nthres + 1) {
      return log1m_inv_logit(disc * (thres[nthres] - mu));
    } else {
      return log_inv_logit_diff(disc * (thres[y] - mu), disc * (thres[y - 1] - mu));
    }
  }
  real acat_logit_lpmf(int y, real mu, real disc, vector thres) {
    int nthres = num_elements(thres);
    vector[nthres + 1] p = append_row(0, cumulative_sum(disc * (mu - thres)));
    return p[y] - log_sum_exp(p);
  }
}
data {
  int<lower=1> N;
  array[N] int rating;
  int<lower=1> K;
  matrix[N, K] X;
}
parameters {
  vector[K] b;
  ordered[2] Intercept;
}
transformed parameters {
  real disc = 1;
  real lprior = 0;
  lprior += student_t_lpdf(Intercept | 3, 0, 2.5);
}
model {
  vector[N] mu = rep_vector(0.0, N);
  mu += X * b;
  for (n in 1:N) {
    target += cumulative_logit_lpmf(rating[n] | mu[n], disc, Intercept);
    target += acat_logit_lpmf(rating[n] | mu[n], disc, Intercept);
    target += ordered_logistic_lpmf(rating[n] | mu[n], Intercept);
  }
  target += lprior;
}
