"""The README's examples, the example scripts, and the stubs."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import xlris

PACKAGE = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_section(heading):
    """Runs the first example under a heading of the README, and gives its variables."""
    section = (PACKAGE / "README.md").read_text(encoding="utf-8").split(f"\n## {heading}\n")[1]
    code = re.search(r"```python\n(.*?)```", section, re.S)[1]
    assert len(code.splitlines()) < 20
    scope = {}
    exec(code, scope)
    return scope


def test_bayes_on_a_numpy_channel():
    scope = run_section("A scheme on your own channel")
    found = scope["found"]
    assert found.pilots == 16 and found.efficiency > 0.95
    assert np.linalg.norm(found.position_m - scope["user_m"]) < 0.5


def test_a_scheme_in_python_against_omp():
    results = run_section("A scheme in Python")["results"]
    for scheme in ("matched", "omp"):
        curve = np.array(results["efficiency"])[np.array(results["scheme"]) == scheme]
        assert curve[-1] > 0.7 and curve[-1] > curve[0] + 0.3
    assert Path("results/figure1.png").is_file()


def test_the_figure_script_draws_its_figure():
    script = runpy.run_path(str(PACKAGE / "examples" / "figure.py"))
    script["STUDY"]["evaluation"]["trials"] = 20
    script["main"]("figure.pdf")
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    rates = script["plt"].gcf().axes[1]
    medians = {line.get_label().split(" (")[0]: np.median(line.get_xdata()) for line in rates.lines}
    assert medians["perfect CSI"] > medians["bayes"] > medians["far-sweep"]


def test_the_ablation_finds_that_too_low_a_rank_loses_users():
    script = PACKAGE / "examples" / "ablation.py"
    assert len(script.read_text(encoding="utf-8").splitlines()) < 50
    results = runpy.run_path(str(script))["results"]
    assert results["scheme"] == 5 * ["subspace"] + ["bayes", "omp"]
    assert max(results["efficiency"][1:5]) > results["efficiency"][0] + 0.2
    assert results["misfit"][:5] == sorted(results["misfit"][:5], reverse=True)
    assert results["nmse_db"][2] < -3
    assert Path("ablation/figure3.pdf").is_file()


def test_pytorch_picks_the_codewords_that_xlris_picks():
    pytest.importorskip("torch")
    pytest.importorskip("safetensors")
    study = runpy.run_path(str(PACKAGE / "examples" / "torch_network.py"))["compare"]()
    channels = study.channels()["channels"]
    ours = xlris.search(study, channels, "pnbt").index
    assert len(set(ours)) > 20
    assert np.mean(xlris.search(study, channels, "torch-pnbt").index == ours) >= 0.99


def test_the_stubs_are_those_of_the_module():
    command = [sys.executable, "-m", "mypy.stubtest", "xlris._xlris"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_all_that_is_public_has_a_docstring():
    public = [getattr(xlris, name) for name in xlris.__all__]
    own = [item for item in public if getattr(item, "__module__", "").startswith("xlris")]
    members = [
        member
        for item in own
        if isinstance(item, type)
        for name, member in vars(item).items()
        if not name.startswith("_") and hasattr(member, "__get__")
    ]
    assert len(members) > 20
    assert [item for item in own + members if not item.__doc__] == []
