// For each class of infection, the log odds against being uninfected are
//   intercept + covariates * beta + field(site){{ " + tau * nugget(site)" if has_nugget }}.
// Each field is a Gaussian process whose covariance at distance d km is
{% if smoothness == 0.5 %}
//   sigma^2 exp(-d / phi),
{% else %}
//   sigma^2 (1 + d / phi) exp(-d / phi),
{% endif %}
// in Vecchia's form: each site is normal given its nearest neighbours among the sites before it.
data {
  int R;  // rows
  int N;  // sites
  int C;  // classes of infection
  int K;  // covariates
  array[R] int site;
{% if classes == 1 %}
  array[R] int examined;
  array[R] int infected;
{% else %}
  array[R, C + 1] int counts;  // the uninfected come first
{% endif %}
{% if has_covariates %}
  matrix[R, K] x;  // less `centre`, over `spread`
  vector[K] centre;
  vector[K] spread;
{% endif %}

  // The neighbours' weights are a blend of P patterns. The blend is a Chebyshev series in log phi.
  int M;
  int P;
  int J;
  vector[2] phi_limits;
  array[N * M] int members;
  matrix[N * M, P] patterns;
  matrix[P, J] blends;
  vector[J] log_determinant;

  // A normal approximation to the counts. It sets the coordinates, and so only the speed.
  array[C] matrix[N, N] basis;
  array[C] matrix[N, J] log_spectrum;
  array[C] vector[N] mode_reading;
  array[C] matrix[N, K + 1] mode_x;
{% if has_nugget %}
  vector[C] usual_tau;  // at which each mode's reading has unit noise
  array[C] vector[N] surprise;  // a site's reading, less what the other sites predict
  array[C] vector[N] doubt;  // the variance of that prediction, for unit signal
  array[C] vector[N] reading;
  array[C] vector[N] information;
  array[C] matrix[N, K + 1] site_x;
{% endif %}
}
transformed data {
  vector[J] orders = linspaced_vector(J, 0, J - 1);
}
parameters {
  vector{{ priors.intercept.stan_bounds }}[C] level;  // at the covariates' centres
{% if has_covariates %}
  array[C] vector{{ priors.beta.stan_bounds }}[K] slope;  // for each `spread`
{% endif %}
  vector{{ priors.sigma.stan_bounds }}[C] sigma;
  vector{{ priors.phi.stan_bounds }}[C] phi;
  array[C] vector[N] field_raw;
{% if has_nugget %}
{% if tau_is_free %}
  vector[C] tau_raw;
{% else %}
  vector{{ priors.tau.stan_bounds }}[C] tau;
{% endif %}
  array[C] vector[N] nugget_raw;
{% endif %}
}
transformed parameters {
  array[C] vector[J] chebyshev;
  array[C] vector[N] field;
{% if has_nugget %}
  array[C] vector[N] nugget;
{% endif %}
{% if tau_is_free %}
  vector[C] tau = 0.1 * log1p_exp(tau_raw);  // on a log scale, a small tau has a long tail
  jacobian += sum(log_inv_logit(tau_raw));
{% endif %}
  for (c in 1:C) {
    real position = 2 * log(phi[c] / phi_limits[1]) / log(phi_limits[2] / phi_limits[1]) - 1;
    chebyshev[c] = cos(orders * acos(position));

    vector[K + 1] fixed = {% if has_covariates %}append_row(level[c], slope[c]){% else %}[level[c]]'{% endif %};
    vector[N] log_signal = 2 * log(sigma[c]) + log_spectrum[c] * chebyshev[c];
    vector[N] share = inv_logit(log_signal);
    vector[N] modes = share .* (mode_reading[c] - mode_x[c] * fixed) + sqrt(share) .* field_raw[c];
    field[c] = basis[c] * modes;
    jacobian += 0.5 * sum(log(share));
{% if has_nugget %}

    // Site by site, the field moves to where this tau would put it.
    vector[N] prior = doubt[c] * exp(mean(log_signal));
    vector[N] usual_noise = inv(information[c]) + square(usual_tau[c]);
    vector[N] noise = inv(information[c]) + square(tau[c]);
    vector[N] usual_pull = usual_noise ./ (usual_noise + prior);
    vector[N] pull = noise ./ (noise + prior);
    vector[N] stretch = sqrt(pull ./ usual_pull);
    vector[N] seen = reading[c] - site_x[c] * fixed;
    vector[N] left = pull .* surprise[c] + stretch .* (seen - field[c] - usual_pull .* surprise[c]);
    field[c] = seen - left;
    jacobian += sum(log(stretch));

    vector[N] unknown = inv(1 + square(tau[c]) * information[c]);
    nugget[c] = tau[c] * unknown .* information[c] .* left + sqrt(unknown) .* nugget_raw[c];
    jacobian += 0.5 * sum(log(unknown));
{% endif %}
  }
}
model {
  level ~ {{ priors.intercept.stan }};
  sigma ~ {{ priors.sigma.stan }};
  phi ~ {{ priors.phi.stan }};
{% if has_nugget %}
  tau ~ {{ priors.tau.stan }};
{% endif %}
  array[C] vector[R] log_odds;
  for (c in 1:C) {
    vector[P] blend = blends * chebyshev[c];
    matrix[N, M] weights = to_matrix(patterns * blend, N, M);
    vector[N] residual = rows_dot_product(weights, to_matrix(field[c][members], N, M));
    target += dot_product(log_determinant, chebyshev[c]) - N * log(sigma[c])
              - 0.5 * dot_self(residual) / square(sigma[c]);
    vector[N] effect = level[c] + field[c]{% if has_nugget %} + tau[c] * nugget[c]{% endif %};
{% if has_nugget %}
    target += -0.5 * dot_self(nugget[c]);
{% endif %}
{% if has_covariates %}
    slope[c] ~ {{ priors.beta.stan }};
{% endif %}
    log_odds[c] = effect[site]{% if has_covariates %} + x * slope[c]{% endif %};
  }
{% if classes == 1 %}
  infected ~ binomial_logit(examined, log_odds[1]);
{% else %}
  for (r in 1:R) {
    counts[r] ~ multinomial_logit([0{% for c in range(classes) %}, log_odds[{{ c + 1 }}, r]{% endfor %}]');
  }
{% endif %}
}
generated quantities {
  vector[C] practical_range = {{ reach }} * phi;  // km, at which the correlation falls to 0.05
  vector[C] intercept = level;
{% if has_covariates %}
  array[C] vector[K] beta;  // for one of the covariate's own units
  for (c in 1:C) {
    beta[c] = slope[c] ./ spread;
    intercept[c] -= dot_product(centre, beta[c]);
  }
{% endif %}
}
