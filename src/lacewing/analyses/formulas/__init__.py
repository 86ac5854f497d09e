"""R's model formulas, as design matrices. Nothing in a formula is ever run as Python.

formula = parse_formula("y ~ age * sex + (1 | site)")  # or "~ age", with no response
terms = expand(formula, table)
table, notes = complete_rows(table, terms.columns)
design = Design(terms)
rows = design.rows(table)  # a later table is coded the same way
"""

from lacewing.analyses.formulas.design import Design, Rows, complete_rows
from lacewing.analyses.formulas.syntax import Formula, parse_formula
from lacewing.analyses.formulas.terms import INTERCEPT, Terms, expand

__all__ = [
    "INTERCEPT",
    "Design",
    "Formula",
    "Rows",
    "Terms",
    "complete_rows",
    "expand",
    "parse_formula",
]
