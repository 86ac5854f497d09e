{% import "roc/classes.stan" as classes %}
{% set joins = correlated and tests and tests_join %}
// Markers that are normal in the healthy (class 1) and in the diseased (class 2).
data {
{{ classes.data(tests) -}}
{{ "" }}  matrix[N, M] centred;  // the marker{{ "'s log" if transform != "none" }}, less its mean
  vector[M] slope;  // standardises it, and makes it rise towards disease
  vector<lower=0>[M] least_sd;  // so that no class shrinks onto values tied by rounding
  array[N, M] int<lower=0, upper=3> kind;  // 0 missing, 1 measured, 2 below this, 3 above this
{% if correlated and unseen %}
  int<lower=1> U;
  array[N, M] int<lower=0, upper=U> unseen;  // numbers the values that were not measured
{% endif %}
{% if joins and tests > 1 %}
  int<lower=1> Q;  // Gauss-Hermite quadrature
  vector[Q] node;
  vector[Q] node_weight;
{% endif %}
}
parameters {
{{ classes.parameters(beliefs) -}}
{{ "" }}  vector{{ priors.healthy_mean.stan_bounds }}[M] healthy_mean;
  vector{{ priors.shift.stan_bounds }}[M] shift;
  array[2] vector<lower=least_sd>[M] sigma;
{% if transform == "box-cox" %}
  vector{{ priors.power.stan_bounds }}[M] power;
{% endif %}
{% if correlated %}
  array[2] cholesky_factor_corr[M{{ " + 1" if joins }}] L;{{ "  // the last variable is r, which the binary tests share" if joins }}
{% if unseen %}
  vector[U] imputed;  // a missing value, or a transform of the distance beyond a limit
{% endif %}
{% endif %}
{% if joins %}
  vector<lower=0>[2] loading;
{% endif %}
}
transformed parameters {
{{ classes.definitions(beliefs, tests) -}}
{{ "" }}  array[2] vector[M] mu = {healthy_mean, healthy_mean + shift};
  vector[M] auc = Phi(shift ./ sqrt(square(sigma[1]) + square(sigma[2])));
{% if joins %}
  array[2] vector[J] intercept;  // gives each test its marginal accuracy
  for (d in 1:2) intercept[d] = inv_Phi(positive_rate[d]) * sqrt(1 + square(loading[d]));
{% endif %}
  matrix[N, 2] evidence = rep_matrix(0, N, 2);  // the log likelihood in each class
  for (i in 1:N) {
    vector[M] y;
    for (m in 1:M) {
{% if transform == "box-cox" %}
      y[m] = slope[m] * expm1(power[m] * centred[i, m]) / power[m];  // centring cancels the Jacobian
{% else %}
      y[m] = slope[m] * centred[i, m];
{% endif %}
{% if correlated and unseen %}
      if (kind[i, m] == 0) y[m] = imputed[unseen[i, m]];
      if (kind[i, m] > 1) y[m] += (2 * kind[i, m] - 5) * log1p_exp(4 * imputed[unseen[i, m]]) / 4;
{% endif %}
    }
    for (d in 1:2) {
{% if correlated %}
      vector[M] z;  // each marker's surprise, given those before it
      for (m in 1:M) {
        real rest = (y[m] - mu[d, m]) / sigma[d, m];
        for (k in 1:(m - 1)) rest -= L[d, m, k] * z[k];
        z[m] = rest / L[d, m, m];
        evidence[i, d] += -0.5 * square(z[m]) - log(sigma[d, m] * L[d, m, m]);
      }
{% else %}
      for (m in 1:M) {
        real z = (y[m] - mu[d, m]) / sigma[d, m];
        if (kind[i, m] == 1) evidence[i, d] += -0.5 * square(z) - log(sigma[d, m]);
        if (kind[i, m] > 1) evidence[i, d] += std_normal_lcdf(kind[i, m] == 2 ? z : -z);
      }
{% endif %}
{% if joins %}
      // A test is positive with chance Phi(intercept + loading r), and r is normal given the markers.
      real push = 0;
      for (m in 1:M) push += loading[d] * L[d, M + 1, m] * z[m];
      real spread = loading[d] * L[d, M + 1, M + 1];
{% if tests == 1 %}
      if (result[i, 1] != 0)
        evidence[i, d] += std_normal_lcdf(result[i, 1] * (intercept[d, 1] + push) / sqrt(1 + square(spread)));
{% else %}
      vector[Q] chance = node_weight;
      for (j in 1:J)
        if (result[i, j] != 0) chance .*= Phi(result[i, j] * (intercept[d, j] + push + spread * node));
      evidence[i, d] += log(sum(chance) + 1e-300);
{% endif %}
{% elif tests %}
{{ classes.independent_tests() -}}
{% endif %}
    }
  }
}
model {
{{ classes.priors(beliefs) -}}
{% for name in priors if name != "sigma" %}
  {{ name }} ~ {{ priors[name].stan }};
{% endfor %}
  for (d in 1:2) {
    sigma[d] ~ {{ priors.sigma.stan }};
{% if correlated %}
    L[d] ~ lkj_corr_cholesky(2);
{% endif %}
  }
{% if joins %}
  loading ~ normal(0, 1);
{% endif %}
{% if correlated and unseen %}
  for (i in 1:N)
    for (m in 1:M)
      if (kind[i, m] > 1) target += log_inv_logit(4 * imputed[unseen[i, m]]);  // the Jacobian
{% endif %}
{% if tests and not is_anchored %}
{{ classes.label_rule(tests) -}}
{% endif %}
{{ classes.likelihood(is_panel) -}}
}
generated quantities {
{{ classes.outputs(markers) -}}
{% if markers > 1 %}
  // The best linear score.
{% if correlated %}
  array[2] matrix[M, M] correlation;
  for (d in 1:2) correlation[d] = multiply_lower_tri_self_transpose(L[d, 1:M, 1:M]);
  vector[M] score_weight = mdivide_left_spd(
    quad_form_diag(correlation[1], sigma[1]) + quad_form_diag(correlation[2], sigma[2]), shift);
{% else %}
  vector[M] score_weight = shift ./ (square(sigma[1]) + square(sigma[2]));
{% endif %}
  real auc_combined = Phi(sqrt(dot_product(shift, score_weight)));
{% endif %}
}
