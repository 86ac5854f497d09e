// BYM2 as it is usually written, with both fields non-centred (Riebler and others 2016).
data {
  int<lower=2> N;
  int<lower=1> M;
  array[M] int<lower=1, upper=N> node1;
  array[M] int<lower=1, upper=N> node2;
  vector<lower=0>[M] edge_scale;
  vector<lower=0>[N] expected;
  array[N] int<lower=0> observed;
}
transformed data {
  vector[N] log_expected = log(expected);
}
parameters {
  real intercept;
  real<lower=0> sigma;
  real<lower=0, upper=1> rho;
  sum_to_zero_vector[N] u;
  vector[N] v;
}
transformed parameters {
  vector[N] b = intercept + sigma * sqrt(rho / edge_scale[1]) * u + sigma * sqrt(1 - rho) * v;
}
model {
  intercept ~ std_normal();
  sigma ~ std_normal();
  rho ~ beta(0.5, 0.5);
  v ~ std_normal();
  target += -0.5 * dot_self(u[node1] - u[node2]);
  observed ~ poisson_log(log_expected + b);
}
generated quantities {
  vector[N] RR = exp(b);
}
