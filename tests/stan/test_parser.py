import dataclasses

import pytest

from lacewing.data import read_source
from lacewing.errors import ModelError, Source
from lacewing.stan import syntax
from lacewing.stan.parser import is_stan, parse_program
from lacewing.text.stream import DEEPEST_NESTING

SMALL = "data { int N; } parameters { real mu; } model { mu ~ normal(0, N); }"


def parse(text):
    return parse_program(Source("m.stan", text))


def show(node):
    """A tree as nested brackets, without its spans."""
    match node:
        case syntax.Literal():
            return repr(node.value)
        case syntax.Name():
            return node.name
        case syntax.Call():
            return f"({' '.join([node.function, *map(show, node.arguments)])})"
        case syntax.Node() | syntax.Program():
            parts = [show(getattr(node, field.name)) for field in dataclasses.fields(node)[1:]]
            while parts and parts[-1] in ("_", "[]"):
                parts.pop()
            return f"{type(node).__name__}({' '.join(parts)})"
        case tuple():
            return f"[{' '.join(map(show, node))}]"
    return "_" if node is None else str(node)


def statements(text):
    return show(parse(f"transformed data {{\n{text}\n}}").transformed_data)[1:-1]


def expression(text):
    return parse(f"model {{ x = {text}; }}").model[0].value


def message(text):
    with pytest.raises(ModelError) as caught:
        parse(text)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a - b - c * d", "(- (- a b) (* c d))"),
        ("-a^b", "(- (^ a b))"),
        ("a^-b * c", "(* (^ a (- b)) c)"),
        ("a .^ b ^ c", "(.^ a (^ b c))"),
        ("-a' * b^c'", "(* (- (' a)) (^ b (' c)))"),
        ("a * b .* c ./ d % e", "(% (./ (.* (* a b) c) d) e)"),
        ("a * b \\ c", "(* a (\\ b c))"),
        ("a * -b %/% c", "(* a (%/% (- b) c))"),
        ("!a == b < c", "(== (! a) (< b c))"),
        ("a || b && c != +d", "(|| a (&& b (!= c d)))"),
        ("a || b ? c : d ? e : f", "(?: (|| a b) c (?: d e f))"),
        ("a<-1", "(< a (- 1))"),
        ("{1_000, 1., .5, 1e3, 1_0.2_5E-1}", "({} 1000 1.0 0.5 1000.0 1.025)"),
        ("[[a, b], []]'", "(' ([] ([] a b) ([])))"),
        ("(a, (b), (c,))", "(() a b (() c))"),
        ("t.1.2[i]", "Index(Member(Member(t 1) 2) [i])"),
        ("a[, :, i:, :j, i:j]", "Index(a [Range() Range() Range(i) Range(_ j) Range(i j)])"),
        ("a[c ? i : j : n]", "Index(a [Range((?: c i j) n)])"),
        ("normal_lpdf(y | m, s) + f(y |)", "(+ (normal_lpdf y m s) (f y))"),
        ("normal_log(y, m, fabs(s))", "(normal_log y m (fabs s))"),
    ],
)
def test_expressions(text, tree):
    assert show(expression(text)) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("real a = 1, b;", "Declaration(a Sized(real) 1) Declaration(b Sized(real))"),
        (
            "array[N] vector<upper=u + 1, lower=-1>[K] v;",
            "Declaration(v Sized(vector [N] [K] (- 1) (+ u 1)))",
        ),
        ("real<multiplier=s, offset=m> z;", "Declaration(z Sized(real [] [] _ _ m s))"),
        ("cholesky_factor_cov[M, N] L;", "Declaration(L Sized(cholesky_factor_cov [] [M N]))"),
        (
            "array[2] tuple(int, array[N] real) t;",
            "Declaration(t Sized(tuple [2] [] _ _ _ _ [Sized(int) Sized(real [N])]))",
        ),
        ("(a, b[1]) = t;", "Assignment((() a Index(b [1])) t)"),
        ("t.1 .*= b; a -= 1;", "Assignment(Member(t 1) b .*) Assignment(a 1 -)"),
        ("target += a; jacobian += b;", "Increment(a) Increment(b)"),
        ("-y + 1 ~ normal(0, 1) T[, u];", "Sampling((+ (- y) 1) (normal 0 1) Range(_ u))"),
        ("{a, b} ~ std_normal();", "Sampling(({} a b) (std_normal))"),
        ("for (i in 1:N - 1) break;", "For(i Range(1 (- N 1)) Jump(break))"),
        ("for (y in ys) { continue; }", "For(y ys Block([Jump(continue)]))"),
        ("while (a) ;", "While(a Block())"),
        ("if (a) if (b) f(); else g();", "If(a If(b Procedure((f)) Procedure((g))))"),
        ('profile("p") { real a; }', "Block([Declaration(a Sized(real))])"),
        ('print("# // ", a);', "Procedure((print '# // ' a))"),
        ("array[1] = tuple;", "Assignment(Index(array [1]) tuple)"),
        ("real offset;", "Declaration(offset Sized(real))"),
        ("real<lower=lower> upper;", "Declaration(upper Sized(real [] [] lower))"),
        ("profile = complex;", "Assignment(profile complex)"),
        (
            "real jacobian; jacobian += 1;",
            "Declaration(jacobian Sized(real)) Assignment(jacobian 1 +)",
        ),
        (
            "{ real jacobian; } jacobian += 1;",
            "Block([Declaration(jacobian Sized(real))]) Increment(1)",
        ),
    ],
)
def test_statements(text, tree):
    assert statements(text) == tree


@pytest.mark.parametrize(
    ("old", "modern"),
    [
        ("int<lower=0> y[N];", "array[N] int<lower=0> y;"),
        ("simplex[K] p[M, N];", "array[M, N] simplex[K] p;"),
        ("real a[2] <- b;", "array[2] real a = b;"),
        ("a[i]<-b<-1;", "a[i] = b < -1;"),
        ("increment_log_prob(-a);", "target += -a;"),
        ("lp__ <- lp__ - a + b;", "target += -a + b;"),
        ("a <- get_lp();", "a = target();"),
        ("a <- if_else(c, 1, 2);", "a = c ? 1 : 2;"),
        ("a <- 1; # it's old\n#include the intercept", "a = 1; /* new */ // too"),
    ],
)
def test_old_syntax_gives_the_modern_tree(old, modern):
    assert statements(old) == statements(modern)


def test_functions():
    program = parse("""functions {
      void f();
      real[,] g(data real[] a, array[,] vector b, tuple(int, real) array) { return a; }
    }""")
    assert [show(function) for function in program.functions] == [
        "Function(f void)",
        "Function(g array[,] real [[a array[] real] [b array[,] vector] [array tuple(int, real)]] "
        "Block([Jump(return a)]))",
    ]


def test_each_block_has_its_place():
    program = parse("""data { real a; } transformed data { real b; } parameters { real c; }
      transformed parameters { real d; } model { real e; } generated quantities { real f; }""")
    blocks = [getattr(program, field.name) for field in dataclasses.fields(program)[2:]]
    assert [block[0].name for block in blocks] == list("abcdef")


def test_a_long_sum_needs_no_stack():
    assert expression(" + ".join(["a"] * 5000)).function == "+"


@pytest.mark.parametrize(("opener", "closer"), [("(", ")"), ("f(0, ", ")"), ("a[", "]"), ("-", "")])
def test_nesting_has_a_limit(opener, closer):
    allowed = DEEPEST_NESTING - 2
    expression(f"{opener * allowed}1{closer * allowed}")
    assert "nested more than 100 deep" in message(f"model {{ x = {opener * 999}1{closer * 999}; }}")


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (
            "data {\n  int N // rows\n\n  real y;\n}",
            "m.stan, line 2: A semicolon is missing after N, in column 8.\n"
            "    int N // rows\n"
            "        ^\n"
            "End each statement with ;.",
        ),
        (
            "model {\n  y ~ normal(exp(a),\n    1;\n}",
            "m.stan, line 2: The ( in column 13 is never closed.\n"
            "    y ~ normal(exp(a),\n"
            "              ^\n"
            "Add the missing ).",
        ),
        (
            "model { }\nparameters { }",
            "m.stan, line 2: The parameters block must come before the model block on line 1.\n"
            "    parameters { }\n"
            "    ^^^^^^^^^^\n"
            "The order is functions, data, transformed data, parameters, transformed parameters, "
            "model, generated quantities.",
        ),
        (
            "model { y \u223c normal(0, 1); }",
            "m.stan, line 1: The character \u223c (U+223C tilde operator) in column 11 is not part "
            "of the Stan language.\n"
            "    model { y \u223c normal(0, 1); }\n"
            "              ^\n"
            "It probably stands for ~ and came from a PDF or a word processor. Retype it.",
        ),
    ],
)
def test_whole_messages(text, printed):
    assert message(text) == printed


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("data {\n  int N;\nparameters { }", 1, "The { in column 6 is never closed"),
        ("model {\n  for (i in 1:N) {\n    f();\n}", 2, "The { in column 18 is never closed"),
        ("model {\n  for (i in 1:N {\n    f();\n  }\n}", 2, "The ( in column 7 is never closed"),
        ("model {\n  f();\n  }\n  g();\n}", 4, "The } on line 3 ends the model block"),
        ("model { a = f(b)); }", 1, "This ) closes nothing"),
        ("model {\n  y ~ f()\n}", 2, "A semicolon is missing after )"),
        ("model { a = 2 b; }", 1, "an operator missing between 2 and b"),
        ("data { }\ndata { }", 2, "There is already a data block, on line 1"),
        ("data { }\nparamters { }", 2, "Did you mean parameters?"),
        ("data int N;", 1, "Expected { after data"),
        ("data { vectr[N] y; }", 1, "Did you mean vector?"),
        ("model { double y; }", 1, "Did you mean real?"),
        ("data { int N = 3; }", 1, "N cannot be given a value here"),
        ("parameters { y ~ f(); }", 1, "only declares variables"),
        ("data { real[N] y; }", 1, "array[N] real x"),
        ("data { matrix[N] y; }", 1, "matrix takes two sizes, but has 1"),
        ("data { vector[N]<lower=0> y; }", 1, "vector<lower=0>[N] x"),
        ("data { real y<lower=0>; }", 1, "real<lower=0> x"),
        ("data { real<lowr=0> y; }", 1, "Did you mean lower?"),
        ("data { real<lower=0 y; }", 1, "Expected a comma or >"),
        ("data { real<lower=0, offset=1> y; }", 1, "cannot be used with lower or upper"),
        ("data { simplex<lower=0>[K] y; }", 1, "a constraint of its own"),
        ("data { real sigma.y; }", 1, "A name cannot hold a dot"),
        ("data { real in; }", 1, "Stan reserves the word in"),
        ("model { real<lower=0> s; }", 1, "A local variable cannot have a constraint"),
        ("functions { real f(vector[N] x); }", 1, "take no sizes"),
        ("data { complex_vector[2] z; }", 1, "complex_vector is a complex type"),
        ("model { a = 2.5i; }", 1, "2.5i is imaginary, and complex numbers are not supported"),
        ("model { a = 99999999999999999999; }", 1, "too large"),
        ("model { logit(p) <- a; }", 1, "logit(p) is not"),
        ("model { y ~ normal(0, 1) T(0,); }", 1, "T[lower, upper]"),
        ("model { if (a) f(); g(); else h(); }", 1, "This else follows no if"),
        ("model { a = X %*% b; }", 1, "Write * for a matrix product"),
        ("model { a = b\u2019 * c; }", 1, "probably stands for '"),
        ("model { a <\u2212 b; }", 1, "probably stands for -"),
        ("model {\n/* a = b; }", 2, "This comment is never closed"),
    ],
)
def test_mistakes(text, line, cause):
    printed = message(text)
    assert printed.startswith(f"m.stan, line {line}: ")
    assert cause in printed


def test_a_program_cut_short_anywhere_is_a_model_error():
    text = """functions { real[] f(data tuple(int, real) t) { return {t.1}; } }
      model { array[2] vector[N] v; profile("p") { for (i in 1:N) if (a) v[i] ~ f(a) T[0,]; } }"""
    for length in range(len(text)):
        if not text[:length].rstrip().endswith("} }"):
            message(text[:length])


@pytest.mark.parametrize("form", ["parts/a.stan // why", '"parts/a.stan"', "</parts/a.stan>"])
def test_includes_start_from_the_including_file(tmp_path, form):
    (tmp_path / "parts").mkdir()
    (tmp_path / "m.stan").write_text(f"data {{\n  #include {form}\n  real c;\n}}")
    (tmp_path / "parts/a.stan").write_text("real a;\n#include b.stan")
    (tmp_path / "parts/b.stan").write_text("\n\nreal b;")
    data = parse_program(read_source(tmp_path / "m.stan")).data
    assert [(each.span.text, each.span.source.name[-6:], each.span.line) for each in data] == [
        ("real a", "a.stan", 1),
        ("real b", "b.stan", 3),
        ("real c", "m.stan", 3),
    ]


def test_missing_and_circular_includes(tmp_path):
    (tmp_path / "a.stan").write_text("#include b.stan")
    with pytest.raises(ModelError, match=r"a\.stan, line 1: There is no file .*b\.stan"):
        parse_program(read_source(tmp_path / "a.stan"))
    (tmp_path / "b.stan").write_text("\n#include a.stan")
    with pytest.raises(ModelError, match=r"line 2: a\.stan includes b\.stan, which includes a\."):
        parse_program(read_source(tmp_path / "a.stan"))


@pytest.mark.parametrize("holder", ['code <- "%s"', "stan(model_code = '%s')", 'x = r"(%s)"'])
def test_a_program_in_an_r_string(holder):
    text = "library(rstan) # it's here\n" + holder % SMALL
    assert is_stan(Source("fit.R", text))
    assert show(parse(text)) == show(parse(SMALL))
    assert parse(text).model[0].span.text == "mu ~ normal(0, N)"


def test_escapes_in_an_r_string():
    program = parse(r"""code <- 'model { // why\n real a = b\' \\ c; print(\"a\"); }'""")
    assert show(program.model) == (
        "[Declaration(a Sized(real) (\\ (' b) c)) Procedure((print 'a'))]"
    )


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        "data { int<lower=0> N; } model { }",
        "data { vector[N] y } model { y ~ normal(0, 1) ",
        "data { array[n[1]] real y; } model { }",
        "dat { real y; } modl { }",
        "model { target += 1; }",
        "// it's empty\ngenerated quantities { }",
        "#include all.stan",
        f'code <- "{SMALL}',
        f'a <- "{SMALL}"\nb <- "{SMALL}"',
    ],
)
def test_stan_is_recognised(text):
    assert is_stan(Source("model", text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "data { N <- length(y) } model { y ~ dnorm(0, 1); }",
        "data { real <- 1; vector[1] <- 2; matrix[1, 1] = a[1] \n b <- 3 } model { }",
        "#include covariates\nmodel { # parameters { real a; }\n int ~ dnorm(0, 1) }",
        'parameters <- c("a")\ncode <- "model { a ~ dnorm(0, 1) }"',
        'code <- "model { a ~ dnorm(0, 1) }',
    ],
)
def test_bugs_is_not_stan(text):
    assert not is_stan(Source("model", text))
