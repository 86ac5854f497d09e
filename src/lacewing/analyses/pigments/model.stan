// Each sample's pigments are the sum over taxa of an amount times that taxon's ratios.
data {
  int N;                   // samples
  int K;                   // taxa
  int P;                   // pigments; the last is the one that the ratios are relative to
  matrix[N, P] measured;
  vector[P] weight;        // errors have an sd of tau / weight
  matrix[K, P] stated;     // the prior's means, which stand where a ratio is not free
{% if has_free_ratios %}
  int M;                   // free ratios
  array[M] int<lower=1, upper=K> taxon;
  array[M] int<lower=1, upper=P> pigment;
  vector[M] ratio_mean;
  vector[M] ratio_sd;
{% endif %}
}
parameters {
{% if has_free_ratios %}
  vector<lower=0>[M] ratio;
{% endif %}
  real{{ priors.tau.stan_bounds }} tau;
{% if is_learned %}
  simplex[K] typical;      // how common each taxon is in these waters
  vector<lower=0.25>[K] steadiness;  // below 1, a taxon is mostly absent and sometimes blooms
{% endif %}
  matrix[N, K] z;          // each amount's distance from its best fit, in standard errors
}
transformed parameters {
{% if not is_learned %}
  vector[K] typical = rep_vector(1.0 / K, K);
  vector[K] steadiness = rep_vector(1, K);
{% endif %}
  matrix[K, P] ratios = stated;
  matrix[N, K] amount;
  real log_jacobian = 0;
{% if has_free_ratios %}
  for (m in 1:M) ratios[taxon[m], pigment[m]] = ratio[m];
{% endif %}
  {
    // An exact change of variables, which alters no probability. Given the ratios and tau, the
    // amounts are nearly normal, cut at 0. Each is placed around its fit given the later taxa, so
    // that z is near a standard normal however alike the taxa are and however small tau is.
    matrix[K, P] signature = diag_post_multiply(ratios, weight / tau);
    vector[K] prior_precision = inv_square(typical * mean(measured[:, P]));
    matrix[K, K] L = cholesky_decompose(add_diag(tcrossprod(signature), prior_precision));
    matrix[N, K] projected = diag_post_multiply(measured, weight / tau)
                             * mdivide_left_tri_low(L, signature)';
    for (back in 1:K) {
      int k = K + 1 - back;
      vector[N] fit = projected[:, k];
      for (later in (k + 1):K) fit -= L[later, k] * amount[:, later];
      vector[N] positive = exp(asinh(fit / 2));
      vector[N] x = positive - log1p(inv(positive)) + z[:, k];
      amount[:, k] = log1p_exp(x) / L[k, k];
      log_jacobian += sum(log_inv_logit(x)) - N * log(L[k, k]);
    }
  }
  vector[N] total = amount * rep_vector(1, K);
}
model {
{% if has_free_ratios %}
  ratio ~ normal(ratio_mean, ratio_sd);
{% endif %}
  tau ~ {{ priors.tau.stan }};
{% if is_learned %}
  steadiness ~ lognormal(0, 1);
{% endif %}
  // A sample's amounts are its total times its shares. The shares are independent gammas, with
  // means `typical` and shapes `steadiness`, scaled to sum to 1.
  total ~ {{ priors.total.stan }};
  vector[K] rate = steadiness ./ typical;
  target += N * (lgamma(sum(steadiness)) - sum(lgamma(steadiness)) + dot_product(steadiness, log(rate)));
  target += log(amount) * (steadiness - 1) - sum(steadiness) * log(amount * rate) + log(total);
  target += log_jacobian;
  for (j in 1:P) measured[:, j] ~ normal(amount * ratios[:, j], tau / weight[j]);
}
generated quantities {
  matrix[N, K] share = diag_pre_multiply(inv(total), amount);
  row_vector[K] mean_share = rep_row_vector(1.0 / N, N) * share;
}
