"""A cursor over tokens, for a recursive-descent parser to build on."""

from collections.abc import Callable
from typing import TypeVar

from lacewing.errors import ModelError, Span
from lacewing.text.brackets import unpaired_bracket
from lacewing.text.characters import stray_character
from lacewing.text.tokens import Language, Token

DEEPEST_NESTING = 100

_Item = TypeVar("_Item")


class TokenStream:
    def __init__(self, language: Language, tokens: list[Token]) -> None:
        self.language, self.tokens = language, tokens
        self.position = 0
        self.nested = _Nesting(self)

    def peek(self, ahead: int = 0) -> Token:
        try:
            return self.tokens[self.position + ahead]
        except IndexError:
            return self.tokens[-1]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, kind: str) -> Token | None:
        return self.take() if self.peek().kind == kind else None

    def accept_word(self, word: str) -> Token | None:
        return self.take() if self.peek().text == word else None

    def expect(self, kind: str, description: str = "", advice: str = "") -> Token:
        if self.peek().kind != kind:
            raise self.unexpected(description or kind, advice)
        return self.take()

    def separated(self, item: Callable[[], _Item], closer: str) -> tuple[_Item, ...]:
        """One item or more with commas between, up to and including `closer`."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        self.expect(closer, f"a comma or {closer}")
        return tuple(items)

    def span_from(self, first: Token) -> Span:
        """From `first` to the last token taken, if that is in the same file."""
        last = self.peek(-1)
        end = last.end if last.source is first.source and last.end > first.end else first.end
        return Span(first.source, first.start, end)

    def underlying_mistake(self) -> ModelError | None:
        """A stray character or an unpaired bracket that explains why parsing stopped here."""
        if self.peek().kind == "stray":
            return stray_character(self.language, self.peek())
        return unpaired_bracket(self.language, self.tokens, self.position)

    def unexpected(self, expected: str, advice: str = "") -> ModelError:
        token = self.peek()
        found = "the text ends" if token.kind == "end" else f"found {token.text}"
        return self.underlying_mistake() or ModelError(
            token.span,
            f"Expected {expected}, but {found}.",
            advice or self.language.advice.get(token.kind, ""),
        )


class _Nesting:
    """Entered at each level of recursion, so that Python's stack never overflows."""

    def __init__(self, stream: TokenStream) -> None:
        self._stream, self._depth = stream, 0

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth > DEEPEST_NESTING:
            raise ModelError(
                self._stream.peek().span,
                f"Brackets, loops and powers are nested more than {DEEPEST_NESTING} deep here.",
                "Give the inner parts names of their own.",
            )

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
