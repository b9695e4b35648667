"""Geometry, codebooks, channels and paths, against plain numpy."""

import itertools

import numpy as np
import pytest
from sites import (
    WAVELENGTH,
    distances_m,
    elements_m,
    layouts,
    likeness,
    line_of_sight,
    study,
    tables,
)

import xlris

POINTS = np.array([[0.4, 0.9, 0.3], [0.8, 1.2, -0.1]])
ROOM = {"x_m": [-2, 2], "y_m": [-0.1, 3], "z_m": [-1, 1], "reflections": 1, "direct_path": True}
LINK = {"tx_power_dbm": 10, "tx_gain_dbi": 15, "noise_dbm": -80}
LOSSY = {"phase_states_deg": [0, 150], "state_amplitudes": [0.9, 0.6]}


def test_positions_and_responses_are_those_of_plain_numpy():
    site = study().site()
    assert (site.columns, site.rows, site.elements, site.tones) == (16, 4, 64, 1)
    assert np.allclose(site.positions_m, elements_m()) and site.states is None
    assert np.allclose(site.region_m, [[0.2, 1], [0.5, 1.5], [0.3, 0.3]])
    spherical = np.exp(-2j * np.pi * distances_m(POINTS) / WAVELENGTH)
    assert np.allclose(site.response(POINTS), spherical, atol=1e-5)
    assert np.allclose(site.channel(POINTS), line_of_sight(POINTS) / 8, atol=1e-5)
    assert np.allclose(site.focus(POINTS), line_of_sight(POINTS).conj(), atol=1e-5)
    assert np.all(likeness(site.response(POINTS, "far"), site.response(1e4 * POINTS)) > 0.9999)
    assert np.all(likeness(site.response(POINTS, "far"), spherical) < 0.999)


def test_points_keep_their_leading_axes_in_any_layout():
    site = study().site()
    assert site.response([0, 1, 0]).shape == (64,) and site.response(np.zeros((0, 3))).shape == (
        0,
        64,
    )
    # More than one native call takes.
    many = np.broadcast_to(POINTS, (9000, 2, 3))
    assert np.array_equal(site.response(many)[-1], site.response(POINTS))
    for name, points in layouts(POINTS).items():
        assert np.allclose(site.response(points), site.response(POINTS), atol=1e-3), name


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([1, 2], r"shape \(2,\), and must end in 3"),
        (POINTS.T, "Transpose it"),
        ([[0, 1, 0], [0, np.nan, 0]], r"`points_m\[1, 1\]` is nan"),
        ([[0, 1, 0], [0, 1]], "no array of numbers|holds object values"),
        (POINTS + 0j, "must hold real numbers"),
        ("here", "must hold real numbers"),
        (np.ma.masked_less(POINTS, 0), "masked"),
        ([0, 1e200, 0], "beyond"),
    ],
)
def test_wrong_points_are_refused(points, message):
    with pytest.raises(xlris.Error, match=message):
        study().site().response(points)


def test_a_codeword_is_the_focus_on_its_point_in_the_hardwares_states():
    site = study(base=tables(LOSSY)).site()
    assert np.allclose(site.states, [0.9, 0.6 * np.exp(1j * np.radians(150))])
    assert np.isin(site.codebook(), site.states).all()
    assert np.mean(site.codebook() == site.focus(site.foci_m)) > 0.999
    assert np.array_equal(site.round(1e-60 * site.codebook().astype(complex)), site.codebook())
    with pytest.raises(ValueError, match="read-only"):
        site.codebook()[0] = 0
    with pytest.raises(xlris.Error, match="complex weights"):
        site.round(np.zeros(64))


def test_a_codebook_past_the_memory_is_refused():
    large = tables({"columns": 256, "rows": 256}, users={"x_m": 0, "y_m": [1, 2], "step_m": 0.5})
    with pytest.raises(xlris.Error, match="memory_gb.*65536 × 65536"):
        study(base=large).codebook("far")


def test_the_best_beam_is_the_best_of_all_beams_in_any_unit():
    site = study(base=tables({"columns": 5, "rows": 2, **LOSSY})).site()
    rng = np.random.default_rng(1)
    channels = 1e-30 * (rng.normal(size=(6, 10)) + 1j * rng.normal(size=(6, 10)))
    direct = 2e-30 * np.exp(1j * np.arange(6))
    every_beam = np.array(list(itertools.product(site.states, repeat=10)))
    most = np.abs(every_beam @ channels.T + direct).max(axis=0)
    reached = np.abs(np.sum(site.best_beam(channels, direct) * channels, axis=1) + direct)
    assert np.allclose(reached / most, 1)


def test_the_scores_of_a_run_follow_from_the_arrays():
    base = tables({"phase_bits": 1}, room=ROOM, link=LINK) | {"evaluation": {"trials": 12}}
    room = study("own", own=lambda link: 3, base=base, impairments={"phase_error_deg": 20})
    users = room.channels()
    site = room.site()
    beam = site.codebook()[3]
    best = site.best_beam(users["channels"], users["direct"])
    power = np.abs(users["channels"] @ beam + users["direct"]) ** 2
    most = np.abs(np.sum(users["channels"] * best, axis=1) + users["direct"]) ** 2
    on_sight = np.abs(users["line_of_sight"] @ site.codebook().T) ** 2
    expected = {
        "efficiency": power / most,
        "received_dbm": 10 * np.log10(power),
        "rate": np.log2(1 + power / 1e-8),
        "focus": on_sight[:, 3] / 64,
        "gain": on_sight[:, 3] / on_sight.max(axis=1),
    }
    results = room.run()
    for metric, values in expected.items():
        assert results[metric][0] == pytest.approx(values.mean(), rel=1e-3), metric


def test_the_sites_channel_has_the_patterns_of_a_link_budget():
    lit = study(base=tables(link=LINK | {"tx_gain_dbi": 35}) | {"evaluation": {"trials": 5}})
    users = lit.channels()
    assert np.all(
        likeness(lit.site().channel(users["positions"]), users["line_of_sight"]) > 0.99999
    )
    assert np.all(likeness(line_of_sight(users["positions"]), users["line_of_sight"]) < 0.99)


def test_the_paths_render_to_the_channels():
    def rendered(hop):
        lengths = 299_792_458 * hop["delays_s"][..., None]
        distances = distances_m(lengths * hop["directions"])
        waves = lengths / distances * np.exp(-2j * np.pi * (distances - lengths) / WAVELENGTH)
        return np.sum(hop["gains"][..., None] * waves, axis=1)

    room = study(base=tables(room=ROOM))
    paths = room.paths()
    users = room.channels()
    channels = rendered(paths["base_station"]) * rendered(paths["user"])
    scale = np.linalg.norm(users["channels"]) / np.linalg.norm(channels)
    assert paths["user"]["gains"].shape[1] > 1
    assert np.allclose(scale * channels, users["channels"], atol=1e-4)
    assert np.allclose(scale * paths["direct"]["gains"].sum(axis=1), users["direct"], rtol=1e-3)
    assert study().paths()["direct"]["directions"].shape == (12, 0, 3)


def test_the_hops_of_one_antenna_multiply_to_the_channels():
    room = study(base=tables(room=ROOM))
    hops = room.hops()
    users = room.channels()
    assert np.allclose(hops["bs_ris"][..., 0] * hops["ris_user"], users["channels"], atol=1e-5)
    assert np.allclose(hops["direct"][:, 0], users["direct"], rtol=1e-3)
    several = study(base=tables(room=ROOM, channel={"base_station_array": [4, 2]})).hops()
    assert several["bs_ris"].shape == (*users["channels"].shape, 8)


def test_saved_paths_are_a_paths_file(tmp_path):
    base = tables(room=ROOM | {"direct_path": False}, transmitter="array", base_station_m=None)
    room = study(base=base)
    np.savez(tmp_path / "room.npz", **room.paths()["user"])
    base["scenario"]["room"] = None
    files = {"file": tmp_path / "room.npz", "test_file": tmp_path / "again.npz"}
    files["test_file"].write_bytes(files["file"].read_bytes())
    traced = study(base=base, paths=files)
    assert np.all(likeness(traced.channels()["channels"], room.channels()["channels"]) > 0.99999)
