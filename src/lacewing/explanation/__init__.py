"""Says what a model is and how it would be sampled, and draws its plate graph."""

from lacewing.explanation.document import FILES, Explanation, explain

__all__ = ["FILES", "Explanation", "explain"]
