"""Dates, units and life tables as people save them."""

import numpy as np
import pandas as pd
import pytest

import lacewing as lw
from lacewing.data import read_table
from lacewing.data.dates import read_dates

# The first turns 71 after 90 days, and sees the new year after 184.
PATIENTS = {
    "sex": ["F", "M"],
    "age_days": [71 * 365.2425 - 90, 72.5 * 365.2425],
    "diagnosed": ["2000-07-01", "2001-01-01"],
    "days": [300, 100],
    "died": [1, 0],
}
OPTIONS = {"died": "died", "time": "days", "age": "age_days", "diagnosed": "diagnosed"}


def rates():
    keys = [["female", "male"], [2000, 2001], range(100)]
    table = pd.MultiIndex.from_product(keys, names=["sex", "year", "age"]).to_frame(index=False)
    mx = (table.age / 1000) * (1 + table.year - 2000) * np.where(table.sex == "male", 1.5, 1)
    return table.assign(mx=mx)


def data_of(life_table=None, patients=None, **options):
    options = OPTIONS | {"follow_up": 1, "age_groups": 0} | options
    life_table = rates() if life_table is None else life_table
    table = {k: v for k, v in (PATIENTS | (patients or {})).items() if v is not None}
    return lw.survival(table, life_table=life_table, show_model=True, **options).specification.data


BY_HAND = (90 * 0.070 + 94 * 0.071 + 116 * 0.142 + 100 * 0.216) / 365.2425


@pytest.mark.parametrize(
    ("heading", "convert", "unit"),
    [
        ("mx", lambda mx: mx, None),
        ("qx", lambda mx: 1 - np.exp(-mx), None),
        ("hazard_per_day", lambda mx: mx / 365.2425, None),
        ("Rate per 100,000", lambda mx: mx * 1e5, None),
        ("prob", lambda mx: np.exp(-mx), "survival-probability"),
    ],
)
def test_expected_deaths_follow_attained_age_and_calendar_year(heading, convert, unit):
    table = rates().sample(frac=1, random_state=1)
    table[heading] = convert(table.pop("mx"))
    assert data_of(table, rate_unit=unit)["expected_deaths"] == pytest.approx([BY_HAND], abs=1e-6)


def test_dates_give_what_durations_do():
    patients = {"left": ["27/04/2001", "11/04/2001"], "died": ["Dead", "Alive"]}
    data = data_of(patients=patients, time=None, exit="left")
    assert data["expected_deaths"] == pytest.approx([BY_HAND], abs=1e-6)
    assert (data["deaths"], data["person_years"]) == pytest.approx((1, 400 / 365.25))


def test_time_before_entry_or_the_window_is_not_counted():
    after = (116 * 0.142 + 100 * 0.216) / 365.2425
    late = data_of(patients={"entry_days": [184, 0]}, entry="entry_days")
    for data in (late, data_of(window="2001,2001")):
        assert data["expected_deaths"] == pytest.approx([after], abs=1e-6)
        assert data["person_years"] == pytest.approx([216 / 365.25])


def test_the_flexible_model_takes_the_hazard_at_death():
    data = data_of(patients={"died": [1, 1]}, baseline="flexible")
    assert data["population_hazard"] == pytest.approx([0.216, 0.142], rel=1e-4)


def test_abridged_tables_and_ages_beyond_the_last():
    table = pd.DataFrame(
        {"age": ["<1", "1-69", "70-74", "75-84", "85+"], "mx": [1, 1, 0.04, 0.1, 0.3]}
    )
    data = data_of(table, {"age_days": [71 * 365, 99 * 365]})
    assert data["expected_deaths"] == pytest.approx([(12 + 30) / 365.2425], abs=1e-6)
    table = pd.DataFrame({"age": range(0, 95, 5), "qx": [1 - np.exp(-0.2)] * 18 + [1]})
    assert data_of(table)["expected_deaths"] == pytest.approx([16 / 365.2425], abs=1e-6)


def test_the_nearest_year_is_used_only_when_asked():
    table = rates().query("year == 2000")
    with pytest.raises(lw.ModelError, match="at risk in 2001"):
        data_of(table)
    expected = (90 * 0.070 + 210 * 0.071 + 100 * 0.108) / 365.2425
    assert data_of(table, nearest_year=True)["expected_deaths"] == pytest.approx(
        [expected], abs=1e-6
    )


def test_a_death_on_the_day_of_diagnosis_is_kept():
    assert data_of(patients={"days": [0, 100]})["deaths"].sum() == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"patients": {"t": [1, 2]}, "time": "t"}, "does not say what unit"),
        ({"time_unit": "years"}, "heading days says days"),
        ({"patients": {"t": [300, 9]}, "time": "t", "time_unit": "years"}, "beyond 125"),
        ({"patients": {"age": [26000, 27000]}, "age": "age"}, "--age-unit"),
        ({"patients": {"sex": [1, 2]}}, 'no sex "1"'),
        ({"patients": {"sex": None}}, "--match"),
        ({"patients": {"died": [2, 1]}}, "--death-codes"),
        ({"patients": {"alive": [0, 1]}, "died": "alive"}, "may not mean a death"),
        ({"patients": {"died": [0, 0]}}, "no deaths"),
        ({"patients": {"e": [400, 0]}, "entry": "e", "time_unit": "days"}, "begins after it ends"),
        ({"life_table": rates().query("age != 71")}, "age 71, year 2000, sex female"),
        ({"life_table": rates().rename(columns={"mx": "rate"})}, "does not say what it holds"),
        ({"rate_unit": "per-day"}, "Populations have about"),
        ({"follow_up": 5}, "no patient is at risk from 1 to 2 years"),
        ({"covariates": "sex,died"}, "follows from sex"),
        ({"diagnosed": None}, "life table has years"),
    ],
)
def test_bad_input_names_its_cause(arguments, words):
    with pytest.raises(lw.ModelError, match=words):
        data_of(**arguments)


def dates(*labels, order=None):
    days = read_dates(read_table({"date": list(labels)}), "date", order).days
    return days.astype(int).astype("M8[D]").astype(str).tolist()


@pytest.mark.parametrize(
    "label",
    [
        *(
            "1994-08-26",
            "1994/8/26",
            "26/08/1994",
            "8/26/1994",
            "26.08.1994",
            "26AUG1994",
            19940826,
        ),
        *("26 August 1994", "Aug 26, 1994", "1994-08-26T00:00:00", "8/26/1994 12:00 AM", 1994.65),
        pd.Timestamp("1994-08-26"),
    ],
)
def test_dates_as_people_save_them(label):
    assert dates(label) == ["1994-08-26"]


def test_the_order_of_day_and_month_comes_from_the_column_or_the_user():
    assert dates("01/02/2003", "25/02/2003")[0] == "2003-02-01"
    assert dates("01/02/2003", order="mdy") == ["2003-01-02"]
    assert dates("2003", "2003-02", "02/2003") == ["2003-07-02", "2003-02-15", "2003-02-15"]


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["01/02/2003"], "--date-order"),
        (["25/02/2003", "02/25/2003"], "order of the others"),
        (["26/08/94"], "century"),
        ([34572], "count of days"),
        (["2003-02-30"], "not a date"),
        (["2003Q1"], "not a date"),
    ],
)
def test_doubtful_dates_are_refused(labels, words):
    with pytest.raises(lw.ModelError, match=words):
        dates(*labels)
