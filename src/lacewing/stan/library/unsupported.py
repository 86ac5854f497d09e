"""The functions of Stan's reference that are left out, so that they can be refused by name."""

_GROUPS = {
    "a function of complex numbers": (
        "to_complex get_real get_imag arg norm conj proj polar eigenvalues eigenvectors "
        "eigendecompose complex_schur_decompose complex_schur_decompose_t complex_schur_decompose_u"
    ),
    "a Fourier transform": "fft fft2 inv_fft inv_fft2",
    "a hypergeometric function": "hypergeometric_2F1 hypergeometric_3F2 hypergeometric_pFq",
}

NOT_SUPPORTED: dict[str, str] = {
    name: what for what, names in _GROUPS.items() for name in names.split()
}
