"""Results for each user."""

import numpy as np
import pandas as pd
import pytest
from sites import study, tables

import xlris

EVALUATION = {"snr_db": [0, 10], "trials": 6, "user_count": 2}


def test_trials_are_those_of_the_file_and_their_means_are_the_results(tmp_path):
    both = study("sweep", {"kind": "bayes", "budget": [4, 8]}, evaluation=EVALUATION)
    trials = pd.DataFrame(both.trials(tmp_path))
    saved = pd.read_csv(tmp_path / "trials.csv")
    assert len(trials) == 3 * 2 * 12 and set(trials) == set(saved)
    pd.testing.assert_frame_equal(trials[saved.columns], saved, check_dtype=False, rtol=1e-5)
    results = pd.DataFrame(both.run())
    means = trials.groupby("row")[["efficiency", "rate", "snr_db", "budget"]].mean()
    assert np.allclose(means, results[means.columns].astype(float), equal_nan=True)


def test_a_trials_user_is_a_row_of_the_channels():
    sweep = study("sweep", evaluation=EVALUATION)
    trials = sweep.trials()
    users = sweep.channels()
    rows = trials["trial"] * 2 + trials["user"]
    beams = sweep.codebook()[trials["codeword"]]
    power = np.abs(np.sum(users["channels"][rows] * beams, axis=1)) ** 2
    assert np.allclose(
        trials["rate"], np.log2(1 + power * 10 ** (trials["snr_db"] / 10)), atol=1e-4
    )
    assert np.array_equal(trials["user_x_m"], users["positions"][rows, 0])


def test_a_table_past_the_memory_is_refused_before_the_run():
    with pytest.raises(xlris.Error, match="memory_gb.*70000000 trials"):
        study("sweep", evaluation={"trials": 10_000_000}).trials()


def test_a_map_is_named_in_the_results(tmp_path):
    (tmp_path / "site.toml").write_text("[[mirror]]\nnormal = [0, 0, 1]\noffset_m = -1.2\n")
    mapped = study("sweep", "bayes", base=tables(map=str(tmp_path / "site.toml")))
    assert list(mapped.run()["told"]) == ["layout", "given map"]
