"""Characters that belong to no token, and what they were before a PDF or an editor changed them."""

import unicodedata

from lacewing.errors import ModelError
from lacewing.text.tokens import Language, Token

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
_LOST = "It stands for a character that was lost in copying, often ~, ^ or -. Retype it."


def stray_character(language: Language, token: Token) -> ModelError:
    span, character = token.span, token.text
    shown = character
    if not (character.isascii() and character.isprintable()):
        code = f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".strip()
        shown = f"{character} ({code})" if character.isprintable() else code
    if character in language.advice:
        advice = language.advice[character]
    elif character == "\ufffd":
        advice = _LOST
    elif original := likely_original(character):
        advice = f"It probably stands for {original} and came from a PDF or a word processor. "
        advice += "Retype it."
    else:
        advice = "Remove it, or retype the line."
    place = f"The character {shown} in column {span.column}"
    return ModelError(span, f"{place} is not part of the {language.name} language.", advice)


def likely_original(character: str) -> str:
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
