"""Files as agencies and instruments lay them out. All numbers are invented."""

import datetime
import io
import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from scipy.io import savemat

import lagloop as ll
from lagloop.io import reading

LAYOUTS = Path(__file__).parents[1] / "data" / "layouts"
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
VALUES = np.round(50 + 9 * np.sin(0.4 * np.arange(9_000)), 1)


@pytest.fixture
def read(tmp_path):
    def read(lines, written="utf-8", **options):
        (path := tmp_path / "series.txt").write_text("\n".join(lines) + "\n", encoding=written)
        return ll.read_series(path, **options)

    return read


def assert_is(series, start, step, values):
    np.testing.assert_array_equal(series.to_numpy(), values)
    assert list(series.index) == list(pd.date_range(start, periods=len(values), freq=step))


def row(*cells, mark=","):
    return mark.join(map(str, cells))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bodc_flags.txt", {"column": "ASLVZZ01"}),
        ("campbell_toa5.dat", {"column": "AirT_Avg"}),
        ("dates_across.csv", {"column": "Place 0"}),
        ("day_by_year.csv", {}),
        ("entsoe_intervals.csv", {}),
        ("giss_year_by_month.csv", {}),
        ("labview.lvm", {"column": "force"}),
        ("scope_side_notes.csv", {}),
        ("silso_daily.csv", {"column": "5", "missing": "-1"}),
    ],
)
def test_published_layouts(name, options):
    found, right = ll.read_series(LAYOUTS / name, **options), pd.read_csv(LAYOUTS / f"{Path(name).stem}.right.csv")
    np.testing.assert_array_equal(found.to_numpy(), right.value)
    if right.time.dtype.kind == "f":
        np.testing.assert_allclose(found.index, right.time, atol=1e-12)
    else:
        assert list(found.index) == list(pd.to_datetime(right.time))


def test_minus_one_among_counts_is_asked_about(read):
    with pytest.raises(ll.InputError, match="--missing -1"):
        ll.read_series(LAYOUTS / "silso_daily.csv", column="5")
    assert read(map(str, np.round(VALUES[:99] - 42).astype(int))).min() == -1


def test_times_that_never_occur_are_not_forecast(tmp_path):
    series, right = ll.read_series(LAYOUTS / "opening_hours.csv"), pd.read_csv(LAYOUTS / "opening_hours.right.csv")
    ll.fit(series).save(tmp_path / "model")
    model = ll.load(tmp_path / "model")
    made = model.forecast(40)
    assert list(made.times) == list(pd.to_datetime(right.time))
    np.testing.assert_allclose(made.values, right.value, atol=1.5)
    assert model.forecast(1, history=series[-8:]).times[0] == made.times[0]
    assert "a period of 1 day" in model.diagnosis.summary


@pytest.mark.parametrize(
    ("step", "is_open"),
    [
        ("D", lambda times: times.day_of_week != 6),
        ("D", lambda times: ~times.day_of_week.isin([4, 5])),
        ("30min", lambda times: (times.hour >= 6) & (times.hour < 22)),
        (
            "h",
            lambda times: (
                (times.hour >= 9) & (times.hour < np.where(times.day_of_week == 5, 13, 18)) & (times.day_of_week < 6)
            ),
        ),
    ],
)
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_weekly_patterns_go_on(step, is_open, zone):
    times = pd.date_range("2024-02-07", "2024-05-01", freq=step, tz=zone)
    times = times[is_open(times)]
    series = pd.Series(1.0, times[:-20]).drop(times[[5, 31]])
    assert list(ll.fit(series, hidden=0).forecast(20).times) == list(times[-20:])


def test_years_by_months_without_headings(read):
    rows = [row(1990 + at, *own, mark="  ") for at, own in enumerate(VALUES[:120].reshape(10, 12))]
    assert_is(read(["  1990  1999", *rows, "  -99.9", " An index, from a laboratory"]), "1990", "MS", VALUES[:120])


@pytest.mark.parametrize("headings", [MONTHS, range(1, 13), [f"M{at:02}" for at in range(1, 13)], None])
def test_years_by_months_with_their_mean(read, headings):
    rows = [row(1990 + at, *own, own.mean().round(2)) for at, own in enumerate(VALUES[:120].reshape(10, 12))]
    assert_is(read([row("Year", *headings, "Annual"), *rows] if headings else rows), "1990", "MS", VALUES[:120])


def test_a_heading_that_is_named_is_not_unfolded(read):
    rows = [row(1990 + at, *own) for at, own in enumerate(VALUES[:120].reshape(10, 12))]
    assert read([row("Year", *MONTHS), *rows], column="Feb").tolist() == VALUES[1:120:12].tolist()


def test_years_by_quarters(read):
    rows = [row(2000 + at, *own, mark=";").replace(".", ",") for at, own in enumerate(VALUES[:32].reshape(8, 4))]
    assert_is(read(["Jahr;Q1;Q2;Q3;Q4", *rows]), "2000", "QS", VALUES[:32])


def test_months_by_years(read):
    rows = [row(month, *own) for month, own in zip(MONTHS, VALUES[:60].reshape(5, 12).T)]
    assert_is(read([row("Month", *range(2015, 2020)), *rows]), "2015", "MS", VALUES[:60])


def test_days_by_months_for_each_year(read):
    series = pd.Series(VALUES[:731], pd.date_range("2019", periods=731))

    def cell(*date):
        return series.get("{}-{:02}-{:02}".format(*date), -999)

    rows = [
        row(year, day, *(cell(year, month, day) for month in range(1, 13)), mark=" ")
        for year in (2019, 2020)
        for day in range(1, 32)
    ]
    assert_is(read(rows), "2019", "D", series)


def test_months_by_days(read):
    series = pd.Series(VALUES[:365], pd.date_range("2021", periods=365))
    rows = [row("S1", 2021, month, *own, *[""] * (31 - len(own))) for month, own in series.groupby(series.index.month)]
    assert_is(
        read([row("station", "year", "month", *(f"D{day:02}" for day in range(1, 32))), *rows]), "2021", "D", series
    )


@pytest.mark.parametrize(
    ("headings", "step"),
    [([f"HE{at}" for at in range(1, 25)], "h"), ([f"{at // 2:02}:{at % 2 * 30:02}" for at in range(48)], "30min")],
)
def test_days_by_hours(read, headings, step):
    table = VALUES[: 9 * len(headings)].reshape(9, -1)
    rows = [row(f"2023-03-0{at + 1}", *own) for at, own in enumerate(table)]
    assert_is(read([row("Date", *headings), *rows]), "2023-03-01", step, table.ravel())


def test_countries_by_years(read):
    rows = [
        row(f'"{name}"', name[:3].upper(), "Output", *own, "")
        for name, own in zip(["Aruba", "Korea, Rep.", "Peru", "Togo"], VALUES[:80].reshape(4, 20))
    ]
    lines = [
        '"Data Source","Indicators",',
        "",
        row("Country Name", "Country Code", "Indicator", *range(2000, 2020), ""),
        *rows,
    ]
    found = read(lines, column="Korea, Rep.")
    assert (found.tolist(), found.index.tolist()) == (VALUES[20:40].tolist(), list(range(2000, 2020)))
    with pytest.raises(ll.InputError, match=r"'Aruba', 'Korea, Rep.*--column"):
        read(lines)


def test_quarters_across_with_flags(read):
    quarters = [f"{year}-Q{quarter}" for year in range(2018, 2022) for quarter in range(1, 5)]
    cells = [*map(str, VALUES[:13]), f"{VALUES[13]} e", f"{VALUES[14]} p", ": "]
    lines = [
        row("geo\\TIME_PERIOD", *quarters, mark="\t"),
        row("AT", *VALUES[50:66], mark="\t"),
        row("BE", *cells, mark="\t"),
    ]
    assert_is(read(lines, column="BE"), "2018", "QS", [*VALUES[:15], np.nan])


def test_names_and_units_in_comments(read):
    rows = [row(2023, "01", "01", f"{at // 6:02}", f"{at % 6}0", VALUES[at], 7.5, mark=" ") for at in range(60)]
    found = read(["#YY MM DD hh mm WSPD GST", "#yr mo dy hr mn m/s m/s", *rows], column="WSPD")
    assert_is(found, "2023", "10min", VALUES[:60])


def test_a_rate_in_the_preamble(read):
    found = read(["Device: 12", "Sample rate: 250 Hz", "voltage", *map(str, VALUES[:40])])
    np.testing.assert_allclose(found.index, np.arange(40) / 250)


def test_dates_and_hours_run_together(read):
    rows = [
        row(44, f"{time:%Y%m%d%H}", value, "eor", mark=";")
        for time, value in zip(pd.date_range("2022", periods=50, freq="h"), VALUES)
    ]
    assert_is(read(["STATIONS_ID;MESS_DATUM;TT_TU;eor", *rows], column="TT_TU"), "2022", "h", VALUES[:50])


def test_parts_of_the_time_can_be_named(read):
    rows = [
        row(7, *time.timetuple()[:4], value) for time, value in zip(pd.date_range("2022", periods=50, freq="h"), VALUES)
    ]
    assert_is(read(rows, time="2,3,4,5", column="6"), "2022", "h", VALUES[:50])


@pytest.mark.parametrize(
    ("marked", "options", "value"),
    [
        ("52.5*", {}, 52.5),
        ("52.5 (estimated)", {}, 52.5),
        ("52.5 # pump changed", {}, 52.5),
        ("52.5 E", {}, 52.5),
        ("52.5N", {}, np.nan),
        ("52.5 [bad sensor]", {}, np.nan),
        ("52.5 E", {"missing": "E"}, np.nan),
        ("#DIV/0!", {}, np.nan),
    ],
)
@pytest.mark.parametrize("mark", [",", " "])
def test_flags_and_notes(read, marked, options, value, mark):
    rows = [row(f"2020-01-{at + 1:02}", marked if at == 9 else VALUES[at], mark=mark) for at in range(30)]
    assert_is(
        read([row("date", "level", mark=mark), *rows], **options), "2020", "D", [*VALUES[:9], value, *VALUES[10:30]]
    )


def test_units_in_cells(read):
    assert read(["t,mass", *(f"{at},{VALUES[at]} kg" for at in range(20))]).tolist() == VALUES[:20].tolist()
    for cells in (
        ["950", "980", "1.2k", "990"],
        ["950K", "1.1M", "990K", "970K"],
        ["900 g", "1.1 kg", "950 g", "1 kg"],
    ):
        with pytest.raises(ll.InputError, match="one unit"):
            read(["t,mass", *(f"{at},{cell}" for at, cell in enumerate(cells * 3))])


@pytest.mark.parametrize(
    ("written", "first"),
    [
        ("{0:%d.%m.%Y %H:%M} UTC+01:00", "2021-01-13 00:00+01:00"),
        ("{0:%Y-%m-%d %H:%M} GMT-5", "2021-01-13 00:00-05:00"),
        ("{0:%Y-%m-%d %H:%M} EST", "2021-01-13"),
        ("{0:%m/%d/%Y %I:%M %p} PST", "2021-01-13"),
        ("{0:%Y-%m-%dT%H:%MZ}/{1:%Y-%m-%dT%H:%MZ}", "2021-01-13 00:00Z"),
        ("{0:%Y-%m-%d},{0:%H:%M}-{1:%H:%M}", "2021-01-13"),
        ("{0:%Y-%m-%dT%H:%M}-05:00", "2021-01-13 00:00-05:00"),
    ],
)
def test_times_with_zones_and_ends(read, written, first):
    times = pd.date_range("2021-01-13", periods=31, freq="h")
    rows = [row(written.format(*times[at : at + 2]), VALUES[at]) for at in range(30)]
    assert_is(read(rows), first, "h", VALUES[:30])


@pytest.mark.parametrize("heading", ["Temp (°C)", "Größe", "débit m³/s", "price €", "µm"])
@pytest.mark.parametrize("written", ["utf-8", "utf-16", "cp1252"])
def test_western_text_is_decoded_rightly(read, heading, written):
    assert read([f"t;{heading}", *(f"{at};{at}" for at in range(12))], written).name == heading


def test_other_text_needs_its_encoding(read):
    assert read(["t,水位", *(f"{at},{at}" for at in range(12))], "shift_jis", encoding="shift_jis").name == "水位"
    assert ll.read_series(LAYOUTS / "euro_utf8.csv").iloc[1] == 137.13
    with pytest.raises(ll.InputError, match="encoding 'klingon'"):
        read(["1", "2"], encoding="klingon")


def test_resampling_never_merges_what_is_no_single_series(read):
    long = [row(f"2020-01-{day:02}", place, day) for day in range(1, 20) for place in "ab"]
    with pytest.raises(ll.InputError, match="--id place"):
        read(["date,place,y", *long], resample="1D")
    with pytest.raises(ll.InputError, match="'day' starts again"):
        read(["day,y", *(row(at % 30 + 1, VALUES[at]) for at in range(120))], resample="1")


def test_matlab_files(tmp_path):
    savemat(tmp_path / "run.mat", {"u": VALUES[:50, None], "y": VALUES[50:100], "fs": 200.0, "note": "a test"})
    found = ll.read_series(tmp_path / "run.mat", column="y")
    np.testing.assert_allclose([found.index, found], [np.arange(50) / 200, VALUES[50:100]])
    savemat(tmp_path / "run.mat", {"data": {"y": VALUES[:50]}})
    assert ll.read_series(tmp_path / "run.mat").tolist() == VALUES[:50].tolist()


def test_workbooks_with_durations_and_hidden_sheets(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("private")):
        for at in range(40):
            sheet.append([datetime.timedelta(hours=at), VALUES[at]])
    book["private"].sheet_state = "veryHidden"
    book.save(tmp_path / "book.xlsx")
    assert ll.read_series(tmp_path / "book.xlsx").index.tolist() == (3_600 * np.arange(40)).tolist()


@pytest.mark.parametrize("name", ["stray_Z.xlsx", "stray_XFD2000.xlsx", "expands.lagloop", "constant.parquet"])
def test_small_files_that_expand_are_refused_before_they_do(name, tmp_path):
    path = LAYOUTS / name
    if name.endswith("parquet"):
        pl.select(y=pl.repeat(1, 30_000_000, dtype=pl.Int8)).write_parquet(path := tmp_path / name)
    tracemalloc.start()
    with pytest.raises(ll.InputError, match=r"stray|damaged, or is not a lagloop|the limit"):
        (ll.load if name.endswith("lagloop") else ll.read_series)(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: lines,
        lambda lines: ["A title", "", *lines],
        lambda lines: [*lines, "Total,,5"],
        lambda lines: [*lines[:5_000], "# a remark", "", *lines[5_000:]],
        lambda lines: [*lines[:5_000], lines[0], *lines[5_000:]],
        lambda lines: [*lines[:5_000], lines[5_000][:20] + "a,", lines[5_001] + "*", lines[5_002][:19], *lines[5_003:]],
        lambda lines: [line.replace(",", ";").replace(".", ",") for line in lines],
        lambda lines: [line.replace(",", "\t") for line in lines],
    ],
)
def test_long_files_read_as_short_ones_do(change, tmp_path, monkeypatch):
    frame = pd.DataFrame({"time": pd.date_range("2020", periods=9_000, freq="min"), "kind": "a", "y": VALUES / 7})
    (path := tmp_path / "long.csv").write_text("\n".join(change(frame.to_csv(index=False).splitlines())))
    quick = ll.read_table(path)
    monkeypatch.setattr(reading, "plain_table", lambda *_: None)
    pd.testing.assert_frame_equal(quick, ll.read_table(path), check_exact=True)


def test_ids_stay_the_text_that_they_were(tmp_path):
    ids = ["02134", "2E3", "1.1", "1.10", "NA", "a\u00a0b"]
    (path := tmp_path / "ids.csv").write_text(
        "zip,t,y\n" + "".join(f"{one},{at},{at}\n" for one in ids for at in range(12)), encoding="utf-8"
    )
    assert ll.read_table(path, id="zip").zip.unique().tolist() == ids


def test_frames_come_back_with_their_types():
    days = pd.date_range("2020", periods=30)
    table = pl.DataFrame({"day": days.to_numpy(), "y": VALUES[:30]}).cast({"day": pl.Date})
    assert ll.fit(table.lazy(), hidden=0).forecast(2).to_frame()["time"].to_list() == [
        datetime.date(2020, 1, 31),
        datetime.date(2020, 2, 1),
    ]
    many = ll.forecast_many(
        table.with_columns(shop=pl.lit(7, pl.Int16)), 2, id="shop", column="y", hidden=0, executor=1
    )
    assert many.forecasts.dtypes[:2] == [pl.Int16, pl.Date]
    arrow = pd.read_csv(io.StringIO(table.write_csv()), parse_dates=["day"]).astype({"day": "timestamp[s][pyarrow]"})
    times = ll.fit(arrow, hidden=0).forecast(1).to_frame().time
    assert (times.dtype, times[0]) == (arrow.day.dtype, pd.Timestamp("2020-01-31"))
