"""The functions of Stan's reference that are left out, so that they can be refused by name."""

_TRANSFORMS = (
    "lower_bound upper_bound lower_upper_bound offset_multiplier ordered positive_ordered simplex "
    "sum_to_zero unit_vector stochastic_row stochastic_column corr_matrix cov_matrix "
    "cholesky_factor_corr cholesky_factor_cov unit_vectors"
)
_LAPLACE_FAMILIES = ("bernoulli_logit", "poisson_log", "neg_binomial_2_log")

_GROUPS = {
    "a function of complex numbers": (
        "to_complex get_real get_imag arg norm conj proj polar eigenvalues eigenvectors "
        "eigendecompose complex_schur_decompose complex_schur_decompose_t complex_schur_decompose_u"
    ),
    "a Fourier transform": "fft fft2 inv_fft inv_fft2",
    "a hypergeometric function": "hypergeometric_2F1 hypergeometric_3F2 hypergeometric_pFq",
    "a constraining transform called as a function": " ".join(
        f"{transform}_{way}"
        for transform in _TRANSFORMS.split()
        for way in ("constrain", "unconstrain", "jacobian")
    ),
    "part of the embedded Laplace approximation": " ".join(
        [
            "generate_laplace_options laplace_marginal laplace_marginal_tol laplace_latent_rng",
            "laplace_latent_tol_rng",
            *[
                f"laplace_{use}{tolerance}_{family}{suffix}"
                for use, suffixes in (("marginal", ("", "_lpmf", "_lupmf")), ("latent", ("_rng",)))
                for suffix in suffixes
                for tolerance in ("", "_tol")
                for family in _LAPLACE_FAMILIES
            ],
        ]
    ),
}

NOT_SUPPORTED: dict[str, str] = {
    name: what for what, names in _GROUPS.items() for name in names.split()
}
