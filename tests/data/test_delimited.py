"""Tables as spreadsheets, R and people write them."""

import pytest
from numpy import nan
from numpy.testing import assert_array_equal

PLAIN = "g,x,y\nM\u00fcnster,1.5,1\nb c,NA,0\nd,-2,1\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace("1.5", '"1,5"'),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",,\r\n"),
        PLAIN.replace("NA", "#N/A").replace("-", "\u2212"),
        PLAIN.replace("NA", "").replace(",1\n", ",TRUE\n").replace(",0\n", ",False\n"),
        PLAIN.replace("b c", "\n,,\n# checked, twice\nb c") + ",,\n\n",
        "Trial results, by site\n\n" + PLAIN,
        "Trial results,,\nYear,2020,\n,,\n" + PLAIN,
        "sep=;\n" + PLAIN.replace(",", ";"),
        "```csv\n" + PLAIN + "```\n",
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        '"","g","x","y"\n"1","M\u00fcnster",1.5,1\n"2","b c",NA,0\n"3","d",-2,1',
        '"g" "x" "y"\n"1" "M\u00fcnster" 1.5 1\n"2" "b c" NA 0\n"3" "d" -2 1\n',
        '# a note here\n  g   x  y\nM\u00fcnster 1.5  1 \n"b c" . 0\n d  -2\t1\n',
    ],
)
def test_one_table_written_many_ways(read, text):
    data = read(text)
    assert data.columns == {"g", "x", "y"}
    assert data.text["g"].tolist() == ["M\u00fcnster", "b c", "d"]
    assert_array_equal(data.arrays["x"], [1.5, nan, -2])
    assert_array_equal(data.arrays["y"], [1, 0, 1])
    assert data.dialect is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1\n2\n", [1, 2]),
        ('x\n1\n""\n2\n', [1, nan, 2]),
        ("x\n1,5\n2,5\n", [1.5, 2.5]),
        ("My counts\nx\n1\n2\n", [1, 2]),
        (",x\n0,5\n1,6\n", [5, 6]),
        ("#,x\n1,5\n#2,6\n", [5, 6]),
        ("x;y\n1,500;2\n2,250;3\n", [1.5, 2.25]),
        ("x,1990,1991\n1,2,3\n", [1]),
        ("g,x\nGood,1\nPoor,7\nAverage,3\n", [1, 7, 3]),
        ("x,y\n1,7,0\n2,8,0\n3,9,1\n", [7, 8, 9]),
        ("x,2.5\n1,0.3\n", [1]),
        ("Soil water\nx;2,5;7,5\n1;0,3;0,2\n", [1]),
        ("x,shape\n1," + "a" * 200_000 + "\n2,b\n", [1, 2]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_narrow_tables(read, text, expected):
    assert_array_equal(read(text).arrays["x"], expected)


@pytest.mark.parametrize("last", ["7", "NA"])
@pytest.mark.parametrize("delimiter", [",", "\t", " "])
def test_long_tables(read, delimiter, last):
    rows = ["g x y", *(f'"s{i % 3}" {i / 4} {i if i % 2 else "NA"}' for i in range(3000))]
    data = read("\n".join([*rows, f"t {last} 1"]).replace(" ", delimiter))
    assert data.text["g"].tolist() == ["s0", "s1", "s2"] * 1000 + ["t"]
    assert_array_equal(data.arrays["x"], [i / 4 for i in range(3000)] + [7 if last == "7" else nan])
    assert_array_equal(data.arrays["y"][-3:], [nan, 2999, 1])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("x,y\n1,1\n<5,2\n?,3", 'row 2 of x is "<5", which is not a number.'),
        ("x,y\n1_2,1\n1_3,2", 'row 1 of x is "1_2", which is not a number.'),
        ("x;y\n1,5;1\nlow;2", 'row 2 of x is "low", which is not a number.'),
        ('x,y\n9,1\n"1,200",2', 'row 2 of x is "1,200", which may have a thousands separator'),
        ("x;y\n1.234;1\n5.678;2", 'row 1 of x is "1.234", which may have a thousands separator'),
        ("x;y\n9;1,5\n1.200;2", 'row 2 of x is "1.200", which may have a thousands separator'),
    ],
)
def test_doubtful_columns_stay_text(read, text, reason):
    assert read(text).why_text("x").startswith(f"In a.txt, {reason}")


@pytest.mark.parametrize("first", ["plot", ""])
def test_depths_are_headings(read, first):
    data = read(f"{first},2.5,5,10\nA,0.31,0.35,0.3\nB,0.28,0.27,0.33\n")
    assert list(data.arrays) == ["X2.5", "X5", "X10"]
    assert_array_equal(data.arrays["X2.5"], [0.31, 0.28])


def test_headings_become_names_as_in_r(read):
    data = read("birth weight,2nd\n1,2\n")
    assert list(data.arrays) == ["birth.weight", "X2nd"]
    assert data.notes[0] == 'a.txt: the column "birth weight" is called birth.weight in the model.'


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("x,y\n1,2\n3\n4,5\n", 3, "has 1 value, but the headings on line 1 are for 2"),
        ("x,y\n1,2,9\n3,4\n4,5\n", 2, "has 3 values"),
        ("1,2\n3,4\n", 1, "no headings"),
        ("a,1.5\nb,2.5\n", 1, "no headings"),
        ("a,1.5,7,2\nb,2.5,8,1\n", 1, "no headings"),
        ("x,y\n12,5,2\n7,25,3\n3,1,4\n", 2, "has 3 values"),
        ("g,y\na,1\nb,2\nc,7\nAverage,3.33\n", 5, "averages"),
        ("x,y\n", 1, "no rows follow"),
        ("x,x\n1,2\n", 1, "Columns 1 and 2 are both called x"),
        ("x,y\n1,2\nx,y\n3,4\n", 3, "repeated"),
        ("x,y\nkg,\n1,2\n3,4\n", 2, "units"),
        ("g,y\na,1\nb,2\nTotal,3\n", 4, "totals"),
        ('x,g\n1,a\n2,"b\n3,c\n', 3, "never closed"),
        ("x,g\n" + "1,a\n" * 2000 + '2,"b\n3,c\n', 2002, "never closed"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_mistakes(refusal, text, line, words):
    said = refusal(text)
    assert said.startswith((f"a.txt, line {line}:", f"a.txt, line {line}, column"))
    assert words in said
