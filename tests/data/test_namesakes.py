"""Columns whose headings differ from a program's names only in case or word breaks."""

import pandas as pd
import pytest

import lacewing as lw

BUGS = """model {
  for (i in 1:N) { observed[i] ~ dpois(risk[g[i]] * person_years[i]) }
  for (j in 1:2) { risk[j] ~ dgamma(alpha, 1) }
  alpha ~ dexp(1)
}"""
STAN = """data { int N; array[N] int observed, g; vector[N] person_years; }
parameters { vector<lower=0>[2] risk; }
model { observed ~ poisson(risk[g] .* person_years); risk ~ exponential(1); }"""
CLEAN = pd.DataFrame({"observed": [3, 9, 4], "person_years": [1, 2, 3], "site": ["01", "02", "01"]})


def summary(program, frame):
    model = lw.Model(program, data=frame, set="g=index(site)")
    return model.sample(draws=2000, seed=1, progress=False).summary(), model.notes


@pytest.mark.parametrize("program", [BUGS, STAN], ids=["bugs", "stan"])
def test_headings_in_another_case_give_the_same_fit(program):
    found, notes = summary(program, CLEAN.set_axis(["Observed ", "Person Years", "SITE"], axis=1))
    pd.testing.assert_frame_equal(found, summary(program, CLEAN)[0])
    assert "risk[01]" in found.index
    assert "the data: the column Observed was taken for observed." in notes


@pytest.mark.parametrize("heading", ["Alpha", "n", "Risk"])
def test_a_column_never_takes_the_place_of_a_parameter_or_a_size(heading):
    frame = CLEAN.assign(**{heading: [5, 6, 7]})
    assert not any("taken for" in note for note in lw.Model(BUGS, frame, set="g=index(site)").notes)


def test_two_candidates_are_not_chosen_between():
    frame = CLEAN.rename(columns={"site": "Site"}).assign(SITE=[1, 1, 2])
    with pytest.raises(lw.ModelError, match="site"):
        lw.Model(BUGS, frame, set="g=index(site)")
