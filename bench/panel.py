"""Measures `xlris align` on the mock panel: healthy, under faults or troubles, or calibrated.

It prints a line for each run, which `cargo xtask results` makes into a table. Every run has its
own receiver, noise and seed. The environment variable XLRIS names the program.
"""

import argparse
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

XLRIS = os.environ.get("XLRIS", "xlris")
UNTRUSTED = 3
LEAST_CHECKS = 6
# Each fault of the mock, and the cause that a verdict should name for it.
CAUSES = {
    "no-signal": "no-signal",
    "frozen": "frozen",
    "late": "late-meter",
    "milliwatts": "milliwatts",
    "rows-reversed": "wiring",
    "columns-reversed": "wiring",
    "swapped": "wiring",
    "phase-sign": "wiring",
    "glitch": None,
}


@dataclass
class Case:
    scheme: str = "bayes"
    budget: int = 48
    fault: str = ""
    bits: int = 1
    side: int = 32
    # Where a panel with random phases and gains is calibrated, or "nowhere".
    calibrated_at: str = ""
    # How many troubles each run draws.
    troubles: int = 0
    most_runs: int = sys.maxsize


CASES = {
    "healthy": [Case(), Case(budget=16), Case("greedy", 257, most_runs=20)],
    # With two states the phase's sign changes nothing, so that fault is tried on four.
    "faults": [Case(fault=fault, bits=2 if fault == "phase-sign" else 1) for fault in CAUSES],
    "troubles": [Case(bits=2, side=16, troubles=2), Case(bits=2, side=16, most_runs=100)],
    "calibration": [
        Case(budget=32, bits=2, side=16, calibrated_at=place)
        for place in ("0.3 1 0.2", "-0.9 2.6 0.4", "nowhere")
    ],
}


def receiver(number: int, seed: int) -> list[str]:
    """1 to 6 m away, within 55 degrees, and 0.5 to 2 m above the floor."""
    draw = random.Random(f"{seed} {number}")
    angle = math.radians(draw.uniform(-55, 55))
    distance = draw.uniform(1, 6)
    place = (distance * math.sin(angle), distance * math.cos(angle), draw.uniform(-0.7, 0.8))
    return [f"{coordinate:.3f}" for coordinate in place]


def troubles(case: Case, seed: int) -> list[str]:
    """The mock's options for some of four troubles. Those in time may begin during the checks."""
    draw = random.Random(f"troubles {seed}")
    arrival, jump = (draw.randrange(case.budget + 2 * LEAST_CHECKS) for _ in range(2))
    choices: list[list[object]] = [
        ["--person", arrival, arrival + draw.randint(3, 20), draw.randint(6, 25)],
        ["--direct-db", draw.randint(-20, 0)],
        ["--random-elements", "--panel-seed", seed],
        ["--jump", jump, draw.choice([-1, 1]) * draw.randint(3, 10)],
    ]
    return [str(word) for trouble in draw.sample(choices, case.troubles) for word in trouble]


def init(name: str) -> str:
    return subprocess.check_output([XLRIS, "init", name], encoding="utf-8")


def xlris(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    ended = subprocess.run([XLRIS, *arguments], capture_output=True, encoding="utf-8")
    if ended.returncode not in (0, UNTRUSTED):
        raise RuntimeError(ended.stderr)
    return ended


class Lab:
    """The mock and its study for one case."""

    def __init__(self, case: Case, folder: Path) -> None:
        self.case = case
        self.folder = folder
        (folder / "panel.py").write_text(init("mock-panel"), encoding="utf-8")
        self.driver = ["--", sys.executable, str(folder / "panel.py"), f"--bits={case.bits}"]
        self.study = init("panel").split("[[scheme]]")[0]
        self.study += f'[[scheme]]\nkind = "{case.scheme}"\nbudget = {case.budget}\n'
        if case.bits == 2:
            self.study = self.study.replace("= [0, 160]", "= [0, 85, 175, 270]")
            self.study = self.study.replace("= [0.9, 0.7]", "= [0.9, 0.8, 0.7, 0.8]")
        self.study = self.study.replace("= 32\n", f"= {case.side}\n", 2)
        self.driver += [f"--columns={case.side}", f"--rows={case.side}"]
        if case.calibrated_at:
            self.driver.append("--random-elements")
        if case.calibrated_at not in ("", "nowhere"):
            self.calibrate(case.calibrated_at.split())

    def calibrate(self, place: list[str]) -> None:
        study = self.folder / "study.toml"
        study.write_text(self.study, encoding="utf-8")
        out = f"--out={self.folder / 'calibration.csv'}"
        xlris("calibrate", study, f"--receiver-m={','.join(place)}", out, *self.driver, *place)
        table = "[scenario.surface]\n"
        self.study = self.study.replace(table, f'{table}calibration = "calibration.csv"\n')

    def align(self, common_seed: int, number: int) -> dict[str, object]:
        case = self.case
        seed = 1000 * common_seed + number
        mock = [*self.driver, *receiver(number, common_seed), f"--seed={seed}"]
        mock += troubles(case, seed)
        if case.fault:
            glitch_at = random.Random(seed).randrange(case.budget + LEAST_CHECKS)
            mock += [f"--fault={case.fault}", f"--glitch-at={glitch_at}"]
        study = self.folder / f"study{number}.toml"
        study.write_text(self.study.replace("seed = 1", f"seed = {seed}"), encoding="utf-8")
        ended = xlris("align", study, "--out", self.folder / f"beam{number}.csv", "--json", *mock)
        verdict = json.loads(ended.stdout)
        # The mock reports an applied beam's loss against its exact best configuration.
        report = re.search(r"loses (\S+) dB", ended.stderr)
        loss_db = float(report[1]) if report else math.inf
        # With the transmitter off, even a lucky beam must not be trusted.
        is_poor = loss_db > 6 or case.fault == "no-signal"
        low_db, high_db = verdict["loss_interval_db"] or (0, math.inf)
        return {
            **vars(case),
            "trial": number,
            "efficiency": 10 ** (-loss_db / 10),
            "readings": verdict["pilots"] + verdict["checks"],
            "checks": verdict["checks"],
            "refused": int(not report),
            "trusted_and_poor": int(bool(report) and is_poor),
            "outside_interval": int(bool(report) and not low_db <= loss_db <= high_db),
            "cause_named": int(verdict["cause"] == CAUSES.get(case.fault)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", choices=CASES)
    parser.add_argument("--runs", type=int, default=60, help="for each case")
    parser.add_argument("--only", type=int, help="run this many of the cases, from the first on")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    lines: list[dict[str, object]] = []
    for case in CASES[options.cases][: options.only]:
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
            align = partial(Lab(case, Path(folder)).align, options.seed)
            lines += pool.map(align, range(min(options.runs, case.most_runs)))
    print(*lines[0], sep=",")
    for line in lines:
        print(*line.values(), sep=",")


if __name__ == "__main__":
    main()
