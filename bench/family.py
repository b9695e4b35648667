"""`bayes`, without a map, over a random family of scenarios, for `cargo xtask results family`.

It prints a line for each scenario and variant. Beside the scenarios of --seed it draws --fresh new
ones, which nobody can have tuned to, and fails if they get much less. It also fails if more pilots
lower the mean of either set. The environment variable XLRIS names the program.
"""

import argparse
import csv
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUDGETS = [16, 64]
SEARCH = "kind = 'bayes', learn = false"
STOPPING = f"{{ {SEARCH}, name = 'stopping', budget = 64, stop_at = [0.6, 0.8, 0.95] }}"
# Each bound is so many standard errors away that chance does not reach it.
DEVIATIONS = 5
SHAPES = [(16, 16), (32, 8), (32, 16), (128, 4), (8, 32), (128, 1), (8, 8)]
STATES = [
    "",
    "",
    "phase_bits = 1",
    "phase_bits = 2",
    "phase_states_deg = [0, 160]\nstate_amplitudes = [0.9, 0.7]",
]
WALLS = "x_m = [-7, 7.5], y_m = [0, 9], z_m = [-1.8, 1.8]"
ECHOES = [
    "",
    "",
    *(f"channel.weak_path_power = {power}" for power in (0.01, 0.1)),
    *(f"channel = {{ paths = 5, fading = 'rician', k_factor_db = {k} }}" for k in (3, 10)),
    *(f"room = {{ {WALLS}, wall_loss_db = {loss} }}" for loss in (6, 12)),
]
IMPAIRMENTS: dict[str, list[object]] = {
    "phase_error_deg": [10, 25],
    "dead_share": [0.05, 0.15],
    "base_station_error_m": [0.05, 0.2],
    "height_error_m": [0.2, 0.5],
    "reading_scale": [1e-6, 1e3],
    "direct_path_db": [-20, -10, 0],
    "phase_drift_deg": [2, 10, 360],
    "random_base_station": ["true"],
}

Line = dict[str, str]


def region(draw: random.Random) -> str:
    """A box or a sector, flat or deep, in coarse cells: no scheme here needs the codebook."""
    depth = [draw.randint(1, 2), draw.randint(4, 7)]
    height = draw.choice(["0", "-1", "[-1, 0]"])
    if draw.random() < 0.5:
        half = draw.randint(1, 5)
        return f"x_m = [{-half}, {half}], y_m = {depth}, z_m = {height}, step_m = 1"
    half = 10 * draw.randint(3, 7)
    sector = f"angle_deg = [{-half}, {half}], range_m = {depth}, step_deg = 10"
    return f"{sector}, z_m = {height}, step_m = 1"


def scenario(seed: int, number: int, users: int) -> str:
    """A study without its schemes: any layout, states, readings and echoes, and two impairments."""
    draw = random.Random(f"{seed} {number}")
    columns, rows = draw.choice(SHAPES)
    tiles = f"tile_columns = {columns // 2}\ntile_gap_m = 0.008"
    faults = [f"{key} = {draw.choice(IMPAIRMENTS[key])}" for key in draw.sample([*IMPAIRMENTS], 2)]
    return f"""seed = {draw.randrange(2**31)}
evaluation = {{ trials = {users}, snr_db = {draw.choice([5, 10, 20])} }}
impairments = {{ {", ".join(faults)} }}
[scenario]
carrier_ghz = {draw.choice([10, 28, 60])}
base_station_m = {[draw.uniform(-2, 2), draw.uniform(0.5, 3), draw.uniform(-0.5, 1)]}
readings = '{draw.choice(["complex", "power"])}'
users = {{ {region(draw)} }}
{draw.choice(ECHOES)}
[scenario.surface]
columns = {columns}
rows = {rows}
pitch_wavelengths = {draw.uniform(0.35, 0.6)}
row_pitch_wavelengths = {draw.uniform(0.35, 0.6)}
{draw.choice(["", "", tiles])}
{draw.choice(STATES)}
"""


def run(study: str) -> list[Line]:
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "study.toml").write_text(study, encoding="utf-8")
        command = [os.environ.get("XLRIS", "xlris"), "run", f"{name}/study.toml"]
        ended = subprocess.run([*command, "--out", f"{name}/out"], capture_output=True)
        if ended.returncode:
            sys.exit(f"xlris failed on this study:\n{study}\n{ended.stderr.decode()}")
        with open(f"{name}/out/trials.csv", encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))


def family(seed: int, scenarios: int, users: int, more_schemes: str) -> list[list[Line]]:
    schemes = f"scheme = [{{ {SEARCH}, budget = {BUDGETS} }}, {more_schemes}]\n"
    return [run(schemes + scenario(seed, number, users)) for number in range(scenarios)]


def moving_family(seed: int, scenarios: int, users: int, steps: int) -> list[list[Line]]:
    """The same scenarios, with users who move by 0.6 mm to 10 cm a step."""
    runs = []
    for number in range(scenarios):
        pace = f"speed_mps = {[0.3, 1.5, 5][number % 3]}, step_s = {[0.002, 0.02][number % 2]}"
        motion = f"motion = {{ {pace}, steps = {steps} }}\n"
        # As a list, the budget gets a column.
        scheme = f"scheme = [{{ {SEARCH}, first_budget = 32, budget = [4] }}]\n"
        runs.append(run(motion + scheme + scenario(seed, number, users)))
    return runs


def mean(lines: list[Line], metric: str) -> float:
    return statistics.fmean(float(line[metric]) for line in lines)


def efficiencies(runs: list[list[Line]], budget: int) -> list[float]:
    """Each scenario's mean without `stop_at`."""
    variant = ("bayes", str(budget))
    return [
        mean([line for line in lines if (line["scheme"], line["budget"]) == variant], "efficiency")
        for lines in runs
    ]


def standard_error(values: list[float]) -> float:
    return statistics.stdev(values) / math.sqrt(len(values))


def print_trials(runs: list[list[Line]]) -> None:
    """A scenario counts as one trial, so that the intervals are over the scenarios."""
    print("budget,stop_at,trial,efficiency,expected,within_a_tenth,pilots,stopped,when_stopped")
    for number, lines in enumerate(runs):
        for row in dict.fromkeys(line["row"] for line in lines):
            own = [line for line in lines if line["row"] == row]
            stopped = [line for line in own if float(line["pilots"]) < float(line["budget"])]
            got = mean(own, "efficiency")
            expected = mean(own, "expected_efficiency")
            cells = [own[0]["budget"], own[0].get("stop_at", ""), number, got, expected]
            cells += [int(abs(expected - got) <= 0.1), mean(own, "pilots"), len(stopped) / len(own)]
            print(*cells, mean(stopped, "efficiency") if stopped else "", sep=",")


def faults(fixed: list[list[Line]], fresh: list[list[Line]]) -> list[str]:
    found = []
    for budget in BUDGETS:
        known, new = (efficiencies(runs, budget) for runs in (fixed, fresh))
        shortfall = statistics.fmean(known) - statistics.fmean(new)
        if shortfall > DEVIATIONS * math.hypot(standard_error(known), standard_error(new)):
            found.append(f"with {budget} pilots, fresh scenarios get {shortfall:.2f} less")
    for name, runs in [("fixed", fixed), ("fresh", fresh)]:
        fewer, more = (efficiencies(runs, budget) for budget in BUDGETS)
        losses = [before - after for before, after in zip(fewer, more, strict=True)]
        if statistics.fmean(losses) > DEVIATIONS * standard_error(losses):
            found.append(f"more pilots lower the mean of the {name} scenarios")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scenarios", type=int, default=40)
    parser.add_argument("--users", type=int, default=8, help="in each scenario")
    parser.add_argument("--fresh", type=int, default=32, help="the number of new scenarios")
    parser.add_argument("--fresh-seed", type=int, default=random.randrange(10**9))
    parser.add_argument("--steps", type=int, help="track the users of --seed for so many steps")
    options = parser.parse_args()
    if options.steps:
        print_trials(moving_family(options.seed, options.scenarios, options.users, options.steps))
        return
    fixed = family(options.seed, options.scenarios, options.users, STOPPING)
    print_trials(fixed)
    print(f"  the fresh scenarios have --fresh-seed={options.fresh_seed}", file=sys.stderr)
    fresh = family(options.fresh_seed, options.fresh, options.users, "")
    for budget in BUDGETS:
        known, new = (statistics.fmean(efficiencies(runs, budget)) for runs in (fixed, fresh))
        print(f"  {budget} pilots: fixed {known:.3f}, fresh {new:.3f}", file=sys.stderr)
    sys.exit("\n".join(faults(fixed, fresh)) or None)


if __name__ == "__main__":
    main()
