"""Reading files."""

from pathlib import Path

import numpy as np
import pandas as pd
from samples import seasonal, teacher

import lagloop as ll
from cases.registry import case


def read_dated(path):
    return pd.read_csv(path, index_col=0, parse_dates=True, date_format="%Y-%m-%d %H:%M:%S")


@case("read_series", "10,000k dated rows", peer="pandas, told the format")
def _(k):
    seasonal(10_000 * k).to_csv("series.csv")
    return lambda: ll.read_series("series.csv"), lambda: read_dated("series.csv").asfreq("h")


@case("read_table", "10,000k dated rows", peer="pandas, told the format")
def _(k):
    seasonal(10_000 * k).to_csv("series.csv")
    return lambda: ll.read_table("series.csv"), lambda: read_dated("series.csv")


def same_values(ours, peer):
    """The two jobs, once they are seen to read the same numbers."""
    np.testing.assert_allclose(np.ravel(ours()), np.ravel(peer()))
    return ours, peer


def dated_values(years, step):
    dates = pd.date_range("1750", f"{1750 + years}", freq=step, inclusive="left")
    return pd.DataFrame({"Year": dates.year, "value": seasonal(len(dates)).to_numpy().round(3)}, dates)


@case("read_series", "3k years by months", peer="pandas, told the layout")
def _(k):
    rows = dated_values(3 * k, "MS")
    rows["month"] = rows.index.strftime("%b")
    rows.pivot_table("value", "Year", "month", sort=False).to_csv("months.csv")

    def peer():
        table = pd.read_csv("months.csv", index_col="Year")
        return pd.Series(table.to_numpy().ravel(), pd.date_range(str(table.index[0]), periods=table.size, freq="MS"))

    return same_values(lambda: ll.read_series("months.csv"), peer)


@case("read_series", "days by 3k years", peer="pandas, told the layout")
def _(k):
    rows = dated_values(3 * k, "D")
    rows = rows.assign(Month=rows.index.month, Day=rows.index.day)
    rows.pivot_table("value", ["Month", "Day"], "Year").to_csv("days.csv")

    def peer():
        cells = pd.read_csv("days.csv").melt(["Month", "Day"], var_name="Year").dropna()
        return cells.set_index(pd.to_datetime(cells[["Year", "Month", "Day"]]))["value"].asfreq("D")

    return same_values(lambda: ll.read_series("days.csv"), peer)


@case("read_table", "13k places by 365 dates", peer="pandas, told the layout")
def _(k):
    places = pd.Index([f"Place {number}" for number in range(13 * k)], name="place")
    counts = np.random.default_rng(0).poisson(40, (len(places), 365))
    pd.DataFrame(counts, places, pd.date_range("2023", periods=365).date).to_csv("places.csv")

    def peer():
        table = pd.read_csv("places.csv", index_col="place").T
        return table.set_index(pd.to_datetime(table.index, format="%Y-%m-%d"))

    return same_values(lambda: ll.read_table("places.csv").iloc[:, 1:], peer)


@case("read_network", "70k weights")
def _(k):
    Path("network.toml").write_text(f"weights = {teacher(70 * k).weights[0][0].tolist()}")
    return lambda: ll.read_network("network.toml")
