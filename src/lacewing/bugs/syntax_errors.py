"""What is wrong with text that comes before or after the model."""

import re
from itertools import takewhile

from lacewing.errors import ModelError, Source
from lacewing.text.characters import likely_original, stray_character
from lacewing.text.stream import TokenStream
from lacewing.text.tokens import Token, words


def text_after_model(closing: Token, rest: list[Token]) -> ModelError:
    """Whatever follows the model is refused: to ignore data or statements would change answers."""
    text = words(rest[:200])
    advice = "Remove it, or start each of its lines with #."
    if re.search(r"\bmodel \{", text):
        advice = "It holds a second model. Give each model a file of its own."
    elif "~" in text or rest[-2].kind == "}":
        advice = "Look for a } too many, or a missing {, on or before that line."
    elif re.search(r"\blist \(|\[ [, 0-9]*\].* END\b|<- (c|structure) \(", text):
        advice = (
            "It looks like data or initial values. Move each to a file of its own, as in: "
            "lacewing run model.bug data.txt --inits inits.txt"
        )
    problem = f"This comes after the }} on line {closing.span.line} that ends the model."
    return ModelError(rest[0].span, problem, advice)


def no_model(source: Source, stream: TokenStream) -> ModelError:
    """The error for a text that has something else where `model {` should be."""
    rest = stream.tokens[stream.position :]
    if len(stream.tokens) == 1:
        return ModelError(source.name, "There is no model here: the text is empty or all comments.")
    text = words(rest)
    if re.search(r"(^| )model \{", text):
        for token in takewhile(lambda token: token.text != "model", rest):
            if token.kind == "stray" and likely_original(token.text) in ('"', "'"):
                return stray_character(stream.language, token)
        advice = "Only var and data blocks may come before the model. Start other lines with #."
    elif "~" in text:
        advice = "Put the statements inside model { ... }."
    else:
        advice = "There is no model block in this text. Is it a data file?"
    return stream.unexpected("model {", advice)
