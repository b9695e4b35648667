"""The command's exports, opened as their users open them."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.io

STUDY = """
[scenario]
carrier_ghz = 28
base_station_m = [1, 2, 0.5]
surface = { columns = 5, rows = 3%s }
users = { x_m = [-1, 1], y_m = [1, 2], z_m = 0.3, step_m = 0.5 }
[evaluation]
trials = 7
[training]
samples = 10
"""


@pytest.fixture
def xlris(tmp_path):
    def run(*arguments, study=STUDY % ""):
        (tmp_path / "study.toml").write_text(study)
        command = [os.environ["XLRIS"], arguments[0], "study.toml", *arguments[1:]]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / arguments[-1]

    return run


def test_a_codebook_focuses_where_plain_numpy_says(xlris):
    saved = np.load(xlris("export", "near-codebook", "--out", "book.npz"))
    wavelength = 299_792_458 / 28e9
    x, z = (
        (saved["element_column"] - 2) * wavelength / 2,
        (saved["element_row"] - 1) * wavelength / 2,
    )
    elements = np.stack([x, 0 * x, z], 1)
    way_in = np.linalg.norm(elements - [1, 2, 0.5], axis=1)
    way_out = np.linalg.norm(elements - saved["positions"][:, None], axis=2)
    assert np.allclose(
        saved["codebook"], np.exp(2j * np.pi * (way_in + way_out) / wavelength), atol=1e-5
    )
    assert json.loads(str(saved["scenario"]))["scenario"]["cascade"] == "sum"
    assert str(saved["element_order"]) == "element = column * rows + row"


@pytest.mark.parametrize(
    ("what", "name", "shape"),
    [
        ("far-codebook", "codebook", (15, 15)),
        ("near-codebook", "codebook", (8, 15)),
        ("channels", "channels", (7, 15)),
        ("dataset", "readings", (10, 1)),
    ],
)
def test_the_three_formats_hold_the_same_values(xlris, what, name, shape):
    saved = np.load(xlris("export", what, "--out", "a.npz"))
    mat = scipy.io.loadmat(xlris("export", what, "--out", "a.mat"))
    table = pd.read_csv(xlris("export", what, "--out", "a.csv"))
    assert saved[name].shape == shape and saved[name].dtype == np.complex64
    assert np.array_equal(mat[name], saved[name]) and mat["scenario"][0] == saved["scenario"]
    values = table.filter(regex="^re_").to_numpy() + 1j * table.filter(regex="^im_").to_numpy()
    assert np.allclose(values, saved[name]) and table["scenario"][0] == saved["scenario"]
    if "labels" in saved:
        assert list(saved["labels"]) == list(mat["labels"][:, 0]) == list(table["label"])


def test_states_follow_the_controllers_order_and_sign(xlris):
    study = STUDY % ", phase_bits = 2"
    plain = np.load(xlris("export", "near-codebook", "--out", "a.npz", study=study))
    assert np.allclose(1j ** plain["states"], plain["codebook"])
    options = "--values states --element-order row-by-row --phase-sign minus --out b.npz".split()
    states = np.load(xlris("export", "near-codebook", *options, study=study))["codebook"]
    assert np.array_equal(
        states.reshape(8, 3, 5), -plain["states"].reshape(8, 5, 3).swapaxes(1, 2) % 4
    )


@pytest.mark.parametrize("order", ["C", "F"])
def test_imported_channels_and_codebooks_are_scored(xlris, tmp_path, order):
    rng = np.random.default_rng(1)
    book = np.exp(2j * np.pi * rng.random((12, 15)))
    channels = 1e-7 * book[np.arange(20) % 12].conj().reshape(20, 5, 3)
    np.save(tmp_path / "book.npy", np.asarray(book, order=order))
    np.savez_compressed(
        tmp_path / "rays.npz", channels=np.asarray(channels, order=order), other=[1]
    )
    files = (
        '[codebook]\nfile = "book.npy"\n[channels]\nfile = "rays.npz"\n[[scheme]]\nkind = "sweep"'
    )
    table = pd.read_csv(xlris("run", "--out", "out", study=STUDY % "" + files) / "results.csv")
    assert table["focus"].iloc[-1] == pytest.approx(1) and set(table["pilots"]) == {12}
