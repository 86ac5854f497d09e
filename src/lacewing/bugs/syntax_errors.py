"""Why a program does not parse. The cause often lies before the place where parsing stopped."""

import re
import unicodedata
from itertools import takewhile

from lacewing.bugs.tokens import Token
from lacewing.errors import ModelError, Source, Span

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LOOKALIKES = {
    "~": "\u223c\u02dc\u0303\u2053\u301c\u223d\u2248",
    "-": "\u00ad\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    "<-": "\u2190\u27f5\u21d0\u2b05",
    "^": "\u02c6\u0302\u2227\u2303",
    "*": "\u00d7\u00b7\u2217\u22c5\u2219\u204e",
    "/": "\u00f7\u2044\u2215",
    ":": "\u2236",
    "<=": "\u2264",
    ">=": "\u2265",
    "!=": "\u2260",
    '"': "\u201c\u201d\u201e",
    "'": "\u2018\u2019\u2032",
}
_ADVICE = {
    "?": "It often stands for ^ (or ~ or -) in text copied from a PDF. Retype the original.",
    "\ufffd": "It stands for a character that was lost in copying, often ~, ^ or -. Retype it.",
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


def unexpected(
    source: Source, tokens: list[Token], position: int, expected: str, advice: str = ""
) -> ModelError:
    """The error for a parser that needed `expected` at `tokens[position]`."""
    token = tokens[position]
    if token.kind == "stray":
        return _stray_character(source, token)
    opener = _unclosed_bracket(tokens)
    if opener and opener.start < token.start and (opener.kind != "{" or token.kind == "end"):
        return _never_closed(source, _misindented_brace(source, tokens, opener), token)
    if token.kind in (")", "]") and _depth(tokens[: position + 1], token.kind) < 0:
        return ModelError(
            _span(source, token),
            f"This {token.text} closes nothing.",
            "Remove it, or add the opening bracket.",
        )
    found = "the text ends" if token.kind == "end" else f"found {token.text}"
    return ModelError(
        _span(source, token),
        f"Expected {expected}, but {found}.",
        advice or _ADVICE.get(token.kind, ""),
    )


def text_after_model(source: Source, closing: Token, rest: list[Token]) -> ModelError:
    """Whatever follows the model is refused: to ignore data or statements would change answers."""
    words = " ".join(token.text for token in rest[:200])
    advice = "Remove it, or start each of its lines with #."
    if re.search(r"\bmodel \{", words):
        advice = "It holds a second model. Give each model a file of its own."
    elif "~" in words or rest[-2].kind == "}":
        advice = "Look for a } too many, or a missing {, on or before that line."
    elif re.search(r"\blist \(|\[ [, 0-9]*\].* END\b|<- (c|structure) \(", words):
        advice = (
            "It looks like data or initial values. Move each to a file of its own, as in: "
            "lacewing run model.bug data.txt --inits inits.txt"
        )
    problem = f"This comes after the }} on line {_span(source, closing).line} that ends the model."
    return ModelError(_span(source, rest[0]), problem, advice)


def no_model(source: Source, tokens: list[Token], position: int) -> ModelError:
    """The error for a text that has something else where `model {` should be."""
    rest = tokens[position:]
    if len(tokens) == 1:
        return ModelError(source.name, "There is no model here: the text is empty or all comments.")
    words = " ".join(token.text for token in rest)
    if re.search(r"(^| )model \{", words):
        for token in takewhile(lambda token: token.text != "model", rest):
            if token.kind == "stray" and token.text in _LOOKALIKES['"'] + _LOOKALIKES["'"]:
                return _stray_character(source, token)
        advice = "Only var and data blocks may come before the model. Start other lines with #."
    elif "~" in words:
        advice = "Put the statements inside model { ... }."
    else:
        advice = "There is no model block in this text. Is it a data file?"
    return unexpected(source, tokens, position, "model {", advice)


def _span(source: Source, token: Token) -> Span:
    return Span(source, token.start, token.end)


def _stray_character(source: Source, token: Token) -> ModelError:
    span, character = _span(source, token), token.text
    shown = character
    if not (character.isascii() and character.isprintable()):
        code = f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".strip()
        shown = f"{character} ({code})" if character.isprintable() else code
    if character in _ADVICE:
        advice = _ADVICE[character]
    elif original := _likely_original(character):
        advice = f"It probably stands for {original} and came from a PDF or a word processor. "
        advice += "Retype it."
    else:
        advice = "Remove it, or retype the line."
    problem = f"The character {shown} in column {span.column} is not part of the BUGS language."
    return ModelError(span, problem, advice)


def _likely_original(character: str) -> str:
    for original, lookalikes in _LOOKALIKES.items():
        if character in lookalikes:
            return original
    plain = unicodedata.normalize("NFKD", character)[: None if character.isalpha() else 1]
    name = unicodedata.name(plain[0], "")
    if name.startswith("GREEK") and "LETTER" in name:
        letter = name.split()[-1].lower().replace("lamda", "lambda")
        return letter.title() if "CAPITAL" in name else letter
    if unicodedata.decomposition(character).startswith("<super>"):
        return "^" + plain.replace("\u2212", "-")
    plain = plain.encode("ascii", "ignore").decode().strip()
    return "" if plain == character or "FRACTION" in unicodedata.name(character, "") else plain


def _depth(tokens: list[Token], closer: str) -> int:
    return sum((_CLOSERS.get(token.kind) == closer) - (token.kind == closer) for token in tokens)


def _unclosed_bracket(tokens: list[Token]) -> Token | None:
    """The first bracket found open where it cannot be. No ( or [ stays open across a ~."""
    opened: list[Token] = []
    for token in tokens:
        if token.kind in ("~", "{", "end") and opened and opened[-1].kind != "{":
            break
        if token.kind in _CLOSERS:
            opened.append(token)
        elif token.kind in _CLOSERS.values():
            if opened and _CLOSERS[opened[-1].kind] == token.kind:
                opened.pop()
            else:
                return opened[-1] if opened and opened[-1].kind != "{" else None
    return opened[-1] if opened else None


def _misindented_brace(source: Source, tokens: list[Token], opener: Token) -> Token:
    """A loop that lacks its } takes the next one, which shows in the indentation."""

    def indent(token: Token) -> int:
        line = source.text[source.text.rfind("\n", 0, token.start) + 1 : token.end].expandtabs(4)
        return len(line) - len(line.lstrip())

    opened = []
    for token in tokens if opener.kind == "{" else ():
        if token.kind == "{":
            opened.append(token)
        elif token.kind == "}" and opened:
            if indent(token) < indent(opened[-1]):
                return opened[-1]
            opened.pop()
    return opener


def _never_closed(source: Source, opener: Token, stop: Token) -> ModelError:
    span, closer = _span(source, opener), _CLOSERS[opener.kind]
    advice = f"Add the missing {closer}."
    if stop.kind in (")", "]"):
        advice = f"A {stop.text} comes where its {closer} should be."
    return ModelError(span, f"The {opener.text} in column {span.column} is never closed.", advice)
