"""The trees that programs parse to, written back with every bracket explicit."""

import pytest

from lacewing.bugs.parser import dialect_of_text, parse_expression, parse_program
from lacewing.bugs.syntax import Call, Logical, Loop, Name, Number, Stochastic
from lacewing.errors import Source


def show(node):
    match node:
        case None:
            return ""
        case tuple():
            return "; ".join(map(show, node))
        case Number():
            return f"{node.value:g}"
        case Name(subscripts=()):
            return node.name
        case Name():
            return f"{node.name}[{','.join(map(show, node.subscripts))}]"
        case Call():
            return f"({' '.join([node.function, *map(show, node.arguments)])})"
        case Logical():
            return f"{node.link or ''} {show(node.target)} <- {show(node.value)}".strip()
        case Stochastic():
            bounds = "".join(f" {b.kind}({show(b.lower)},{show(b.upper)})" for b in node.bounds)
            return f"{show(node.target)} ~ {show(node.distribution)}{bounds}"
        case Loop():
            return f"for {node.counter} {show(node.values)} {{{show(node.body)}}}"


def parse(text, dialect="jags"):
    return parse_program(Source("model.bug", text), dialect)


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a - b - c", "(- (- a b) c)"),
        ("a + b * c / d", "(+ a (/ (* b c) d))"),
        ("-2^2", "(- (^ 2 2))"),
        ("2^3**2", "(^ 2 (^ 3 2))"),
        ("2^-1*4", "(* (^ 2 (- 1)) 4)"),
        ("beta * -0.5", "(* beta (- 0.5))"),
        ("+a", "a"),
        ("!a > b && c || d", "(|| (&& (! (> a b)) c) d)"),
        ("a < -3", "(< a (- 3))"),
        ("a * B %*% c %% 2 %/% 3", "(* a (%/% (%% (%*% B c) 2) 3))"),
        ("f(1.0E-6, .5, 5., 1L, 2.e+1)", "(f 1e-06 0.5 5 1 20)"),
        ("x.y_1[i, , g[j]] + z[]", "(+ x.y_1[i,,g[j]] z[])"),
    ],
)
@pytest.mark.parametrize("dialect", ["bugs", "jags"])
def test_expression(text, tree, dialect):
    assert show(parse_expression(Source("--set", text), dialect)) == tree


@pytest.mark.parametrize(
    ("text", "bugs", "jags"),
    [
        ("1:n+m", "(: 1 (+ n m))", "(+ (: 1 n) m)"),
        ("2*k:n", "(: (* 2 k) n)", "(* 2 (: k n))"),
        ("-1:n^2", "(: (- 1) (^ n 2))", "(: (- 1) (^ n 2))"),
    ],
)
def test_the_dialect_decides_how_tightly_a_range_binds(text, bugs, jags):
    assert show(parse_expression(Source("--set", text), "bugs")) == bugs
    assert show(parse_expression(Source("--set", text), "jags")) == jags


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a <- b c = d;; pi < -3.14", "a <- b; c <- d; pi <- 3.14"),
        ("a <- b # \u03c3?\n - /* } */ c", "a <- (- b c)"),
        ("a <- b logit(p[i]) <- a", "a <- b; logit p[i] <- a"),
        ("y ~ dnorm(0,1) T[1] <- 2", "y ~ (dnorm 0 1); T[1] <- 2"),
        ("y ~ dnorm(0,1)T(0,)C(,C) I ~ dflat", "y ~ (dnorm 0 1) T(0,) C(,C); I ~ (dflat)"),
        ("y ~ dflat() %_% I(,) z ~ dexp(1);T(1,2)", "y ~ (dflat) I(,); z ~ (dexp 1) T(1,2)"),
        ("data <- model var <- D[t] for <- in", "data <- model; var <- D[t]; for <- in"),
        ("for (i in v[]) { for (j in 1:i) x[j] <- i }", "for i v[] {for j (: 1 i) {x[j] <- i}}"),
        ("\ufeffal\u200bpha\u00a0<-\u200b1", "alpha <- 1"),
        ("", ""),
    ],
)
def test_statements(text, tree):
    assert show(parse(f"model {{ {text} }}").model) == tree


def test_var_and_data_blocks():
    program = parse("var x[N, 2], model; data { N <- 3 } model { model <- 1 }")
    assert show(program.declarations) == "x[N,2]; model"
    assert (show(program.data), show(program.model)) == ("N <- 3", "model <- 1")


def test_classic_bugs_headers():
    text = 'model line; const N = 5; var x[N]; data x in "a.dat"; inits in "a.in"; { a <- 1 }'
    program = parse(text)
    assert (show(program.data), show(program.model)) == ("N <- 5", "a <- 1")
    assert dialect_of_text(Source("", text)) == "bugs"


def test_spans_cover_the_text_as_written():
    [statement] = parse("\u200bmodel {\n  y\u200b[1] <- (a + b) * f(c)\u200b\n}").model
    assert (statement.span.line, statement.span.column) == (2, 3)
    assert statement.value.span.text == "(a + b) * f(c)"
    assert [part.span.text for part in statement.value.arguments] == ["a + b", "f(c)"]


def test_a_long_sum_needs_no_deep_stack():
    text = " + ".join(["x"] * 20_000)
    assert parse_expression(Source("", text), "jags").span.end == len(text)


@pytest.mark.parametrize(
    "template",
    [
        "jags.mod <- function(){\n# it's\n@\n}\ninits <- function() { list(y = 0) }",
        "m = function() {\nmodel {\n@\n} }",
        "run <- function(d) {\nm <- function() {\n@ }\nlm(y ~ x) }",
        'library(rjags) # "\nmodelstring = " model {\n@ }"\njags.model(textConnection(s))',
        "model <- '\nmodel { # it\\'s\n@ }'",
        'data <- list(N = 3)\nsink("model.txt")\ncat("model{ # \\"a\\"\\n\\t@\\n}", fill = TRUE)',
        'f <- function() {\nwriteLines("model {\n@ }", "m.bug") }',
        'm <- r"(\nmodel { # "a"\n@ })"',
        '# old <- "model { z ~ dexp(1) }"\n"model {\n@ }"',
    ],
)
def test_programs_inside_r(template):
    [statement] = parse(template.replace("@", "y ~ dnorm(0, 1) %_% T(0,)")).model
    assert show(statement) == "y ~ (dnorm 0 1) T(0,)"
    assert (statement.span.line, statement.distribution.span.text) == (3, "dnorm(0, 1)")


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("var x; model { x <- 1 }", "jags"),
        ("data { n <- 1 } model { }", "jags"),
        ("model { x <- A %*% b }", "jags"),
        ("model { x <- a < -1 }", "jags"),
        ("model { x < -1 }", "bugs"),
        ("model { x ~ dexp(1) C(1,) }", "bugs"),
        ("model { D(x[1], t) <- 1 }", "bugs"),
        ("model { var <- a^2 data ~ dexp(C[1]) T(1,) I(,2) } # a > b", None),
        ("not a program", None),
    ],
)
def test_dialect_of_text(text, dialect):
    assert dialect_of_text(Source("", text)) == dialect
