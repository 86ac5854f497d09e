"""Five of scikit-learn's classifiers, compared on rows that they have not seen."""

from lacewing.analyses.classify.analysis import classify

__all__ = ["classify"]
