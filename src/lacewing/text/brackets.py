"""Brackets that do not pair up. The cause often lies well before the place where parsing stops."""

from lacewing.errors import ModelError
from lacewing.text.tokens import Language, Token

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_WIDEST_INDENT = 200


def unpaired_bracket(language: Language, tokens: list[Token], position: int) -> ModelError | None:
    """The bracket, if any, that explains why parsing stopped at `tokens[position]`."""
    stop = tokens[position]
    opener = _unclosed(language, tokens)
    if opener and opener in tokens[:position] and (opener.kind != "{" or stop.kind == "end"):
        return _never_closed(_misindented_brace(tokens, opener), stop)
    if stop.kind in (")", "]") and _depth(tokens[: position + 1], stop.kind) < 0:
        return ModelError(
            stop.span, f"This {stop.text} closes nothing.", "Remove it, or add the opening bracket."
        )
    return None


def unclosed_brace(tokens: list[Token], opener: Token) -> ModelError:
    """The error for `tokens`, at whose end `opener` is still open."""
    return _never_closed(_misindented_brace(tokens, opener), opener)


def after_brackets(tokens: list[Token], position: int) -> int:
    """The position after the brackets that open at `position`, or `position` if none do."""
    depth = 0
    for place in range(position, len(tokens) - 1):
        depth += (tokens[place].kind in _CLOSERS) - (tokens[place].kind in _CLOSERS.values())
        if depth <= 0:
            return place + (place > position)
    return len(tokens) - 1


def _depth(tokens: list[Token], closer: str) -> int:
    return sum((_CLOSERS.get(token.kind) == closer) - (token.kind == closer) for token in tokens)


def _unclosed(language: Language, tokens: list[Token]) -> Token | None:
    """The first bracket found open where it cannot be."""
    opened: list[Token] = []
    for token in tokens:
        if token.kind in language.outside_brackets and opened and opened[-1].kind != "{":
            break
        if token.kind in _CLOSERS:
            opened.append(token)
        elif token.kind in _CLOSERS.values():
            if opened and _CLOSERS[opened[-1].kind] == token.kind:
                opened.pop()
            else:
                return opened[-1] if opened and opened[-1].kind != "{" else None
    return opened[-1] if opened else None


def _misindented_brace(tokens: list[Token], opener: Token) -> Token:
    """A loop that lacks its } takes the next one, which shows in the indentation."""
    opened = []
    for token in tokens if opener.kind == "{" else ():
        if token.kind == "{":
            opened.append(token)
        elif token.kind == "}" and opened:
            if _indent(token) < _indent(opened[-1]):
                return opened[-1]
            opened.pop()
    return opener


def _indent(token: Token) -> int:
    first = token.start - token.span.column + 1
    line = token.source.text[first : min(token.end, first + _WIDEST_INDENT)].expandtabs(4)
    return len(line) - len(line.lstrip())


def _never_closed(opener: Token, stop: Token) -> ModelError:
    span, closer = opener.span, _CLOSERS[opener.kind]
    advice = f"Add the missing {closer}."
    if stop.kind in (")", "]"):
        advice = f"A {stop.text} comes where its {closer} should be."
    return ModelError(span, f"The {opener.text} in column {span.column} is never closed.", advice)
