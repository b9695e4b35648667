"""Compares xlris with two published measurements, whose files must lie in one folder.

It prints a line for each trial, which `cargo xtask results` makes into a table. The environment
variable XLRIS names the program. docs/results.md says where the data comes from.

bochum_stage.npz  `stage_deg`, and the S21 in dB of the authors' curves `3m_SEmax` and `7m_SEmax`
ace_array.npz     `channels` (directions x 32, of modulus 1) and their unit `directions`
ace_elements.csv  the elements' `x_m`, `y_m` and `z_m`, in the channels' order
"""

import argparse
import csv
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

XLRIS = os.environ.get("XLRIS", "xlris")
Lines = list[dict[str, object]]

# The amplifier's 16.8 dB stand for the power sent, so that `received_dbm` is S21 in dB. The states'
# amplitudes are those of the whole surface in either state, over a metal plate's, at 25 degrees.
BOCHUM = """
scheme = [{{ kind = "perfect" }}]
evaluation.trials = 2
[scenario]
carrier_ghz = 5.375
base_station_m = [{transmitter[0]}, {transmitter[1]}, 0]
users = {{ x_m = {receiver[0]}, y_m = {receiver[1]} }}
channel = {{ paths = 1, fading = "none" }}
link = {{ tx_power_dbm = 16.8, tx_gain_dbi = 16.8, rx_gain_dbi = 16.8, noise_dbm = -90 }}
[scenario.surface]
columns = 16
rows = 16
pitch_wavelengths = 0.44823  # 25 mm
row_pitch_wavelengths = 0.35858  # 20 mm
phase_bits = 1
state_amplitudes = [0.88, 0.26]
"""
# At these angles of the stage, both horns are within 75 degrees of the surface's normal.
STAGE_DEG = range(-30, 76, 5)

# The users' square at 1 m holds all directions within 45 degrees of the normal.
ACE = """
scheme = [{{ kind = "bayes", budget = 16, learn = false }}]
evaluation.snr_db = {snr_db}
[scenario]
carrier_ghz = 60.48
transmitter = "array"
readings = "power"
users = {{ x_m = [-1, 1], y_m = 1, z_m = [-1, 1] }}
[scenario.surface]
positions = {elements}
"""
ACE_SNR_DB = 20


def run(study: str, folder: Path) -> list[dict[str, str]]:
    """The trials of a study."""
    (folder / "study.toml").write_text(study, encoding="utf-8")
    with tempfile.TemporaryDirectory() as out:
        xlris("run", folder / "study.toml", "--out", out)
        return list(csv.DictReader(Path(out, "trials.csv").read_text("utf-8").splitlines()))


def xlris(*arguments: str | Path) -> None:
    ended = subprocess.run([XLRIS, *arguments], capture_output=True, encoding="utf-8")
    if ended.returncode != 0:
        raise RuntimeError(ended.stderr)


def place(distance_m: float, angle_deg: float) -> tuple[float, float]:
    angle = math.radians(angle_deg)
    return distance_m * math.sin(angle), distance_m * math.cos(angle)


def link_budget(data: Path, folder: Path) -> Lines:
    """The S21 of the authors' optimised pattern, beside that of the best beam in xlris's model."""
    measured = np.load(data / "bochum_stage.npz")
    lines: Lines = []
    for distance_m in (3, 7):
        curve = dict(zip(measured["stage_deg"], measured[f"{distance_m}m_SEmax"], strict=True))
        for trial, stage_deg in enumerate(STAGE_DEG):
            transmitter = place(distance_m, -stage_deg)
            study = BOCHUM.format(transmitter=transmitter, receiver=place(3, 45 - stage_deg))
            model_db = float(run(study, folder)[0]["received_dbm"])
            excess_db = model_db - curve[stage_deg]
            lines.append(
                {
                    "distance_m": distance_m,
                    "trial": trial,
                    "measured_db": curve[stage_deg],
                    "model_db": model_db,
                    "excess_db": excess_db,
                    "error_db": abs(excess_db),
                }
            )
    return lines


def calibration(data: Path, folder: Path) -> Lines:
    """`bayes` on the array's measured responses, before and after a calibration on its normal."""
    measured = np.load(data / "ace_array.npz")
    cosines = measured["directions"][:, 1]
    normal = cosines.argmax()
    is_tested = cosines >= math.cos(math.radians(45))
    is_tested[normal] = False
    np.save(folder / "normal.npy", measured["channels"][normal])
    for name in ("training.npy", "test.npy"):
        np.save(folder / name, measured["channels"][is_tested])

    elements = json.dumps(str(data.resolve() / "ace_elements.csv"))
    study = ACE.format(snr_db=ACE_SNR_DB, elements=elements)
    (folder / "array.toml").write_text(study, encoding="utf-8")
    receiver = "--receiver-m=" + ",".join(map(str, measured["directions"][normal]))
    meter: list[str | Path] = ["--", sys.executable, __file__, "meter", folder / "normal.npy"]
    xlris("calibrate", folder / "array.toml", receiver, "--out", folder / "factors.csv", *meter)

    # A study needs training users, of whom `learn = false` takes no notice.
    users = '[channels]\nfile = "training.npy"\ntest_file = "test.npy"\n'
    lines: Lines = []
    for calibrated, key in (("no", ""), ("yes", 'calibration = "factors.csv"\n')):
        for trial in run(study + key + users, folder):
            kept = {name: trial[name] for name in ("trial", "efficiency")}
            lines.append({"calibrated": calibrated, **kept})
    return lines


def meter(response_file: Path) -> None:
    """A driver that reads the power of one measured response, with the study's noise."""
    response = np.load(response_file)
    response /= np.linalg.norm(response)
    rng = np.random.default_rng(1)
    input()
    print(json.dumps({"ready": 1}), flush=True)
    for request in map(json.loads, sys.stdin):
        if "probe" in request:
            noise = complex(*rng.normal(size=2)) * 10 ** (-ACE_SNR_DB / 20) / math.sqrt(2)
            signal = np.exp(1j * np.array(request["phases"])) @ response
            dbm = 20 * math.log10(abs(signal + noise)) - 50
            print(json.dumps({"probe": request["probe"], "dbm": dbm}), flush=True)


def main() -> None:
    comparisons = {"link-budget": link_budget, "calibration": calibration}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=[*comparisons, "meter"])
    parser.add_argument("data", type=Path, help="the folder of the measurements")
    options = parser.parse_args()
    if options.job == "meter":
        return meter(options.data)
    with tempfile.TemporaryDirectory() as folder:
        lines = comparisons[options.job](options.data, Path(folder))
    print(*lines[0], sep=",")
    for line in lines:
        print(*line.values(), sep=",")


if __name__ == "__main__":
    main()
