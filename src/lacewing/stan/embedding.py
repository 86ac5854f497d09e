"""Finds the Stan program in a user's text, which may be R code that holds it in a string."""

import re

from lacewing.errors import ModelError, Source
from lacewing.stan.tokens import BLOCKS, STAN, TYPE_WORDS
from lacewing.text.r_strings import only_program, programs_in_strings
from lacewing.text.tokens import Token, tokenize, verify_length, words

# These match tokens joined by spaces.
_OPENING = re.compile(rf"(?:{'|'.join(BLOCKS)}) \{{|#include")
_OWN_BLOCKS = "|".join(block for block in BLOCKS if block not in ("data", "model"))
_NOT_BUGS = re.compile(
    rf"(?:^|[;{{}}] )(?:{_OWN_BLOCKS}) \{{"
    rf"|[;{{}}] (?:{'|'.join(sorted(TYPE_WORDS))}) "
    r"(?:< (?:lower|upper|offset|multiplier)\b|"
    r"(?:\[ [^;~=<]{,999}? \] |\( [^;~]{,999}? \) )?[A-Za-z])"
    r'|\btarget \+=|\bincrement_log_prob \(|[;{}] (?:print|reject) \( "|#include\s*\S+\.stan'
)


def is_stan(source: Source) -> bool:
    """Whether the text has something that Stan has and BUGS lacks. It need not be correct."""
    verify_length(len(source.text), source.name)
    try:
        return _looks_like_stan(program_tokens(source))
    except ModelError:
        return _looks_like_stan(tokenize(STAN, source, 0, _without_quotes(source.text)))


def program_tokens(source: Source) -> list[Token]:
    tokens = tokenize(STAN, source)
    if not _opens_program(tokens) and (programs := programs_in_strings(STAN, source, _is_program)):
        return only_program(source, programs)
    return tokens


def _opens_program(tokens: list[Token]) -> bool:
    return bool(_OPENING.match(words(tokens[:3])))


def _looks_like_stan(tokens: list[Token]) -> bool:
    return bool(_NOT_BUGS.search(words(tokens)))


def _is_program(text: str, tokens: list[Token]) -> bool:
    return _opens_program(tokens) and _looks_like_stan(tokens)


def _without_quotes(text: str) -> str:
    return re.sub(r"""\\n|["']""", "\n;", text)
