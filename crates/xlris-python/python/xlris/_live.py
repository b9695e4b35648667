"""A real surface, through a function that sets it and reads the receiver."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._probe import Measure, Probe, adapted
from ._study import Study
from ._xlris import Error


@dataclass(frozen=True, eq=False)
class Verdict:
    """What `align` found. Its figures are of the beam that it tested last."""

    phases: NDArray[np.float64] | None = field(repr=False)
    """The beam's N radians, as `measure` got them. None without a geometry, or if not trusted."""
    states: NDArray[np.int64] | None = field(repr=False)
    """The same as the numbers of N states, where the surface has discrete ones."""
    amplitudes: NDArray[np.float64] | None = field(repr=False)
    """N values, 0 for an element that is off and else 1, where the surface can switch off."""
    delays_ns: NDArray[np.float64] | None = field(repr=False)
    """N true time delays in ns, where the surface has them."""
    index: int | None
    """The beam's codeword, if it is one of the near codebook."""
    cause: str | None
    """The likely fault, such as "no-signal" or "wiring". With a trusted beam it is a warning."""
    advice: str | None
    """That fault in a sentence, with its remedy."""
    keys: list[str]
    """The lines of [scenario.surface] that correct it."""
    power_dbm: float | None
    """The beam's power, if the readings are in dBm."""
    power_db: float
    """The same in dB, in whatever unit the readings have."""
    loss_db: float | None
    """How far the checks put the beam below the best one, if the surface's geometry is known."""
    loss_interval_db: list[float | None] | None
    """The ends of that loss's 90% interval. Checks with codewords leave the upper one None."""
    margin_db: float
    """The power over the mean of `random_readings` random beams."""
    expected_margin_db: float | None
    """The margin that this surface should give, if its geometry is known."""
    random_readings: int
    position_m: list[float] | None
    """The receiver's x, y and z, if the readings fit one place."""
    expected_efficiency: float | None
    """The share of the best beam's power that the scheme expects, if the checks bear it out."""
    replaced: bool
    """Whether a beam that read stronger took the place of the scheme's answer."""
    searches: int
    """How often the scheme searched: once or twice."""
    pilots: int
    rounds: int
    checks: int
    """The readings beyond the scheme's pilots: at most `max_checks`."""


class Untrusted(Error):
    """All was measured, and the result cannot be trusted. From `align` it has the `verdict`."""

    def __init__(self, message: str, verdict: Verdict | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict


def align(
    study: Study,
    measure: Measure,
    scheme: str | None = None,
    *,
    previous: Verdict | None = None,
    max_checks: int = 24,
    free_checks: bool = False,
    cache: str | os.PathLike[str] = "xlris-cache",
    log: str | os.PathLike[str] | None = None,
) -> Verdict:
    """Finds a beam with one of the study's schemes, checks it, and leaves the surface at it.

    `measure(probe)` sets the surface and returns a real number in dBm, or a complex reading in any
    linear unit. It runs on this thread, and its exceptions pass through. Its last call has
    `probe.apply`, and that answer is ignored. `scheme` is needed if the study has several.
    `previous` starts from an earlier beam, and `cache` holds a learned scheme's networks. Over a
    band `measure` returns a reading for each tone. Each probe and its reading are added to the
    file `log`, as JSON Lines.

    Up to `max_checks` more readings measure the beam's loss. After a scheme that sent only
    codewords they are codewords too, unless `free_checks` allows random beams.

    Raises `Untrusted`, and applies nothing, if no beam is trusted.
    """
    if previous is not None and previous.phases is None and previous.index is None:
        raise Error("`previous` has no trusted beam to start from: leave it out")
    call = {
        "measure": adapted(measure),
        "scheme": scheme,
        "previous": previous,
        "max_checks": max(max_checks, 0),
        "free_checks": free_checks,
        "cache": cache,
        "log": log,
    }
    fields = study._study.align(call)
    beam = Probe(fields.pop("beam", {}))
    setting = (beam.phases, beam.states, beam.amplitudes, beam.delays_ns, beam.index)
    verdict = Verdict(*setting, **fields)
    if not beam:
        raise Untrusted(f"no beam is trusted. Likely cause: {verdict.advice}", verdict)
    return verdict


@dataclass(frozen=True)
class Place:
    """How well the readings at one place were fitted."""

    receiver_m: list[float]
    predicted: float
    """The share of the variation that the fit predicts in readings that it did not see, up to 1."""
    uncertainty: float
    """The power of the errors that noise leaves in the factors, over that of the factors."""
    agreement: float | None
    """The squared correlation of its factors with the first place's."""
    glitches: int
    """The readings that were left out as far too strong."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """What `calibrate` found."""

    factors: NDArray[np.complex64] = field(repr=False)
    """N complex factors with a mean power of 1. Element = column * rows + row."""
    dead: list[int]
    """The elements that do not answer. Their factors are 0."""
    places: list[Place]
    is_twin_chosen_by_geometry: bool
    """Whether the opposite phases fit the readings as well, so that the geometry had to decide."""
    csv: str = field(repr=False)
    """The text that `save` writes."""
    mirrors: list[dict[str, Any]]
    """The walls that three places or more have heard, with the keys of a map's [[mirror]]."""
    map: str = field(repr=False)
    """The text that `save_map` writes."""

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes the CSV file for `calibration` in [scenario.surface]."""
        Path(file).write_bytes(self.csv.encode())

    def save_map(self, file: str | os.PathLike[str]) -> None:
        """Writes the TOML file for `map` in [scenario]."""
        Path(file).write_bytes(self.map.encode())


def calibrate(
    study: Study,
    measure: Measure,
    receiver_m: ArrayLike,
    *,
    probes: int | None = None,
    readings: dict[tuple[float, ...], list[Any]] | None = None,
    log: str | os.PathLike[str] | None = None,
) -> Calibration:
    """Finds each element's phase and gain from random probes, with the receiver at `receiver_m`.

    `measure` and `log` are as for `align`, and `receiver_m` is x, y and z in metres from the
    surface's centre. `probes` is by default 8 for each element, and at least 256.

    A dict given as `readings` is filled as they come, with a list for each place. Given again with
    the same study, it carries on after an interruption, takes more `probes`, or adds a place. All
    its places are fitted together.

    Raises `Untrusted` if the fit is not trusted.
    """
    position = np.asarray(receiver_m, dtype=np.float64)
    if position.shape != (3,):
        raise Error(f"`receiver_m` must be x, y and z in metres, and is {position.tolist()}")
    if probes is not None and probes < 1:
        raise Error(f"`probes` is {probes}: give a number above 0")
    here = tuple(position.tolist())
    readings = {} if readings is None else readings
    places = [(at, kept, len(kept)) for at, kept in readings.items() if kept and at != here]
    kept_here = readings.setdefault(here, [])
    places.append((here, kept_here, len(kept_here)))

    call = {"measure": adapted(measure), "places": places, "probes": probes, "log": log}
    fields = study._study.calibrate(call)
    if "distrust" in fields:
        raise Untrusted(f"no calibration is trusted: {fields['distrust']}")
    fields["factors"] = np.array(fields["factors"], dtype=np.float32).view(np.complex64).ravel()
    fields["places"] = [Place(**place) for place in fields["places"]]
    return Calibration(**fields)
