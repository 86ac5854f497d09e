"""Numbers as they are written in a sentence."""


def number(value: float) -> str:
    """Three significant digits, or all those of a whole number."""
    if not 1e-4 <= abs(value) < 1e7:
        return f"{value + 0.0:.3g}".replace("e+", "e").replace("e-0", "e-").replace("e0", "e")
    rounded = value if value == round(value) else float(f"{value:.3g}")
    return f"{rounded:,.10g}"
