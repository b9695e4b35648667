"""`align` and `calibrate`, on a panel of plain numpy."""

import copy
import dataclasses
import json
import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest

import xlris

WAVELENGTH = 299_792_458 / 28e9
X, Z = np.meshgrid(np.arange(8) - 3.5, np.arange(8) - 3.5, indexing="ij")
ELEMENTS = np.stack([X.ravel(), 0 * X.ravel(), Z.ravel()], axis=1) * WAVELENGTH / 2
# Away from the mirror direction, where any uniform setting would be the best beam.
HERE = [-0.6, 1.5, 0.5]
THERE = [0.9, 1.1, 0.0]

LAB = """
[scenario]
carrier_ghz = 28
base_station_m = [-0.3, 1, -0.2]
surface = { columns = 8, rows = 8, phase_bits = 2%s }
users = { x_m = [-1, 1], y_m = [1, 2], z_m = [0, 0.5] }
readings = "%s"
[[scheme]]
kind = ["bayes", "own"]
budget = 32
[[scheme]]
kind = ["sweep", "perfect"]
"""


def every_fourth(link):
    indices = np.arange(0, np.prod(link.grid), 4)[: link.remaining]
    return indices[np.abs(link.sound(indices)).argmax()]


def lab(surface="", readings="power", own=every_fourth):
    return xlris.Study(LAB % (surface, readings), schemes={"own": own})


class Panel:
    """2-bit elements with unknown `factors`. The best beam reads -40 dBm, over noise at -80."""

    def __init__(self, receiver=HERE, factors=1, is_complex=False):
        ends = np.array([[-0.3, 1, -0.2], receiver])
        lengths = np.linalg.norm(ELEMENTS - ends[:, None], axis=2).sum(axis=0)
        self.channel = factors * np.exp(-2j * np.pi * lengths / WAVELENGTH) * 1e-2 / 64
        self.is_complex = is_complex
        self.rng = np.random.default_rng(1)
        self.probes = []

    def __call__(self, probe):
        assert threading.current_thread() is threading.main_thread()
        self.probes.append(probe)
        reading = 1j**probe.states @ self.channel + self.rng.normal(0, 0.7e-4, 2) @ [1, 1j]
        return np.complex64(reading) if self.is_complex else np.float32(20 * np.log10(abs(reading)))

    def focus(self, beam):
        """Two bits reach about 0.81."""
        return abs(np.exp(1j * beam.phases) @ self.channel) ** 2 / 1e-4


def failing_at(count, panel, failure):
    def measure(probe):
        if probe.probe == count:
            return failure()
        return panel(probe)

    return measure


@pytest.mark.parametrize("readings", ["power", "complex"])
def test_align_leaves_the_panel_at_a_focused_beam(readings):
    panel = Panel(is_complex=readings == "complex")
    verdict = xlris.align(lab(readings=readings), panel, scheme="bayes")
    assert panel.focus(verdict) > 0.7
    assert verdict.power_db == pytest.approx(10 * np.log10(1e-4 * panel.focus(verdict)), abs=0.3)
    assert verdict.power_dbm == (None if panel.is_complex else verdict.power_db)
    count = verdict.pilots + verdict.checks
    assert verdict.pilots <= 32 and verdict.checks <= 24
    low_db, high_db = verdict.loss_interval_db
    assert 0 <= low_db <= verdict.loss_db <= high_db < 7
    assert [probe["probe"] for probe in panel.probes] == list(range(count + 1))
    assert [probe.apply for probe in panel.probes] == [False] * count + [True]
    assert panel.probes[-1]["states"] == verdict.states.tolist()
    assert np.allclose(1j**verdict.states, np.exp(1j * verdict.phases), atol=1e-6)


def test_a_previous_beam_focuses_the_first_probe():
    panel = Panel()
    first = xlris.align(lab(), panel, "bayes")
    assert panel.focus(panel.probes[0]) < 0.3
    panel = Panel()
    xlris.align(lab(), panel, "bayes", previous=first)
    assert panel.focus(panel.probes[0]) > 0.6
    with pytest.raises(xlris.Error, match="cannot start from a previous beam"):
        xlris.align(lab(), panel, "sweep", previous=first)


def test_a_verdict_is_plain_data_that_starts_a_later_alignment_under_any_wiring():
    study = lab(', element_order = "row-by-row", can_switch_off = true')
    panel = Panel()
    panel.channel = panel.channel.reshape(8, 8).T.ravel()
    first = xlris.align(study, panel, "bayes")
    copies = [pickle.loads(pickle.dumps(first)), copy.deepcopy(first)]
    for earlier in [*copies, xlris.Verdict(**dataclasses.asdict(first))]:
        panel.probes.clear()
        xlris.align(study, panel, "bayes", previous=earlier)
        assert panel.focus(panel.probes[0]) > 0.6
    with pytest.raises(xlris.Error, match="`previous` does not fit"):
        xlris.align(study, panel, "bayes", previous=dataclasses.replace(first, phases=np.zeros(9)))


def test_the_checks_keep_to_their_limit_and_to_codewords():
    with pytest.raises(xlris.Untrusted) as raised:
        xlris.align(lab(), Panel(factors=0), "sweep", max_checks=7)
    assert pickle.loads(pickle.dumps(raised.value)).verdict.checks == 7
    with pytest.raises(xlris.Error, match="max_checks"):
        xlris.align(lab(), Panel(), "sweep", max_checks=-1)
    panel = Panel()
    xlris.align(lab(), panel, "sweep")
    assert all(probe.index is not None for probe in panel.probes)
    assert xlris.align(lab(), panel, "sweep", free_checks=True).loss_interval_db[1] < 9


def test_probes_follow_the_controllers_wiring():
    panel = Panel()
    panel.channel = panel.channel.reshape(8, 8).T.ravel().conj()
    study = lab(', element_order = "row-by-row", phase_sign = "minus"')
    verdict = xlris.align(study, panel, "bayes")
    assert panel.focus(verdict) > 0.7 and verdict.cause is None
    direction = np.array(verdict.position_m) / np.linalg.norm(verdict.position_m)
    assert direction @ HERE > 0.99 * np.linalg.norm(HERE)


def test_a_python_scheme_measures_through_a_python_function():
    def sweep(link):
        return link.sound(np.arange(np.prod(link.grid))).argmax()

    study = xlris.Study((LAB % ("", "power")).replace("32", "4096"), schemes={"own": sweep})
    assert xlris.align(study, Panel(), "own").index == xlris.align(study, Panel(), "sweep").index


def test_a_probe_says_which_elements_are_off():
    panel = Panel()
    is_on = np.arange(64) % 3 > 0
    study = lab(", can_switch_off = true", own=lambda link: link.sound([is_on + 0j]))

    def measure(probe):
        panel.probes.append(probe)
        raise TimeoutError

    with pytest.raises(TimeoutError):
        xlris.align(study, measure, "own")
    assert np.array_equal(panel.probes[0].amplitudes, is_on)


@pytest.mark.parametrize(("factors", "cause"), [(0, "no-signal"), (None, "frozen")])
def test_an_untrusted_beam_is_an_exception_and_is_not_applied(factors, cause):
    panel = Panel(factors=factors or 0)

    def measure(probe):
        dbm = panel(probe)
        return -55 if factors is None else dbm

    with pytest.raises(xlris.Untrusted, match="Likely cause") as raised:
        xlris.align(lab(), measure, "bayes")
    assert raised.value.verdict.cause == cause and raised.value.verdict.states is None
    assert not any(probe.apply for probe in panel.probes)


@pytest.mark.parametrize("scheme", ["bayes", "own"])
@pytest.mark.parametrize(
    ("failure", "exception", "message"),
    [
        (lambda: 1 // 0, ZeroDivisionError, "division"),
        (lambda: os.kill(os.getpid(), signal.SIGINT) or time.sleep(5), KeyboardInterrupt, None),
        (lambda: None, xlris.Error, "gave None for probe 3, which is no reading"),
        (lambda: np.nan, xlris.Error, "gave nan for probe 3, which no receiver reads"),
        (lambda: 1j, xlris.Error, "unlike its earlier readings"),
    ],
)
def test_a_failure_ends_the_probes_and_the_study_serves_again(scheme, failure, exception, message):
    study = lab()
    panel = Panel()
    with pytest.raises(exception, match=message):
        xlris.align(study, failing_at(3, panel, failure), scheme)
    assert len(panel.probes) == 3
    assert panel.focus(xlris.align(study, panel, "bayes")) > 0.7


def test_what_cannot_work_is_refused_before_the_first_probe():
    panel = Panel()
    with pytest.raises(xlris.Error, match="give `scheme` one of bayes, own"):
        xlris.align(lab(), panel)
    with pytest.raises(xlris.Error, match="needs the true channel"):
        xlris.align(lab(), panel, "perfect")
    with pytest.raises(xlris.Error, match="not in front"):
        xlris.calibrate(lab(), panel, [0, -1, 0])
    with pytest.raises(xlris.Error, match="need at least"):
        xlris.calibrate(lab(), panel, HERE, probes=10)
    with pytest.raises(xlris.Error, match=r"finish the readings at \[0.0, 1.0, 0.0\]"):
        xlris.calibrate(lab(), panel, HERE, readings={(0, 1, 0): [-60.0]})
    assert panel.probes == []


def test_the_papers_cascade_is_warned_of():
    text = (LAB % ("", "power")).replace("[scenario]", '[scenario]\ncascade = "difference"')
    study = xlris.Study(text, schemes={"own": every_fourth})
    with pytest.warns(UserWarning, match="point elsewhere"), pytest.raises(ZeroDivisionError):
        xlris.align(study, lambda probe: 1 // 0, "bayes")


FACTORS = np.exp(2j * np.pi * np.random.default_rng(2).random(64)) * (np.arange(64) != 21)


@pytest.mark.parametrize("readings", ["power", "complex"])
def test_a_calibration_at_one_place_focuses_at_another(tmp_path, readings):
    is_complex = readings == "complex"
    found = xlris.calibrate(lab(readings=readings), Panel(HERE, FACTORS, is_complex), HERE)
    assert abs(np.vdot(found.factors, FACTORS)) ** 2 > 0.98 * 64 * 63
    assert found.dead == [21] and found.places[0].predicted > 0.9
    found.save(tmp_path / "panel.csv")
    study = lab(f", calibration = '{tmp_path / 'panel.csv'}'", readings)
    panel = Panel(THERE, FACTORS, is_complex)
    assert panel.focus(xlris.align(study, panel, "bayes")) > 0.65


def test_kept_readings_carry_on_and_add_places(tmp_path):
    readings = {}
    panel = Panel(HERE, FACTORS)
    with pytest.raises(xlris.Error, match="for probe 100"):
        xlris.calibrate(lab(), failing_at(100, panel, lambda: np.inf), HERE, readings=readings)
    resumed = xlris.calibrate(lab(), panel, HERE, readings=readings)
    assert [probe.probe for probe in panel.probes] == list(range(512))
    assert resumed.csv == xlris.calibrate(lab(), Panel(HERE, FACTORS), HERE).csv

    moved = Panel(THERE, FACTORS)
    both = xlris.calibrate(lab(), moved, THERE, readings=readings)
    assert len(moved.probes) == 512
    assert [place.receiver_m for place in both.places] == [HERE, THERE]
    assert both.places[1].agreement > 0.9
    both.save_map(tmp_path / "site.toml")
    assert both.mirrors == [] and "format = 1" in (tmp_path / "site.toml").read_text()


def test_noise_alone_gives_no_calibration():
    with pytest.raises(xlris.Untrusted, match="predicts only"):
        xlris.calibrate(lab(), Panel(factors=0), HERE)


def test_a_log_holds_each_probe_with_its_reading_up_to_an_exception(tmp_path):
    log = tmp_path / "lab.log.jsonl"
    panel = Panel()
    verdict = xlris.align(lab(), panel, "bayes", log=log)
    with pytest.raises(ZeroDivisionError):
        xlris.calibrate(lab(), failing_at(3, Panel(), lambda: 1 / 0), HERE, log=log)

    lines = [json.loads(line) for line in log.read_text().splitlines()]
    sent = [line["sent"] for line in lines if "sent" in line]
    received = [line["received"] for line in lines if "received" in line]
    assert sum("xlris_log" in line for line in lines) == 2
    assert sent == [*panel.probes, {"probe": 0}, {"probe": 1}, {"probe": 2}]
    assert len(received) == verdict.pilots + verdict.checks + 3
    assert received[0] == {"probe": 0, "dbm": float(Panel()(panel.probes[0]))}

    log.write_text("my notes\n")
    with pytest.raises(xlris.Error, match="log"):
        xlris.align(lab(), panel, "bayes", log=log)
    assert log.read_text() == "my notes\n"
