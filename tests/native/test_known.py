from lacewing.ir.statements import INPUT, scalar
from lacewing.native.assembly import literal
from lacewing.native.known import Known

VALUE = literal("double", 1)


def test_a_write_forgets_only_what_read_the_array():
    known, x, y = Known(), scalar("x"), scalar("y")
    expressions = [x[0] + 1, INPUT[x[0]] * 2, y[0] + 1]
    for expr in expressions:
        known[expr] = VALUE
    known.forget(x)
    assert [expr in known for expr in expressions] == [False, False, True]


def test_a_scope_takes_its_values_with_it():
    known, x = Known(), scalar("x")
    known[INPUT[0]] = known[x[0]] = VALUE
    with known.scope():
        known.forget(x)
        known[INPUT[1]] = known[x[0]] = VALUE
    assert [expr in known for expr in (INPUT[0], INPUT[1], x[0])] == [True, False, False]
