"""What the author of a scheme needs: training users, keys, metrics, estimates, several users."""

import csv
import pickle

import numpy as np
import pytest

import xlris

SCENARIO = {
    "carrier_ghz": 28,
    "transmitter": "array",
    "surface": {"columns": 8, "rows": 2},
    "users": {"angle_deg": [-40, 40], "range_m": [1, 4]},
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study_of(function, keys=None, **tables):
    tables = {"scenario": SCENARIO, "evaluation": {"snr_db": 60, "trials": 6}} | tables
    tables.setdefault("scheme", {"kind": "own"} | (keys or {}))
    return xlris.Study(tables, schemes={"own": function})


def nothing(link):
    return 0


def least_squares(link):
    elements = link.site.elements
    probes = np.fft.fft(np.eye(elements))
    channel = np.linalg.solve(probes, link.sound_tones(probes)).T
    link.estimate(channel if link.site.tones > 1 else channel[0])
    return 0


def test_training_users_are_the_datasets_and_never_the_test_users():
    study = study_of(nothing, training={"samples": 50}, evaluation={"trials": 50})
    training = study.channels("training")
    assert training["channels"].shape == (50, 16)
    gaps_m = np.linalg.norm(training["positions"][:, None] - study.channels()["positions"], axis=2)
    assert gaps_m.min() > 1e-4
    dataset = study.dataset()
    readings = training["channels"] @ study.codebook()[dataset["probes"]].T
    assert np.allclose(readings, dataset["readings"], atol=1e-4)
    with pytest.raises(xlris.Error, match='"test" or "training"'):
        study.channels("train")


def test_training_users_move_as_the_study_says():
    motion = {"steps": 5, "step_s": 0.1, "speed_mps": 0.5}
    scenario = SCENARIO | {"channel": {"paths": 1, "fading": "none"}}
    study = study_of(nothing, scenario=scenario, training={"samples": 50}, motion=motion)
    walks = study.channels("training")
    assert walks["channels"].shape == (10, 5, 16) and walks["labels"].shape == (10, 5)
    strides_m = np.linalg.norm(np.diff(walks["positions"], axis=1), axis=2)
    assert np.median(strides_m) == pytest.approx(0.05)
    match = np.sum(walks["channels"] * study.site().channel(walks["positions"]).conj(), axis=2)
    assert np.allclose(np.abs(match), 1, atol=1e-3)


def test_a_files_training_rows_make_trajectories_in_their_order():
    rows = np.exp(1j * np.outer(np.arange(24), np.arange(16)) / 50)
    np.save("rows.npy", rows)
    study = study_of(
        nothing, channels={"file": "rows.npy"}, motion={"steps": 4}, evaluation={"trials": 3}
    )
    walks = study.channels("training")["channels"]
    assert np.allclose(walks / walks[..., :1], rows[:12].reshape(3, 4, 16), atol=1e-5)


def test_own_keys_make_variants_and_an_axis():
    seen = []

    def own(link):
        seen.append(dict(link.keys))
        link.sound(range(link.keys["top_k"]))
        return 0

    keys = {"top_k": [1, 3], "layers": [[32, 32]], "mode": "wide", "budget": 8}
    results = study_of(own, keys, figure={"x": "top_k", "y": "pilots"}).run("out")
    assert results["top_k"] == [1, 3] and results["pilots"] == [1, 3]
    assert {"top_k": 3, "layers": [32, 32], "mode": "wide"} in seen
    with open("out/figure1.csv") as file:
        assert [row["top_k"] for row in csv.DictReader(file)] == ["1", "3"]
    copy = pickle.loads(pickle.dumps(study_of(nothing, keys)))
    assert "top_k = [1, 3]" in copy.resolved()


def test_a_mistyped_key_does_not_pass_in_silence():
    with pytest.raises(xlris.Error, match="`budgte` is nearly `budget`"):
        study_of(nothing, {"budgte": 8})
    with pytest.warns(UserWarning, match="never read its key `topk`"):
        study_of(lambda link: link.keys.get("top_k", 0), {"topk": [1, 3]}).run()


def test_own_metrics_become_columns_even_where_they_come_late():
    def own(link):
        link.record("step_number", link.step)
        if link.step == 2:
            link.record("late", np.bool_(True))
        return 0

    schemes = [{"kind": "perfect", "name": "=a, b"}, {"kind": "own"}]
    figure = {"x": "step", "y": "step_number"}
    study = study_of(own, scheme=schemes, motion={"steps": 3}, figure=figure)
    results = study.run()
    assert results["step_number"] == [None, 1] and results["late"] == [None, 1]
    trials = study.trials("out")
    assert np.array_equal(trials["late"] == 1, (trials["row"] == 1) & (trials["step"] == 2))
    with open("out/trials.csv") as file:
        lines = list(csv.DictReader(file))
    assert [line["late"] for line in lines] == ["1" if one == 1 else "" for one in trials["late"]]
    assert lines[0]["scheme"] == "'=a, b"
    with open("out/figure1.csv") as file:
        assert [row["step_number"] for row in csv.DictReader(file)] == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("name", "value", "refusal"),
    [
        ("rate", 1, "a column that xlris fills"),
        ("own", np.inf, "finite"),
        ("own", 1j, "one real number"),
        ("own", [1, 2], "one real number"),
        ("", 1, "is no name"),
    ],
)
def test_what_no_column_could_hold_is_refused(name, value, refusal):
    with pytest.raises(xlris.Error, match=refusal):
        study_of(lambda link: link.record(name, value) or 0).run()


def test_a_figure_of_what_nobody_records_is_warned_of():
    with pytest.warns(UserWarning, match="figure1 is empty: none of its schemes gives `eficiency`"):
        study_of(nothing, figure={"x": "snr_db", "y": "eficiency"}).run("out")


@pytest.mark.parametrize("band", [{}, {"tones": 3, "bandwidth_ghz": 1}])
def test_an_estimate_comes_back_in_the_channels_unit(band):
    study = study_of(least_squares, scenario=SCENARIO | band, impairments={"reading_scale": 30})
    assert study.run()["nmse_db"][0] < -50
    channels = 1e-4 * study.channels()["channels"]
    found = xlris.search(study, channels)
    assert np.linalg.norm(found.channel - channels) < 2e-3 * np.linalg.norm(channels)
    assert xlris.search(study_of(nothing, scenario=SCENARIO | band), channels).channel is None
    with pytest.raises(xlris.Error, match="`channel` has the shape"):
        study_of(lambda link: link.estimate(np.ones(15))).run()


def test_an_estimate_follows_the_wiring_of_a_measuring_function():
    surface = SCENARIO["surface"] | {"element_order": "row-by-row"}
    channel = np.arange(1, 17) * np.exp(1j * np.arange(16))
    study = study_of(least_squares, scenario=SCENARIO | {"surface": surface})
    found = xlris.search(study, lambda probe: channel @ probe.weights)
    assert np.allclose(found.channel, channel, atol=1e-3)


def test_users_who_are_served_together_share_their_probes():
    def sweep(links):
        assert len(links) == 3
        words = range(len(links[0].site.codebook()))
        return [np.abs(link.sound(words)).argmax() for link in links]

    evaluation = {"snr_db": 60, "trials": 4, "user_count": 3}
    schemes = [{"kind": "own", "together": True}, {"kind": "sweep"}]
    results = study_of(sweep, scheme=schemes, evaluation=evaluation).run()
    for column in ("pilots", "rounds", "efficiency"):
        assert results[column][0] == pytest.approx(results[column][1], rel=1e-3)
    with pytest.raises(xlris.Error, match="one for each of its 3 links"):
        study_of(nothing, {"together": True}, evaluation=evaluation).run()
