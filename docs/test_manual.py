"""Follows each guide in an empty folder, and checks the manual's links and equations.

It needs the Python package, and the variable XLRIS with the command's path. A guide's `sh` blocks
are run line by line. A block that opens with a comment such as `# room.toml` is added to that file.
`console` blocks only install or compile, and are not run. The program of guides/crates.md is a
doctest of the crate `xlris`.
"""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from book import EQUATION, LINK, as_mathml

DOCS = Path(__file__).parent
ROOT = DOCS.parent
PAGES = [*DOCS.rglob("*.md"), *ROOT.glob("*.md"), *ROOT.glob("*/README.md")]
PAGES += ROOT.glob("crates/*/README.md")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)

# What makes a guide's commands and files small enough for a test.
SMALLER_COMMANDS = {
    r"reproduce( --readings)?$": r"\g<0> --profile smoke",
    r"--steps 100": "--steps 5",
}
SMALLER_FILES = {
    r'(trials"?[ =:]+)\d+': r"\g<1>4",
    r"\[evaluation\]\n(?![^\[]*(\[[^\]]*\d\][^\[]*)*trials)": r"\g<0>trials = 4\n",
    r"samples = \d+": "samples = 100",
    r"epochs = \d+": "epochs = 1",
    r'(preset = "paper-\w+")$': r"\1  # Smaller.\nusers.step_m = 5",
}
# It stands in for Slurm, and runs an array's tasks one after another.
SBATCH = """#!/bin/sh -e
for task in $(seq 0 "$(sed -n 's/^#SBATCH --array=0-//p' "$2")"); do
    SLURM_ARRAY_TASK_ID=$task sh "$2"
done
"""


def replaced(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        text = re.sub(old, new, text, flags=re.M)
    return text


@pytest.fixture
def desk(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """An empty folder, with `xlris`, `sbatch`, `srun` and this Python on the path."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "xlris").symlink_to(Path(os.environ["XLRIS"]).resolve())
    for name, script in {"sbatch": SBATCH, "srun": '#!/bin/sh\nexec "$@"\n'}.items():
        (programs / name).write_text(script)
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{Path(sys.executable).parent}", prepend=":")
    monkeypatch.delenv("XLRIS_CACHE", raising=False)
    (tmp_path / "desk").mkdir()
    return tmp_path / "desk"


def follow(page: str, desk: Path) -> str:
    """Does all that a page says, and gives what its commands printed."""
    text = (DOCS / page).read_text(encoding="utf-8")
    printed = ""
    for language, code in BLOCK.findall(text):
        if name := re.match(r"# (\S+\.\w+)\n", code):
            with (desk / name[1]).open("a", encoding="utf-8") as file:
                file.write(code)
        for line in code.splitlines() if language == "sh" else []:
            for path in [*desk.glob("*.toml"), *desk.glob("mine.py")]:
                path.write_text(replaced(path.read_text("utf-8"), SMALLER_FILES), "utf-8")
            command = ["bash", "-ec", replaced(line, SMALLER_COMMANDS)]
            ran = subprocess.run(command, cwd=desk, capture_output=True, text=True, timeout=120)
            assert ran.returncode == 0, (line, ran.stderr)
            printed += ran.stdout
    for promised in re.findall(r"`(results/[\w/.]+)`", text):
        assert (desk / promised).exists(), promised
    return printed


def column(table: Path, name: str) -> set[str]:
    with table.open(encoding="utf-8") as file:
        return {row[name] for row in csv.DictReader(file)}


def test_the_first_study_can_be_changed_as_the_page_says(desk: Path) -> None:
    follow("start.md", desk)
    [line] = re.findall(r"`(surface = .*?)`", (DOCS / "start.md").read_text(encoding="utf-8"))
    study = desk / "study.toml"
    study.write_text(re.sub("^surface = .*", line, study.read_text("utf-8"), flags=re.M), "utf-8")
    subprocess.run(["xlris", "run", "study.toml"], cwd=desk, check=True)
    assert column(desk / "results/study/results.csv", "phase_bits") == {"1", "2", "3"}


def test_the_paper_is_reproduced_under_several_readings(desk: Path) -> None:
    follow("guides/reproduce.md", desk)
    assert {"paper", "paper-spacings"} < column(desk / "results/readings/readings.csv", "reading")


def test_the_room_is_compared_with_and_without_a_map(desk: Path) -> None:
    follow("guides/room.md", desk)
    assert column(desk / "results/room/results.csv", "told") == {"layout", "learned map", "truth"}


def test_a_scheme_of_ones_own_is_ablated(desk: Path) -> None:
    assert "climb" in follow("guides/scheme.md", desk)
    assert column(desk / "results/mine/results.csv", "finalists") == {"1", "8", ""}


def test_traced_paths_are_read(desk: Path) -> None:
    assert "100 users" in follow("guides/ray-tracer.md", desk)


def test_sweeps_are_recorded_and_replayed(desk: Path) -> None:
    assert "Read 41 sweeps of 64 codewords" in follow("guides/measurements.md", desk)
    assert len(column(desk / "beam.csv", "index")) == 1


def test_the_mock_is_pointed_calibrated_and_followed(desk: Path) -> None:
    assert follow("guides/panel.md", desk).count("Applied a beam") == 2
    assert len(column(desk / "calibration.csv", "element")) == 256


def test_an_array_trains_every_network(desk: Path) -> None:
    assert follow("guides/cluster.md", desk).count("to do") == 6


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {"#" + re.sub(r"[^\w -]", "", own).replace(" ", "-").lower() for own in headings}


def test_every_link_leads_somewhere() -> None:
    dead = []
    for page in PAGES:
        links = [link[1:] for link in LINK.findall(prose(page))]
        links += [(page.name, anchor) for anchor in re.findall(r"\]\((#.*?)\)", prose(page))]
        for target, anchor in links:
            path = page.parent / target
            if not path.exists() or (anchor and anchor not in anchors(path)):
                dead.append(f"{page.relative_to(ROOT)}: {target}{anchor}")
    assert dead == []


def test_every_page_is_in_the_book_and_its_equations_convert() -> None:
    contents = DOCS / "SUMMARY.md"
    listed = {DOCS / target for _, target, _ in LINK.findall(prose(contents))}
    for page in set(DOCS.rglob("*.md")) - {contents}:
        assert page in listed
        for equation in EQUATION.finditer(page.read_text(encoding="utf-8")):
            # The converter passes a command that it does not know on as text.
            assert "\\" not in as_mathml(equation), equation[1]
