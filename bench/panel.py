"""Measures `xlris align` on the mock panel: healthy, under faults or troubles, or calibrated.

`walls` measures the mirrors that `xlris calibrate` finds in the mock's room.

It prints a line for each run, which `cargo xtask results` makes into a table. Every run has its
own receiver, noise and seed. The environment variable XLRIS names the program.
"""

import argparse
import json
import math
import os
import random
import re
import runpy
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

XLRIS = os.environ.get("XLRIS", "xlris")
UNTRUSTED = 3
LEAST_CHECKS = 6
# A beam that loses more than this has lost its receiver, and a refusal counts as the second.
LOST_DB = 3
REFUSED_DB = 30
# The error of the tape measure along each axis, where a room is calibrated.
TAPE_M = 0.01
# A mirror has found its wall if their distances from the panel differ by no more than this.
FOUND_M = 0.2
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
    # At how many drawn places the panel is calibrated, and whether the study names their map.
    places: int = 0
    with_map: int = 0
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
    "room": [
        Case(budget=12, places=6, with_map=1),
        Case(budget=12, places=6),
        Case(budget=12),
    ],
    "walls": [Case(places=6)],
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

    def __init__(self, case: Case, root: str, seed: int) -> None:
        self.case = case
        self.folder = folder = Path(tempfile.mkdtemp(dir=root))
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
            self.calibrate([case.calibrated_at.split()], 0, seed)
        if case.places:
            # No run has these receivers, whose numbers are negative.
            self.calibrate([receiver(-1 - at, seed) for at in range(case.places)], TAPE_M, seed)
        if case.with_map:
            table = "[scenario]\n"
            self.study = self.study.replace(table, f'{table}map = "../{self.map.name}"\n')

    def calibrate(self, places: list[list[str]], tape_m: float, seed: int) -> None:
        """Cases with the same places share one calibration."""
        study = self.folder / "study.toml"
        study.write_text(self.study, encoding="utf-8")
        out = self.folder.parent / f"{len(places)} from {' '.join(places[0])}.csv"
        self.map = out.with_suffix(".site.toml")
        draw = random.Random(f"tape {seed}")
        for number, place in enumerate([] if out.exists() else places):
            stated = ",".join(f"{draw.gauss(float(metres), tape_m):.3f}" for metres in place)
            options = [f"--receiver-m={stated}", f"--out={out}", *["--add"] * (number > 0)]
            xlris("calibrate", study, *options, *self.driver, *place, f"--seed={seed + number}")
        table = "[scenario.surface]\n"
        self.study = self.study.replace(table, f'{table}calibration = "../{out.name}"\n')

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
            "loss_db": min(loss_db, REFUSED_DB),
            "lost": int(loss_db > LOST_DB),
            "searched_again": int(verdict["searches"] > 1),
            "readings": verdict["pilots"] + verdict["checks"],
            "checks": verdict["checks"],
            "refused": int(not report),
            "trusted_and_poor": int(bool(report) and is_poor),
            "outside_interval": int(bool(report) and not low_db <= loss_db <= high_db),
            "cause_named": int(verdict["cause"] == CAUSES.get(case.fault)),
        }

    def walls(self, trial: int) -> list[dict[str, object]]:
        """A line for each of the mock's walls, with the mirror that faces as it does, if any."""
        text = self.map.read_text(encoding="utf-8") if self.map.exists() else ""
        mirrors = [
            {key: json.loads(value) for key, value in re.findall(r"(\w+) = (.+)", table)}
            for table in text.split("[[mirror]]")[1:]
        ]
        lines: list[dict[str, object]] = []
        for axis, place, coefficient in runpy.run_path(str(self.folder / "panel.py"))["MIRRORS"]:
            # The panel's tilt turns a normal by a few degrees, and changes no distance.
            alike = [own for own in mirrors if own["normal"][axis] * place / abs(place) > 0.98]
            own = alike[0] if alike else {}
            mirrors = [other for other in mirrors if other is not own]
            miss_m = abs(own.get("offset_m", math.nan) - abs(place))
            lines.append(
                {
                    "wall": f"{'xyz'[axis]} = {place}",
                    "true_loss_db": round(-20 * math.log10(abs(coefficient)), 1),
                    "trial": trial,
                    "found": int(miss_m <= FOUND_M),
                    "miss_m": miss_m,
                    "error_m": own.get("error_m", math.nan),
                    "loss_db": own.get("loss_db", math.nan),
                }
            )
        return [{**line, "other_mirrors": len(mirrors)} for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", choices=CASES)
    parser.add_argument("--runs", type=int, default=60, help="for each case")
    parser.add_argument("--only", type=int, help="run this many of the cases, from the first on")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--side", type=int, help="the columns and rows, in place of the cases' own")
    options = parser.parse_args()
    lines: list[dict[str, object]] = []
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor(2) as pool:
        for case in CASES[options.cases][: options.only]:
            case = replace(case, side=options.side or case.side)
            runs = range(min(options.runs, case.most_runs))
            if options.cases == "walls":
                for run in runs:
                    lines += Lab(case, root, 1000 * options.seed + run).walls(run)
            else:
                lines += pool.map(partial(Lab(case, root, options.seed).align, options.seed), runs)
    print(*lines[0], sep=",")
    for line in lines:
        print(*line.values(), sep=",")


if __name__ == "__main__":
    main()
