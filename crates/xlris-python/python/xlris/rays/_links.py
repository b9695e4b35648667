"""The paths of a trace as one device sees them, whether it sent or received."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._xlris import Error
from ._trace import Interaction, Trace
from ._vectors import of_angles
from ._wavefronts import legs_m, wavefronts

Arrays = dict[str, NDArray[Any]]

_SPEED_OF_LIGHT = 299_792_458.0

# Tracers keep positions in single precision, or print them with a few digits.
_SAME_PLACE_M = 0.01

# A delay this far below the straight line's is no rounding error.
_SHORTEST_SHARE = 0.99


@dataclass(frozen=True, eq=False)
class Links:
    """From one device to each of M others, by up to P paths."""

    ends_m: NDArray[Any]
    """M x 3: the other devices."""
    paths: Arrays
    """Arrays of M x P, some with one more axis. Where there is no path, all are 0.

    `gains`, `delays_s`, `directions`, `radii_m` and `edges` are as in a file, at the one device.
    `amplitudes` and `up` describe its antenna, as `Antennas` does. `over_friis_db` is what a line
    of sight has more than in free space, once both antennas' known patterns are taken off.
    """

    def rows(self, chosen: Any) -> "Links":
        """The links that a mask or a list of indices picks."""
        paths = {name: values[chosen] for name, values in self.paths.items()}
        return Links(self.ends_m[chosen], paths)

    def strongest(self, max_paths: int | None) -> "Links":
        """Up to `max_paths` of each link's paths, the strongest first."""
        gains = self.paths["gains"]
        width = max(np.count_nonzero(gains, axis=1).max(initial=0), 1)
        columns = np.argsort(-np.abs(gains), axis=1, kind="stable")[:, :width][:, :max_paths]
        kept = (np.arange(len(gains))[:, np.newaxis], columns)
        paths = {name: values[kept] for name, values in self.paths.items()}
        return Links(self.ends_m, _padded_with_zeros(paths))


def is_at(points_m: NDArray[Any], place_m: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of M x 3 points are at one place."""
    return np.asarray(np.linalg.norm(points_m - place_m, axis=1) < _SAME_PLACE_M)


def links_of(name: str, place_m: NDArray[Any], traces: Sequence[Trace]) -> Links:
    """All that the device at `place_m` sent or received. By reciprocity the gains are the same."""
    parts = []
    for trace in traces:
        for index in np.flatnonzero(is_at(trace.transmitters_m, place_m)):
            parts.append(_links(trace, index, is_sender=True))
        for index in np.flatnonzero(is_at(trace.receivers_m, place_m)):
            parts.append(_links(trace, index, is_sender=False))
    if not parts:
        sides = [side for trace in traces for side in (trace.transmitters_m, trace.receivers_m)]
        devices_m = np.concatenate(sides).astype(np.float64)
        nearest = devices_m[np.linalg.norm(devices_m - place_m, axis=1).argmin()]
        raise Error(
            f"no transmitter or receiver was traced at the {name}'s position {place_m.tolist()}: "
            f"the nearest is at {nearest.round(3).tolist()}"
        )
    links = Links(
        np.concatenate([part.ends_m for part in parts]),
        {name: _stacked([part.paths[name] for part in parts]) for name in parts[0].paths},
    )
    links = links.rows(~is_at(links.ends_m, place_m))
    _check(links, place_m)
    return links


def _links(trace: Trace, index: np.intp, is_sender: bool) -> Links:
    """Those of one transmitter, or of one receiver."""
    pairs = np.s_[:, index] if is_sender else np.s_[index, :]
    own = trace.transmitting if is_sender else trace.receiving
    others = trace.receiving if is_sender else trace.transmitting
    angles_rad = trace.departures_rad if is_sender else trace.arrivals_rad
    shape = trace.gains[pairs].shape
    paths = {
        "gains": trace.gains[pairs],
        "delays_s": trace.delays_s[pairs].astype(np.float64),
        "directions": of_angles(angles_rad[pairs]),
        "radii_m": np.zeros((*shape, 2)),
        "edges": np.zeros((*shape, 3)),
        "amplitudes": own.amplitudes[pairs] if own else np.ones(shape),
        "up": np.broadcast_to(own.up[index] if own else 0, (*shape, 3)),
        "over_friis_db": np.zeros(shape),
    }
    ends_m = (trace.receivers_m if is_sender else trace.transmitters_m).astype(np.float64)
    if trace.vertices is None:
        return Links(ends_m, _padded_with_zeros(paths))

    interactions = trace.vertices.interactions[pairs]
    is_path = paths["gains"] != 0
    is_clear = is_path & (paths["delays_s"] > 0) & (interactions == Interaction.NONE).all(axis=-1)
    patterns = paths["amplitudes"] * (others.amplitudes[pairs] if others else 1)
    # Friis's amplitude is λ/(4π·c·τ).
    over_friis = 4 * np.pi * trace.carrier_hz * paths["delays_s"] * np.abs(paths["gains"])
    paths["over_friis_db"][is_clear] = 20 * np.log10(over_friis[is_clear] / patterns[is_clear])

    is_spreading = np.isin(interactions, [Interaction.DIFFRACTION, Interaction.SCATTERING])
    chosen = is_path & is_spreading.any(axis=-1)
    far_m = ends_m[np.nonzero(chosen)[0]]
    interactions = interactions[chosen]
    points_m = trace.vertices.points_m[pairs][chosen]
    edges = trace.vertices.edges[pairs][chosen]
    if is_sender:
        backwards_m = -legs_m(trace.transmitters_m[index], interactions, points_m, far_m)[:, ::-1]
        fronts = wavefronts(backwards_m, interactions[:, ::-1], edges[:, ::-1])
    else:
        forwards_m = legs_m(far_m, interactions, points_m, trace.receivers_m[index])
        fronts = wavefronts(forwards_m, interactions, edges)
    paths["radii_m"][chosen], paths["edges"][chosen] = fronts
    return Links(ends_m, _padded_with_zeros(paths))


def _padded_with_zeros(paths: Arrays) -> Arrays:
    """The same, with 0 in every array wherever the gain is 0."""
    is_path = paths["gains"] != 0
    return {name: np.where(is_path.T, values.T, 0).T for name, values in paths.items()}


def _stacked(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """The rows of all, padded with 0 to the most paths that any has, and to at least one."""
    width = max(1, *(array.shape[1] for array in arrays))
    padded = []
    for array in arrays:
        padding = [(0, 0)] * array.ndim
        padding[1] = (0, width - array.shape[1])
        padded.append(np.pad(array, padding))
    return np.concatenate(padded)


def _check(links: Links, place_m: NDArray[Any]) -> None:
    def refuse(is_wrong: NDArray[Any], problem: str) -> None:
        if is_wrong.any():
            end_m = links.ends_m[is_wrong.any(axis=1).argmax()].round(3)
            raise Error(
                f"a path between {place_m.round(3).tolist()} and {end_m.tolist()} {problem}"
            )

    paths = links.paths
    total = paths["gains"] + paths["delays_s"] + paths["directions"].sum(axis=-1)
    total = total + paths["radii_m"].sum(axis=-1)
    refuse(~np.isfinite(total), "has a gain, a delay, an angle or a vertex that is not finite")
    distances_m = np.linalg.norm(links.ends_m - place_m, axis=1, keepdims=True)
    shortest_m = _SHORTEST_SHARE * distances_m - _SAME_PLACE_M
    refuse(
        (paths["gains"] != 0) & (_SPEED_OF_LIGHT * paths["delays_s"] < shortest_m),
        "is shorter than the straight line: the delays must be whole and in seconds, and not "
        "counted from the first path",
    )
