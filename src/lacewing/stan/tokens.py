"""Stan's tokens and the words that open its blocks and declarations."""

import re

from lacewing.text.tokens import Language

BLOCKS = (
    "functions",
    "data",
    "transformed data",
    "parameters",
    "transformed parameters",
    "model",
    "generated quantities",
)
# How many sizes each type may take.
SIZE_COUNTS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["int", "real"], (0,)),
    **dict.fromkeys(["vector", "row_vector", "simplex", "unit_vector", "sum_to_zero_vector"], (1,)),
    **dict.fromkeys(["ordered", "positive_ordered"], (1,)),
    **dict.fromkeys(["corr_matrix", "cov_matrix", "cholesky_factor_corr"], (1,)),
    **dict.fromkeys(["matrix", "sum_to_zero_matrix"], (2,)),
    **dict.fromkeys(["row_stochastic_matrix", "column_stochastic_matrix"], (2,)),
    "cholesky_factor_cov": (1, 2),
}
BASIC_TYPES = ("int", "real", "vector", "row_vector", "matrix")
COMPLEX_TYPES = ("complex", "complex_vector", "complex_row_vector", "complex_matrix")
TYPE_WORDS = frozenset([*SIZE_COUNTS, *COMPLEX_TYPES, "array", "tuple"])
# Words that Stan reserved later are left out, because old programs use them as names.
RESERVED = frozenset(
    [*BASIC_TYPES, "void", "for", "in", "while", "if", "else", "break", "continue", "return"]
)

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
# There is no <- here, because a<-1 may be a comparison. "#include the intercept" is a comment.
_TOKEN = rf"""
      (?P<name>    [A-Za-z][A-Za-z0-9_]* )
    | (?P<include> \#include (?: [ \t]* (?:"[^"\n]+" | '[^'\n]+' | <[^>\n]+>)
                               | [ \t]+ \S+? (?=[ \t\r]* (?:\n | \Z | // | /\* | \#)) ) )
    | (?P<skip>    [\s\x1a]+ | (?:\#|//)[^\n\r]* | /\*.*?\*/ )
    | (?P<number>  (?:{_DIGITS}(?:\.(?:{_DIGITS})?)? | \.{_DIGITS})
                   (?:[eE][-+]?{_DIGITS})? (?:i\b)? )
    | (?P<string>  "[^"\n]*" )
    | (?P<symbol>  /\* | \*\* | \.[*/]=? | \.\^ | [-+*/<>=!]= | && | \|\| | %[*/]?%
                 | [-+*/%\\^'?:<>=!~|,;()\[\]{{}}] )
    | (?P<stray>   . )
"""

STAN = Language(
    name="Stan",
    token=re.compile(_TOKEN, re.VERBOSE | re.DOTALL),
    outside_brackets=(";", "~"),
    advice={
        "&": 'Write && for "and".',
        "|": 'Write || for "or". A single | follows the first argument of a density.',
        "$": "Give each column to the model under its own name, with no $.",
        "_": "A name starts with a letter.",
        ".": "A name cannot hold a dot. Write _ in its place.",
        '"': "A string ends with a second quotation mark on the same line.",
        "string": "Only print, reject and fatal_error take text.",
        "/*": "This comment is never closed: end it with */.",
        "**": "Write ^ for a power.",
        "%*%": "Write * for a matrix product.",
        "%%": "Write % for a remainder.",
        "=": "Arguments go by position and have no names. To compare two values, write ==.",
    },
)
