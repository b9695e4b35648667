"""Times each scheme and command through each interface, for `cargo xtask bench`.

`interfaces` prints a line for each job on a small and on a large site. `growth` prints what ten
times the elements, tones, steps, users or pilots cost. Every job has one thread and an empty cache.
The variables XLRIS and XLRIS_BENCH name the program and its example `bench`.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SITE = """
scenario.carrier_ghz = 28
scenario.base_station_m = [0.3, 0.5, 0]
scenario.users = {{ x_m = [-2.2, 1.8], y_m = [0.6, 3.4], z_m = 0, step_m = {step_m} }}
scenario.surface.columns = {columns}
scenario.surface.rows = {rows}
evaluation.snr_db = 7
evaluation.trials = {trials}
training = {{ samples = {samples}, epochs = 1 }}
"""
SITES = {
    "small": SITE.format(columns=14, rows=9, step_m=0.2, trials=40, samples=150),
    "large": SITE.format(columns=70, rows=36, step_m=0.05, trials=48, samples=250),
}
# The mock driver takes microseconds for each element of each probe, so the panels are smaller.
PANELS = {
    "small": SITE.format(columns=14, rows=9, step_m=0.4, trials=1, samples=150),
    "large": SITE.format(columns=26, rows=18, step_m=0.1, trials=1, samples=150),
}
KINDS = """bayes sweep far-sweep subset hierarchical gaussian random-probes polar-sweep omp
two-phase dft-range multi-resolution parametric-ml least-squares greedy csm fbt pnbt improved-pnbt
joint perfect oracle oracle-ls blind random-phases""".split()
BAND = "scenario.bandwidth_ghz = 1.5\nscenario.tones = {tones}\n"
MOTION = "motion = {{ speed_mps = 1.2, steps = {steps} }}\n"
ROOM = "scenario.room = { x_m = [-3, 2.5], y_m = [0, 4], z_m = [-1.4, 1.2] }\n"
# The kinds that need more than a plain site.
NEEDS = {
    "rainbow": BAND.format(tones=24) + "scenario.surface.max_delay_ns = 20\n",
    "neighbours": MOTION.format(steps=12),
    "no-surface": "impairments.direct_path_db = -10\n",
}
DRIVER = f"-- {sys.executable} surface.py"
PYTHON_JOB = """
import time, xlris, surface
def measure(probe):
    surface.set_surface(probe["phases"])
    return surface.read_dbm(site.columns, site.rows)
start = time.perf_counter()
study = xlris.Study(path="study.toml")
{call}
print(time.perf_counter() - start)
"""


@dataclass
class Job:
    """A study's keys, and what the command, Python and the example `bench` do with that study."""

    name: str
    keys: str
    command: str = "run study.toml --threads 1"
    python: str | None = "study.run(threads=1, cache='python-cache')"
    rust: str | None = "run"
    is_live: bool = False


def scheme(kind: str, keys: str = "") -> str:
    return f"[[scheme]]\nkind = '{kind}'\n{keys}\n"


def jobs() -> Iterator[Job]:
    for kind in [*KINDS, *NEEDS]:
        yield Job(kind, NEEDS.get(kind, "") + scheme(kind))
    yield Job("bayes over a band", BAND.format(tones=24) + scheme("bayes", "budget = 6"))
    yield Job("bayes with motion", MOTION.format(steps=12) + scheme("bayes", "budget = 2"))
    yield Job("bayes with a map", ROOM + scheme("bayes"))

    learned = scheme("pnbt")
    for what, call in [
        ("near-codebook", "study.codebook()"),
        ("channels", "study.channels()"),
        ("dataset", "study.dataset()"),
    ]:
        command = f"export study.toml {what} --out out.npz --threads 1"
        yield Job(f"export {what}", learned, command, call, what)
    training = "study.models(threads=1, cache='python-cache')"
    yield Job("train", learned, "train study.toml --threads 1", training, "train")
    yield Job("score", scheme("bayes"), "score study.toml --index 0 --of 1 --threads 1", None, None)
    for command in ["describe study.toml", "jobs study.toml", "sbatch study.toml", "cache", "init"]:
        yield Job(command.split()[0], learned, command, None, None)

    meter = "scenario.readings = 'power'\n" + scheme("bayes", "budget = 40")
    for command, live_call in [
        ("align study.toml --threads 1", "xlris.align(study, measure)"),
        (
            "calibrate study.toml --receiver-m -0.42,1.13,0",
            "xlris.calibrate(study, measure, [-0.42, 1.13, 0])",
        ),
        ("record study.toml", None),
    ]:
        line = f"{command} --out out.csv {DRIVER}"
        python = live_call and f"site = study.site()\n{live_call}"
        yield Job(command.split()[0], meter, line, python, None, is_live=True)


def command_cost(arguments: str, folder: Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    log = folder / "log"
    start = time.perf_counter()
    with log.open("w") as output:
        line = [os.environ["XLRIS"], *arguments.split()]
        process = subprocess.Popen(line, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"`xlris {arguments}` failed:\n{log.read_text()}")
    return round(seconds, 3), round(usage.ru_maxrss / 1024)


def printed_seconds(line: list[str], folder: Path) -> float:
    printed = subprocess.run(line, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    return round(float(printed.split()[0]), 3)


def interfaces() -> Iterator[list[object]]:
    yield ["job", "size", "command_s", "python_s", "rust_s", "megabytes"]
    for job in jobs():
        for size, site in (PANELS if job.is_live else SITES).items():
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                (folder / "study.toml").write_text(site + job.keys)
                command_cost("init mock-surface --out surface.py", folder)
                seconds, megabytes = command_cost(job.command, folder)
                python = rust = None
                if job.python:
                    program = PYTHON_JOB.format(call=job.python)
                    python = printed_seconds([sys.executable, "-c", program], folder)
                if job.rust:
                    line = [os.environ["XLRIS_BENCH"], job.rust, "study.toml"]
                    rust = printed_seconds(line, folder)
            yield [job.name, size, seconds, python, rust, megabytes]


def grown_studies(factor: int) -> Iterator[tuple[str, str, str]]:
    """What grows, the scheme, and its study with `factor` times as much of that."""

    def site(trials: int, columns: int = 20, rows: int = 12) -> str:
        return SITE.format(columns=columns, rows=rows, step_m=0.1, trials=trials, samples=150)

    wider = site(200, 20 if factor == 1 else 80, 12 if factor == 1 else 30)
    for kind in ["bayes", "omp", "sweep"]:
        yield "240 elements", kind, wider + scheme(kind)
        yield "16 tones", kind, site(60) + BAND.format(tones=16 * factor) + scheme(kind)
        yield "20 steps", kind, site(8) + MOTION.format(steps=20 * factor) + scheme(kind)
        users = f"evaluation.user_count = {6 * factor}\n"
        together = "together = true" if kind == "bayes" else ""
        yield "6 users", kind, site(24) + users + scheme(kind, together)
        if kind != "sweep":
            yield "160 pilots", kind, site(24) + scheme(kind, f"budget = {160 * factor}")


def growth() -> Iterator[list[object]]:
    yield ["from", "scheme", "seconds", "megabytes", "tenfold_seconds", "tenfold_megabytes"]
    for (what, kind, study), (*_, grown) in zip(grown_studies(1), grown_studies(10), strict=True):
        line: list[object] = [what, kind]
        for text in [study, grown]:
            with tempfile.TemporaryDirectory() as name:
                Path(name, "study.toml").write_text(text)
                line += command_cost("run study.toml --threads 1", Path(name))
        yield line


if __name__ == "__main__":
    os.environ.pop("XLRIS_CACHE", None)
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        {"interfaces": interfaces, "growth": growth}[sys.argv[1]]()
    )
