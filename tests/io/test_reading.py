import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lagloop as ll

TIMES = pd.date_range("2021-03-01", periods=30, freq="MS")
VALUES = np.round(1_500 * np.sin(0.7 * np.arange(30)) + 400, 2)
VALUES[7] = np.nan


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "series.csv"

    def read(text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return ll.read_series(path, **options)

    return read


def assert_is_clean(series, dated=True):
    np.testing.assert_array_equal(series.to_numpy(), VALUES)
    assert series.index.tolist() == (TIMES.tolist() if dated else list(range(30)))


@pytest.mark.parametrize(
    "dates",
    ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%b-%y", "%Y-%m", "%Y%m%d"],
)
@given(
    delimiter=st.sampled_from([",", ";", "\t", "|"]),
    marks=st.sampled_from([".", ",", ".,", ",.", ", ", ".'"]),
    missing=st.sampled_from(["", "NA", "n/a", "NaN", "null", "#N/A", "-"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    changes=st.sets(
        st.sampled_from(["title", "comments", "empty rows", "total", "newest first", "no header", "quoted", "trailing"])
    ),
)
def test_files_as_people_save_them(read, dates, delimiter, marks, missing, encoding, line_end, changes):
    def number(value):
        return missing if np.isnan(value) else f"{value:,.2f}".translate(str.maketrans({".": marks[0], ",": marks[1:]}))

    rows = [[time.strftime(dates), number(value)] for time, value in zip(TIMES, VALUES)][
        :: -1 if "newest first" in changes else 1
    ]
    rows = (
        [["Datum", "Höhe"]] * ("no header" not in changes)
        + rows
        + [["Total", number(np.nansum(VALUES))]] * ("total" in changes)
    )
    lines = [
        delimiter.join(f'"{cell}"' if "quoted" in changes or delimiter in cell else cell for cell in row)
        + delimiter * ("trailing" in changes)
        for row in rows
    ]
    lines[9:9] = ["# gauge moved; see the log, page 3"] * ("comments" in changes) + ["", delimiter] * (
        "empty rows" in changes
    )
    assert_is_clean(
        read(line_end.join(["Water level, station 12", ""] * ("title" in changes) + lines + [""]), encoding)
    )


@pytest.mark.parametrize("header", ["", "level\n"])
@pytest.mark.parametrize("mark", [".", ","])
def test_a_lone_column_keeps_its_gaps_and_decimals(read, header, mark):
    assert_is_clean(
        read(
            header
            + "\n".join("" if np.isnan(value) else f"{value:.2f}".replace(".", mark) for value in VALUES)
            + "\n\n"
        ),
        dated=False,
    )


@pytest.mark.parametrize(
    ("form", "following"), [("  {year}   {value}", 2000), ("{year},{value}", 2000), ("{seconds:.2f}\t{value}", 7.5)]
)
def test_plain_years_and_seconds(read, form, following):
    series = read(
        "\n".join(form.format(year=1970 + at, seconds=at / 4, value=value) for at, value in enumerate(VALUES))
    )
    np.testing.assert_array_equal(series, VALUES)
    assert ll.fit(series).forecast(1).times[0] == following


def test_semicolons_decimal_commas_and_day_first_dates(read):
    series = read("Tag;Wert\n12/3/2021;4,5\n13/3/2021;6\n14/3/2021;7,25\n")
    assert (series.tolist(), series.index.tolist()) == ([4.5, 6, 7.25], pd.date_range("2021-03-12", periods=3).tolist())


def test_spreadsheet_day_counts_are_dates(read):
    assert_is_clean(
        read(
            "Date,Level\n"
            + "".join(f"{(time - pd.Timestamp('1899-12-30')).days},{value}\n" for time, value in zip(TIMES, VALUES))
        )
    )


def test_dates_spread_over_columns(read):
    assert_is_clean(
        read(
            "Year,Month,Level\n" + "".join(f"{time.year},{time.month},{value}\n" for time, value in zip(TIMES, VALUES))
        )
    )
    series = read("Date;Time;Level\n" + "".join(f"13.02.2024;{hour:02}:00;{hour % 3}\n" for hour in range(24)))
    assert series.index.tolist() == pd.date_range("2024-02-13", periods=24, freq="h").tolist()


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S%z"])
def test_a_clock_change(read, form):
    times = pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Berlin")
    series = read(
        "".join(f"{time.strftime(form)},{at % 7}\n" for at, time in enumerate(times)), timezone="Europe/Berlin"
    )
    assert (series.index.tolist(), series.tolist()) == (times.tolist(), [at % 7 for at in range(60)])


def test_binary_formats_and_standard_input(tmp_path, monkeypatch):
    frame = pd.DataFrame({"date": TIMES, "level": VALUES})
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    frame.set_index("date").to_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", VALUES)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(frame.to_csv().encode())))
    for path in (tmp_path / "a.xlsx", tmp_path / "a.parquet", tmp_path / "a.npy", "-"):
        assert_is_clean(ll.read_series(path), dated=path != tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("text", "message", "option", "values"),
    [
        ("t,a,b\n1,5,7\n2,3,1\n3,4,2\n", "--column", {"column": "B"}, [7, 1, 2]),
        ("01/01/2024,5\n02/01/2024,3\n03/01/2024,4\n", "--day-first", {"day_first": True}, [5, 3, 4]),
        ("2024-01-01,5\n2024-01-01,3\n2024-01-02,1\n", "repeated.*--resample", {"resample": "1D"}, [4, 1]),
        ("t,v\n0,1\n1,2\n2.5,3\n3.1,5\n4.7,6\n", "no regular step.*--resample", {"resample": "2"}, [1.5, 4, 6]),
        ("t;v\n1;1,234\n2;2,500\n3;1,100\n", "--decimal", {"decimal": ","}, [1.234, 2.5, 1.1]),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(read, text, message, option, values):
    with pytest.raises(ll.InputError, match=message):
        read(text)
    assert read(text, **option).tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("time,value\n", "no column of numbers"),
        ("t,v\n1,5\n2,oops\n3,4\n4,2\n", "Line 3 has 'oops'"),
        ("t,v\n1,5\n2,3\n3,4\n4,oops\n", "Line 5 has 'oops'"),
        ("v\n5\n3\n1O\n4\n", "Line 4 has '1O'"),
        ("v\n5\n3\n4\n1O\n", "Line 5 has '1O'"),
        ("year,v\n1990,\n1991,\n1992,\n", "'v' is blank"),
        ("year\n1990\n1991\n1992\n", "no column of values"),
        ("t,v\n1,5\n2,inf\n3,4\n", "Line 3 has an infinite"),
        ("d,v\n2024-02-28,5\n2024-02-29,3\n2024-02-30,4\n", "Line 4 has '2024-02-30'"),
        ("t,v\n1,5\n2,3,5\n3,4\n4,1\n5,1\n6,2\n7,3\n", "Line 3 has 3 columns"),
    ],
)
def test_faults_are_placed(read, text, message):
    with pytest.raises(ll.InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npy"])
def test_damaged_and_oversized_files(tmp_path, name):
    (tmp_path / name).write_text("1,2\n")
    with pytest.raises(ll.InputError, match="damaged"):
        ll.read_series(tmp_path / name)
    with (tmp_path / name).open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(ll.InputError, match="limit of 500 MB"):
        ll.read_series(tmp_path / name)


@pytest.mark.parametrize("code", ["-9999", "-32767", "99999.9", "1e20", "---"])
def test_customary_codes_are_gaps(read, code):
    assert_is_clean(read(pd.Series(VALUES, TIMES).to_csv(na_rep=code)))


def test_codes_are_left_out_of_means_and_do_not_hide_each_other(read):
    values = np.where(np.arange(48) == 3, -999, np.where(np.arange(48) == 30, 9999, np.arange(48.0)))
    series = read(pd.Series(values, pd.date_range("2024", periods=48, freq="h")).to_csv(), resample="1D")
    assert series.tolist() == pytest.approx([(276 - 3) / 23, (852 - 30) / 23])


@pytest.mark.parametrize("values", [[*range(100)], [0, 1, 99] * 10, [*range(-99, 50, 3)], [*range(0, 1_000, 37)]])
def test_values_that_only_look_like_codes_are_kept(read, values):
    assert read("level\n" + "\n".join(map(str, values))).tolist() == values


@pytest.mark.parametrize(("written", "named"), [("-99.0000N", "-99.0000N"), ("-1.00", -1), ("offline", "offline")])
def test_any_marker_can_be_named(read, written, named):
    assert_is_clean(read(pd.Series(VALUES, TIMES).to_csv(na_rep=written), missing=named))


@pytest.mark.parametrize("header", ["", "YY,MM,DD,hh,level\n"])
def test_unnamed_date_columns_keep_their_gaps(read, header):
    times = pd.date_range("2024-02-28", periods=60, freq="h")
    rows = [f"{time:%Y,%m,%d,%H},{at % 7}\n" for at, time in enumerate(times) if at != 20]
    series = read(header + "".join(rows), column=None if header else "5")
    assert series.index.tolist() == times.tolist()
    assert np.flatnonzero(series.isna()).tolist() == [20]


def test_names_above_a_row_of_units_with_spaces(read):
    rows = [f"{at + 1}) {time:%Y/%m/%d} 00:00:00 {value} 0.5\n" for at, (time, value) in enumerate(zip(TIMES, VALUES))]
    text = "Cycle Date Time Level Residual\nNumber yyyy mm dd hh mi ssf f f\n" + "".join(rows)
    assert_is_clean(read(text, column="Level"))


@pytest.mark.parametrize("code", [99, 99.9, 999, 32767])
def test_a_code_that_could_be_a_value_must_be_settled(read, code):
    values = np.where(np.arange(70) % 7 < 5, code, 20 + np.arange(70) / 10)
    text = pd.Series(values, pd.date_range("2024", periods=70), name="load").to_csv()
    with pytest.raises(ll.InputError, match=f"--missing {code}"):
        read(text)
    assert read(text, missing="none").tolist() == values.tolist()
    assert read(text, missing=code).dropna().tolist() == values[values != code].tolist()
    assert ll.fit(values).series.values.tolist() == values.tolist()


@pytest.mark.parametrize("levels", [[0, 3, 8], range(0, 9_000, 100)])
def test_the_only_negative_value_is_a_code(read, levels):
    values = np.resize([*levels[:2], -999, *levels[2:]], 200)
    assert read("\n".join(map(str, values))).isna().tolist() == (values < 0).tolist()


def test_ids_are_not_taken_for_codes(tmp_path):
    ids = [*range(1, 13), 99, 9999]
    pd.DataFrame({"id": ids, "value": 0.5}).to_csv(tmp_path / "ids.csv", index=False)
    assert ll.read_table(tmp_path / "ids.csv")["id"].tolist() == ids
