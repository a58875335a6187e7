import re
from pathlib import Path

import numpy as np
import pandas as pd

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tutorial_and_the_pages_that_follow_it_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for page in ("tutorial.md", "queries.md", "python.md"):
        for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
            exec(block, names)

    days = names["days"]
    assert days["age_days"].tolist() == days["start_time"].dt.day.tolist() == [1, 2] * 9
    truths = [
        pd.read_table(f"tutorial/truth/{row.site}/infant{row.infant[-1]}-day{row.age_days}.lab", header=None)
        for row in days.itertuples()
    ]
    true_minutes = [(truth[1] - truth[0])[truth[2] == "cry"].sum() / 60 for truth in truths]
    assert np.median(np.abs(days["cry_minutes"] / true_minutes - 1)) < 0.25
    assert days["f0_mean_hz"].between(250, 1500).all()
    assert names["contour"].notnull().any()
    assert names["scores"].query("level == 'overall'")["f1"].min() > 0.8
