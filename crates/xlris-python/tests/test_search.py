"""Schemes on the caller's channels, and schemes that are Python functions."""

import os
import signal
import threading
import warnings

import numpy as np
import pytest
from sites import layouts, line_of_sight, study, tables

import xlris

PLACES = np.array([[x, y, 0.3] for x in (0.3, 0.6, 0.9) for y in (0.6, 1.0, 1.4)])
CHANNELS = line_of_sight(PLACES)


def test_bayes_finds_a_numpy_channel_and_its_scores_follow_from_the_beam():
    channels = 1e-7 * CHANNELS.reshape(3, 3, 64)
    found = xlris.search(study("bayes"), channels, snr_db=20)
    power = np.abs(np.sum(channels * found.beam, axis=-1)) ** 2
    assert found.beam.shape == (3, 3, 64) and found.position_m.shape == (3, 3, 3)
    assert np.all(found.efficiency > 0.95) and np.all(found.pilots == 16)
    assert np.allclose(found.power / power, 1) and np.allclose(found.efficiency, power / 64e-7**2)
    assert np.allclose(found.rate, np.log2(1 + power / (64e-14 / 100)))


def test_one_channel_gives_plain_numbers():
    found = xlris.search(study("sweep"), CHANNELS[0], snr_db=np.inf)
    assert found.beam.shape == (64,) and isinstance(found.efficiency, float)
    assert found.gain == pytest.approx(1) and found.delays_ns is None
    assert np.array_equal(found.beam, study().codebook()[found.index])


@pytest.mark.parametrize("scheme", ["sweep", "two-phase", "oracle", "perfect"])
def test_a_studys_own_channels_meet_the_noise_of_its_run(scheme):
    own = study(scheme, evaluation={"snr_db": -10, "trials": 12, "user_count": 2})
    users = own.channels()
    found = xlris.search(own, users["channels"], noise_power=10)
    results = own.run()
    # Of a given channel no line of sight is known, so `oracle` takes the whole.
    tolerance = 0.05 if scheme == "oracle" else 1e-4
    for metric in ("efficiency", "rate", "pilots"):
        assert getattr(found, metric).mean() == pytest.approx(results[metric][0], rel=tolerance)


def test_under_a_link_budget_channels_are_in_root_milliwatts():
    link = {"tx_power_dbm": 0, "noise_dbm": -85}
    base = tables(link=link) | {"evaluation": {"trials": 12}}
    own = study("sweep", base=base)
    found = xlris.search(own, own.channels()["channels"])
    results = own.run()
    assert found.rate.mean() == pytest.approx(results["rate"][0], rel=1e-4)
    assert np.mean(10 * np.log10(found.power)) == pytest.approx(
        results["received_dbm"][0], abs=1e-3
    )


def test_the_noise_has_the_stated_power_and_the_direct_path_arrives():
    readings = []

    def listen(link):
        readings.append(link.sound(np.zeros(4000, int)))
        return 0

    own = study("own", own=listen)
    through = CHANNELS[0] @ own.codebook()[0]
    xlris.search(own, 1e-3 * CHANNELS[0], direct=0.05j, noise_power=4e-6)
    xlris.search(own, CHANNELS[0], direct=50j, snr_db=10 * np.log10(64 / 4))
    for heard in readings:
        assert heard.var() / abs(heard.mean()) ** 2 == pytest.approx(
            4 / abs(through + 50j) ** 2, 0.06
        )


def test_results_depend_on_the_seed_and_not_on_threads_or_earlier_calls():
    both = study("bayes", "subset")
    channels = np.tile(CHANNELS, (3, 1))
    first = xlris.search(both, channels, "bayes", snr_db=-5, threads=1)
    assert np.all(xlris.search(both, channels, "subset").index >= 0)
    for threads in (3, 1):
        again = xlris.search(both, channels, "bayes", snr_db=-5, threads=threads)
        assert np.array_equal(again.beam, first.beam)
    assert not np.array_equal(first.beam[0], first.beam[9])
    assert not np.array_equal(
        xlris.search(both, channels, "bayes", snr_db=-5, seed=2).beam, first.beam
    )


def test_channels_and_probes_in_any_layout_give_the_same():
    sweep = study("sweep")
    expected = xlris.search(sweep, CHANNELS, snr_db=40).index
    for name, channels in layouts(CHANNELS).items():
        assert np.array_equal(xlris.search(sweep, channels, snr_db=40).index, expected), name

    def probe(link):
        exact = link.sound(CHANNELS.conj())
        for name, beams in layouts(CHANNELS.conj()).items():
            assert np.allclose(link.sound(beams), exact, atol=1e-4), name
        for indices in ([5, 2], range(5, 1, -3), np.array([2, 5], ">u2")[::-1]):
            assert np.allclose(
                link.sound(indices), link.sound(link.site.codebook()[[5, 2]]), atol=1e-4
            )
        signs = np.resize([1, -1, -1], 64)
        assert link.sound(signs) == pytest.approx(link.sound([signs + 0j])[0])
        assert link.sound(3).shape == () and link.sound([]).shape == (0,)
        return signs.astype(float)

    found = xlris.search(study("own", own=probe), CHANNELS[0], snr_db=np.inf)
    assert np.array_equal(found.beam, np.resize([1, -1, -1], 64))


@pytest.mark.parametrize(
    ("channels", "options", "message"),
    [
        (CHANNELS.T, {}, r"shape \(64, 9\), and must end in 64.*Transpose it"),
        (CHANNELS[0].reshape(16, 4), {}, "column \\* rows \\+ row"),
        (np.where(np.arange(64) == 5, np.nan, CHANNELS), {}, r"`channels\[0, 5\]` is \(nan"),
        (CHANNELS * (np.arange(9) != 4)[:, None], {}, r"`channels\[4\]` is all zero"),
        (CHANNELS[:2] * [[1], [1e-50]], {}, r"`channels\[1\]` .* below the strongest"),
        (CHANNELS, {"scheme": print}, "give the name"),
        (CHANNELS[:0], {}, "no user"),
        (None, {}, "complex numbers"),
        (CHANNELS, {"direct": np.ones(8)}, r"`direct` has the shape \(8,\)"),
        (CHANNELS, {"direct": 1e60}, "one unit"),
        (CHANNELS, {"snr_db": np.nan}, "`snr_db` is nan"),
        (CHANNELS, {"snr_db": [0, 10]}, "one number"),
        (CHANNELS, {"snr_db": 0, "noise_power": 1}, "not both"),
        (CHANNELS, {"noise_power": -90}, "not dBm"),
        (CHANNELS, {"noise_power": 1e40}, "below the noise"),
        (CHANNELS, {"scheme": "bayes"}, "no scheme `bayes`"),
        (CHANNELS, {"seed": -1}, "`seed`"),
        (CHANNELS, {"threads": 0}, "`threads`"),
        (lambda probe: 0.0, {"snr_db": 0}, "its own noise"),
    ],
)
def test_wrong_arguments_are_refused(channels, options, message):
    with pytest.raises(xlris.Error, match=message):
        xlris.search(study("sweep"), channels, **options)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"impairments": {"dead_share": 0.1}}, "put the others into the channels"),
        ({"evaluation": {"snr_db": [0, 10]}}, "no single SNR"),
        ({"evaluation": {"snr_db": 0, "user_count": 2}}, "whole trials"),
    ],
)
def test_a_study_that_does_not_fit_the_channels_is_refused(more, message):
    with pytest.raises(xlris.Error, match=message):
        xlris.search(study("sweep", **more), CHANNELS)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.linspace(0, 6, 64), "complex weights such as"),
        (np.ones(63, complex), "must end in 64"),
        (np.full(64, np.nan + 0j), r"`answer\[0\]` is \(nan"),
        (CHANNELS, "returned 9"),
        (-1, "count from 0"),
        (2.0, "index"),
    ],
)
def test_a_wrong_answer_is_refused(answer, message):
    with pytest.raises(xlris.Error, match=message):
        study("own", own=lambda link: answer).run()


def test_channels_in_another_convention_get_a_warning():
    sweep = study("sweep")
    with pytest.warns(UserWarning, match="conjugate"):
        xlris.search(sweep, CHANNELS[4].conj(), snr_db=20)
    with pytest.warns(UserWarning, match="row by row"):
        xlris.search(sweep, CHANNELS.reshape(9, 16, 4).swapaxes(1, 2).reshape(9, 64), snr_db=20)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert xlris.search(sweep, CHANNELS, snr_db=-40).efficiency.mean() < 0.5


def test_a_measuring_function_takes_the_place_of_channels():
    found = xlris.search(study("bayes"), lambda probe: probe.weights @ CHANNELS[4])
    assert abs(found.beam @ CHANNELS[4]) > 0.98 * 64
    assert found.pilots == 16 and np.isnan(found.efficiency)
    with pytest.raises(xlris.Error, match="needs the true channel"):
        xlris.search(study("perfect"), lambda probe: 0.0)


def test_nothing_of_the_simulated_rooms_hop_reaches_the_callers_users(tmp_path):
    room = tables(room={"x_m": [-1, 2], "y_m": [0, 2], "z_m": [-1, 1], "wall_loss_db": 1})
    surveying = study({"kind": "bayes", "survey_users": 4}, base=room)
    for users in (CHANNELS, lambda probe: CHANNELS[0] @ probe.weights):
        options = {} if callable(users) else {"snr_db": 30}
        with pytest.raises(xlris.Error, match="`survey_users` surveys simulated users"):
            xlris.search(surveying, users, cache=tmp_path, **options)
    # `omp` takes nothing from a map but its hop.
    told, untold = (
        xlris.search(study(scheme, base=room), CHANNELS, snr_db=30, cache=tmp_path)
        for scheme in ("omp", {"kind": "omp", "learn": False})
    )
    assert np.array_equal(told.beam, untold.beam)


def test_a_scheme_sees_the_geometry_of_each_case_and_reports_a_position():
    sites = []

    def locate(link):
        sites.append(link.site)
        focus_m = link.site.foci_m[np.abs(link.sound(link.site.codebook())).argmax()]
        link.locate(focus_m)
        return link.site.focus(focus_m)

    base = tables({"columns": [64, 128]}, channel={"paths": 1, "fading": "none"})
    results = study("own", "sweep", own=locate, base=base).run()
    assert [site.columns for site in dict.fromkeys(sites)] == [64, 128]
    assert results["gain"][0::2] == pytest.approx(results["gain"][1::2], abs=1e-4)
    assert results["position_error_m"][2] < results["position_error_m"][0] < 0.3


def test_a_scheme_on_a_recording_has_indices_and_no_site(tmp_path):
    np.savetxt(
        tmp_path / "sweeps.csv", np.random.default_rng(1).normal(-60, 5, (8, 12)), "%.2f", ","
    )
    recording = {"file": tmp_path / "sweeps.csv", "unit": "dbm", "codewords": "columns"}

    def run(scheme):
        return study("own", own=scheme, base={"recording": recording}).trials()

    assert np.all(run(lambda link: link.sound(range(12)).argmax())["efficiency"] == 1)
    with pytest.raises(xlris.Error, match="add a \\[scenario\\]"):
        run(lambda link: link.site.elements)
    with pytest.raises(xlris.Error, match="by their index"):
        run(lambda link: CHANNELS[0])


def test_a_scheme_may_ask_its_study_for_arrays():
    own = study("own", own=lambda link: own.codebook()[len(own.channels()["labels"])])
    assert own.run()["efficiency"] == study("own", own=lambda link: 12).run()["efficiency"]


def test_other_threads_run_during_a_search_of_hours_and_ctrl_c_ends_it():
    slow = study({"kind": "bayes", "budget": 256})
    channels = np.tile(CHANNELS, (10_000, 1))
    # The timer's thread needs the GIL to send the signal.
    threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        xlris.search(slow, channels, threads=1)
    assert xlris.search(slow, CHANNELS[0]).efficiency > 0.9


def test_mirrored_and_unexplained_channels_get_a_warning_from_a_search_and_from_a_file(tmp_path):
    with pytest.warns(UserWarning, match="highest x"):
        xlris.search(study("sweep"), CHANNELS.reshape(9, 16, 4)[:, ::-1].reshape(9, 64), snr_db=20)
    uncalibrated = CHANNELS * np.exp(2j * np.pi * np.random.default_rng(1).random(64))
    with pytest.warns(UserWarning, match="fits the scenario poorly"):
        xlris.search(study("sweep"), uncalibrated, snr_db=20)
    np.save(tmp_path / "h.npy", uncalibrated)
    with pytest.warns(UserWarning, match="h.npy fits the scenario poorly"):
        study("sweep", channels={"file": tmp_path / "h.npy"})


@pytest.mark.parametrize("wiring", [{"element_order": "row-by-row"}, {"phase_sign": "minus"}])
def test_a_measured_answer_follows_the_wiring_as_its_probes_did(wiring):
    channel = line_of_sight([0.5, 1, 0.3])
    wired = channel.reshape(16, 4).T.ravel() if "element_order" in wiring else channel.conj()
    found = xlris.search(study("bayes", base=tables(wiring)), lambda probe: wired @ probe.weights)
    assert abs(wired @ found.beam) > 0.98 * 64


def test_probes_warn_only_where_their_moduli_are_dropped():
    def run(probes_of, **surface):
        def scheme(link):
            weights = link.rng.normal(size=(3, 64)) + 1j * link.rng.normal(size=(3, 64))
            link.sound(probes_of(weights, link.site))
            return weights[0]

        study("own", own=scheme, base=tables(surface)).run()

    lossy = {"phase_states_deg": [0, 160], "state_amplitudes": [0.9, 0.6]}
    for surface in ({}, lossy):
        with pytest.warns(UserWarning, match="differ in modulus") as caught:
            run(lambda weights, site: weights, **surface)
        assert caught[0].filename == __file__
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            run(lambda weights, site: site.round(weights) / 8, **surface)
            run(lambda weights, site: weights / np.abs(weights), **surface)
