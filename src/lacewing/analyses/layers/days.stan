{% set kind, priors = stage.kind, stage.priors %}
// Stage two: each day's estimate of a contrast is normal about its true course, with a known sd.
data {
  int<lower=3> D;  // days
  int<lower=1> S;  // series: the depths, and the mean over their range
  array[D] vector[S] estimate;
  array[D] vector<lower=0>[S] own_sd;  // the part of its error that is new each day
  array[D] vector<lower=0>[S] lasting_sd;  // and the part that the same sites repeat
  array[D - 1] vector<lower=0, upper=1>[S] carry;  // that part's correlation with the next day's
  array[D] vector<lower=0, upper=1>[S] is_seen;
  int<lower=1> P;
  matrix[D, P] x;  // {{ stage.term_names | join(", ") }}
{% if kind == "spline" %}
  int<lower=1> B;
  matrix[D, B] bend_basis;
  vector<lower=0>[B] bend_sd;
{% else %}
  vector<lower=0>[D] gap;  // since the day before, as a share of the whole span
{% endif %}
}
parameters {
  vector{{ priors.effect.stan_bounds }}[S * P] effect;
  vector{{ priors.change.stan_bounds }}[S] change;
{% if kind == "ar1" %}
  vector{{ priors.memory.stan_bounds }}[S] memory;  // the share of the span in which correlation falls to 1 / e
{% elif kind == "spline" %}
  matrix[S, B] bend;
{% endif %}
}
transformed parameters {
  matrix[S, D] regression = to_matrix(effect, S, P) * x'{{ " + bend * bend_basis'" if kind == "spline" }};
{% if kind != "spline" %}
  // A Kalman filter integrates out each day's departure from the regression.
  array[D] vector[S] kept;  // the share of the day before's departure that carries over
  array[D] vector[S] forecast;
  array[D] vector[S] forecast_variance;
  array[D] vector[S] filtered;
  array[D] vector[S] filtered_variance;
  for (t in 1:D) {
    kept[t] = {{ "exp(-gap[t] ./ memory)" if kind == "ar1" else "ones_vector(S)" }};
    if (t == 1) {
      forecast[t] = zeros_vector(S);
      forecast_variance[t] = {{ "square(change)" if kind == "ar1" else "zeros_vector(S)" }};
    } else {
{% if kind == "ar1" %}
      forecast[t] = kept[t] .* filtered[t - 1];
      forecast_variance[t] = square(change) + square(kept[t]) .* (filtered_variance[t - 1] - square(change));
{% else %}
      forecast[t] = filtered[t - 1];
      forecast_variance[t] = filtered_variance[t - 1] + gap[t] * square(change);
{% endif %}
    }
    vector[S] gain = is_seen[t] .* forecast_variance[t] ./ (forecast_variance[t] + square(own_sd[t]));
    filtered[t] = forecast[t] + gain .* (estimate[t] - regression[:, t] - forecast[t]);
    filtered_variance[t] = (1 - gain) .* forecast_variance[t];
  }
{% endif %}
}
model {
{% for name, prior in priors.items() %}
  {{ name }} ~ {{ prior.stan }};
{% endfor %}
{% if kind == "spline" %}
  for (j in 1:B) {
    bend[:, j] ~ normal(0, change * bend_sd[j]);
  }
{% endif %}
  for (t in 1:D) {
    for (s in 1:S) {
      if (is_seen[t, s] > 0) {
{% if kind == "spline" %}
        estimate[t, s] ~ normal(regression[s, t], own_sd[t, s]);
{% else %}
        estimate[t, s] ~ normal(regression[s, t] + forecast[t, s],
                                sqrt(forecast_variance[t, s] + square(own_sd[t, s])));
{% endif %}
      }
    }
  }
}
generated quantities {
  matrix[S, D] course = regression;
  {
    // Smoothing cannot tell the lasting error from the course, so it is added back whole.
    vector[S] lasting = to_vector(normal_rng(zeros_vector(S), 1));
{% if kind != "spline" %}
    vector[S] departure;
{% endif %}
    for (back in 1:D) {
      int t = D + 1 - back;
      if (t < D) {
        lasting = carry[t] .* lasting + sqrt(1 - square(carry[t])) .* to_vector(normal_rng(zeros_vector(S), 1));
      }
{% if kind != "spline" %}
      vector[S] noise = to_vector(normal_rng(zeros_vector(S), 1));
      if (t == D) {
        departure = filtered[t] + sqrt(filtered_variance[t]) .* noise;
      } else {
        vector[S] pull = kept[t + 1] .* filtered_variance[t] ./ forecast_variance[t + 1];
        departure = filtered[t] + pull .* (departure - forecast[t + 1])
                    + sqrt(filtered_variance[t] .* fmax(1 - pull .* kept[t + 1], 0)) .* noise;
      }
{% endif %}
      course[:, t] += lasting .* lasting_sd[t]{{ " + departure" if kind != "spline" }};
    }
  }
}
