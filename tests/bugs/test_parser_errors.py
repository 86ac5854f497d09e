"""What the parser says about text that is not a program."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lacewing.bugs.parser import dialect_of_text, parse_expression, parse_program
from lacewing.errors import ModelError, Source


def message(text):
    with pytest.raises(ModelError) as caught:
        parse_program(Source("m.bug", text), "jags")
    return str(caught.value)


def test_an_unclosed_bracket_is_reported_where_it_opens():
    assert message("model {\n  a <- b * (c[1] - 2\n\n  y ~ dpois(a)\n}") == (
        "m.bug, line 2: The ( in column 12 is never closed.\n"
        "    a <- b * (c[1] - 2\n"
        "             ^\n"
        "Add the missing )."
    )


def test_a_stray_character_gets_its_line_column_and_original():
    assert message("model {\n  tau <- 1 / sigma?2\n}") == (
        "m.bug, line 2: The character ? in column 19 is not part of the BUGS language.\n"
        "    tau <- 1 / sigma?2\n"
        "                    ^\n"
        "It often stands for ^ (or ~ or -) in text copied from a PDF. Retype the original."
    )


@pytest.mark.parametrize(
    ("statement", "column", "original"),
    [
        ("y \uff5e dexp(1)", 3, "~"),
        ("y \u223c dexp(1)", 3, "~"),
        ("y <\u2013 1", 4, "-"),
        ("y <- 1.0E\u22126", 10, "-"),
        ("y \u2190 1", 3, "<-"),
        ("y <- s\u02c62", 7, "^"),
        ("y <- s\u00b2", 7, "^2"),
        ("pro\ufb01t <- 1", 4, "fi"),
        ("\u03bb <- 1", 1, "lambda"),
        ("y <- \u00b5", 6, "mu"),
        ("y ~ dexp\uff081)", 9, "("),
        ("y <- \u201ca\u201d", 6, '"'),
    ],
)
def test_likely_originals(statement, column, original):
    said = message(f"model {{\n{statement}\n}}")
    assert said.startswith("m.bug, line 2:")
    assert f"in column {column} " in said
    assert f"stands for {original} and" in said


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("model {\n for (i in 1:N) {\n  y[i] <- 1\n a <- 1\n}", 2, "The { in column 17 is never"),
        ("model {\n a <- 1\n", 1, "The { in column 7 is never"),
        ("model {\n for (i in 1:N {\n y[i] <- 1 }\n}", 2, "The ( in column 6 is never"),
        ("model {\n a <- f(x[1)\n}", 2, "A ) comes where its ] should be"),
        ("model {\n a <- f(1))\n}", 2, "This ) closes nothing"),
        ("model {\n a <- 1 }\n b ~ dexp(1)\n}", 3, "a } too many"),
        ("model {\n a ~ dnorm(0 1)\n}", 2, "Expected a comma or ), but found 1"),
        ("model {\n a ~ dnorm(mean = 0, 1)\n}", 2, "Arguments go by position"),
        ("model {\n a ~ dnorm\n b <- 1 }", 2, "dnorm needs its parameters"),
        ("model {\n a <- 2 b\n c <- 1 }", 2, "missing between 2 and b"),
        ("model {\n a <- 2 (b + 1) }", 2, "missing between 2 and ("),
        ("model {\n a <- b +\n c <- 1 }", 3, "the statement before is complete"),
        ("model {\n a <- 1 < b < 2 }", 2, "cannot be chained"),
        ("model {\n a <- x[1][2] }", 2, "x[i, j]"),
        ("model {\n a ~ dexp(1) T(0) }", 2, "the comma stays"),
        ("model {\n a <- 1 T(0,) }", 2, "can only follow the distribution"),
        ("model {\n log(y) ~ dnorm(0, 1) }", 2, "Only a variable"),
        ("model {\n y(i, j) <- 1 }", 2, "square brackets"),
        ("model {\n for i in 1:N { } }", 2, "for (i in 1:N)"),
        ("model {\n if (a > 1) { b <- 1 } else { b <- 2 } }", 2, "ifelse"),
        ("model {\n b <- if (a) 1 else 2 }", 2, "step()"),
        ("model {\n /* note\n a <- 1 }", 2, "end it with */"),
        ("model {\n // note\n a <- 1 }", 2, "A comment starts with #"),
        ("model {\n D(C[1]) <- 1 }", 2, "A derivative is written D(C[1], t)"),
        ("model {\n F(x) <- 1 }", 2, "which are not supported yet"),
        ("model { a <- 1 }\nData\nlist(N = 3)", 2, "looks like data"),
        ("model { a <- 1 }\nIt\u2019s from a book.", 2, "start each of its lines with #"),
        ("model { a <- 1 }\nmodel { a <- 2 }", 2, "second model"),
        ("Rats\nmodel { a <- 1 }", 1, "Start other lines with #"),
        ('var x"; model { "', 1, "Expected model {"),
        ("y ~ dnorm(0, 1)", 1, "inside model { ... }"),
        ("list(N = 3)", 1, "Is it a data file?"),
        ('x <- 1\nm <- "model { a <- 1 }', 2, "quotation mark that opens this model"),
        ("x <- 1\nm <- \u201cmodel { a <- 1 }\u201d", 2, 'stands for "'),
        ('x <- 1\nm <- "model {\n a <- (1\n }"', 3, "never closed"),
        ('m <- paste0("model {\n a ~ dnorm(", mean, ", 1) }")', 1, "built from pieces"),
        ("m <- function() {\n for (i in 1:2) {\n  y[i] ~ dexp(1)\n}", 2, "never closed"),
        ("model { a <- " + "(" * 5000 + "1" + ")" * 5000 + " }", 1, "more than 100 deep"),
        ("model { a <- " + "f(x[" * 500, 1, "more than 100 deep"),
        ("model { " + "for (i in 1:2) {" * 500, 1, "more than 100 deep"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_mistakes(text, line, words):
    said = message(text)
    assert said.startswith(f"m.bug, line {line}:")
    assert words in said


def test_several_models_are_listed():
    text = 'a <- "model { x <- 1 }"\n\nb <- function() { y ~ dexp(1) }'
    assert "There are 2 models here: on line 1 and line 3." in message(text)


def test_an_expression_must_end():
    with pytest.raises(ModelError, match="Expected an operator, but found b"):
        parse_expression(Source("--set", "a b"), "jags")


PIECES = "model data var const for in function() T D x 1 ~ <- < - = : , ; ( ) [ ] { } \" ' # \\ ?"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["", "model {", "model { x ~ dexp(", 'm <- "model {', "function() { x ~ d("]),
    st.lists(st.sampled_from(PIECES.split()) | st.characters(), max_size=12),
)
def test_any_text_parses_or_is_explained(opening, pieces):
    source = Source("m.bug", " ".join([opening, *pieces]))
    with suppress(ModelError):
        parse_program(source, dialect_of_text(source) or "bugs")
