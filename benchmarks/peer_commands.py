"""What a user would write in place of `lagloop forecast`: python benchmarks/peer_commands.py JOB FILE STEPS OUTPUT"""

import sys

import pandas as pd


def with_inputs(table, steps):
    import peers

    values, inputs = table[["position"]].to_numpy()[:-steps], table[["force"]].to_numpy()
    return peers.polynomial_narx(values, inputs[:-steps])(values, inputs).ravel()


def channels(table, steps):
    import peers

    values = table.to_numpy()
    return peers.vector_autoregression(values, steps)([values], steps).ravel()


def many(table, steps):
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    table["ds"] = pd.to_datetime(table["ds"], format="%Y-%m-%d")
    models = StatsForecast([AutoETS(season_length=12)], freq="MS", n_jobs=-1)
    return models.forecast(df=table, h=steps, level=[90])["AutoETS"]


if __name__ == "__main__":
    name, file, steps, output = sys.argv[1:]
    job = {job.__name__: job for job in (with_inputs, channels, many)}[name]
    pd.DataFrame({"forecast": job(pd.read_csv(file), int(steps))}).to_csv(output, index=False)
