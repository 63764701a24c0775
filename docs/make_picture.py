"""Draw the README's picture: python docs/make_picture.py"""

from pathlib import Path

from matplotlib import pyplot

import lagloop as ll

DOCS = Path(__file__).parent
STEPS = 300

if __name__ == "__main__":
    series = ll.read_series(DOCS.parent / "examples/lorenz.csv")
    known, later = series.iloc[:-STEPS], series.iloc[-STEPS:]
    figure, ax = pyplot.subplots(figsize=(8, 2.8), layout="constrained")
    ll.plot.forecast(ll.fit(known).forecast(STEPS), history=80, ax=ax)
    ax.plot(later.index, later, color="0.2", linewidth=1, linestyle=":", label="What followed")
    linear = ll.fit(known, hidden=0).forecast(STEPS)
    ax.plot(later.index, linear.values, color="#009e73", linewidth=1.2, label="Best linear model")
    ax.legend(ncols=6, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, fontsize=8, columnspacing=1.2)
    figure.savefig(DOCS / "images/lorenz.png", dpi=110)
