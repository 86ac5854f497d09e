"""The tokens of BUGS and JAGS, and advice on those that are out of place."""

import re

from lacewing.text.tokens import Language

NAME = r"[A-Za-z][A-Za-z0-9._]*"

_TOKEN = re.compile(
    rf"""
      (?P<skip>    [\s\x1a]+ | \#[^\n\r]* | /\*.*?\*/ | %_% )  # %_% only lets R parse T(,)
    | (?P<name>    {NAME} )
    | (?P<number>  (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? L? )
    | (?P<string>  "[^"\n]*" )
    | (?P<symbol>  /\* | // | <- | [<>=!]= | && | \|\| | \*\* | %[*/]?%
                 | [-+*/^:<>=!~,;()\[\]{{}}] )
    | (?P<stray>   . )
    """,
    re.VERBOSE | re.DOTALL,
)
_ADVICE = {
    "?": "It often stands for ^ (or ~ or -) in text copied from a PDF. Retype the original.",
    "&": 'Write && for "and".',
    "|": 'Write || for "or", and abs(x) for an absolute value.',
    "%": "The operators with % are %*%, %% and %/%. A comment starts with #.",
    "$": "Give each column to the model under its own name, with no $.",
    "_": "A name starts with a letter.",
    "//": "A comment starts with #.",
    "/*": "This comment is never closed: end it with */.",
    "<-": "To compare with a negative number, put a space after <. "
    "Otherwise, see whether the statement before is complete.",
    "=": "Arguments go by position and have no names. To compare two values, write ==.",
}

BUGS = Language("BUGS", _TOKEN, outside_brackets=("~", "{"), advice=_ADVICE)
