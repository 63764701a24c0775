import numpy as np

import lagloop as ll
from lagloop.report import page


def test_the_page_gives_the_real_reason_for_having_no_backtest(tmp_path, monkeypatch):
    model = ll.fit(np.sin(np.arange(11)))
    ll.write_report(model, tmp_path / "page.html")
    assert "The series is too short" in (tmp_path / "page.html").read_text(encoding="utf-8")

    def refuse(*_, **__):
        raise ll.InputError("The backtest would be too large.")

    monkeypatch.setattr(page, "backtest", refuse)
    ll.write_report(model, tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "The backtest would be too large." in text
    assert "too short" not in text


def test_a_linear_model_of_a_cycle_gets_one_row_and_no_empty_panel(tmp_path):
    noise = 0.05 * np.random.default_rng(0).standard_normal(600)
    ll.write_report(ll.fit(np.sin(0.5 * np.arange(600)) + noise, hidden=0), tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<td>Linear windows only" not in text
    assert "has no hidden layer" in text
    assert not any(heading in text for heading in ("Rule learned", "Lyapunov exponents"))
    assert "Spectral lines keep their phase" in text


def test_a_model_of_chaos_is_compared_with_linear_windows(tmp_path):
    series = [0.3]
    for _ in range(400):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    ll.write_report(ll.fit(series, lags=2, hidden=4, effort=0.2), tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<td>Linear windows only" in text
    assert "has no hidden layer" not in text
    assert all(heading in text for heading in ("Rule learned", "Largest exponent", "Each cycle sets the next"))
    assert all(part in text for part in ("90% interval", "its dimension is about", "That is for this start"))
