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
