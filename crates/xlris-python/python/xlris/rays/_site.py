"""Traces as the files of [paths], in the surface's frame."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._xlris import Error
from ._antennas import check_polarisation, warn_of_losses, without_pattern
from ._links import Arrays, Links, is_at, links_of
from ._pose import Pose, vector
from ._trace import Trace

# Single precision holds a carrier to 6e-8.
_SAME_CARRIER = 1e-6


@dataclass(frozen=True, eq=False)
class Site:
    """U users with up to P paths each, the strongest first, in xlris's frame."""

    carrier_ghz: float
    users: Arrays
    """`gains` and `delays_s` (U x P), `directions` (U x P x 3), `positions` (U x 3, metres).

    Where some path is diffracted or scattered, also `radii_m` (U x P x 2) and `edges` (U x P x 3).
    """
    base_station_m: NDArray[np.float64] | None
    base_station: Arrays | None
    """The BS–RIS channel, if it was traced: one row of the same arrays."""
    direct: Arrays | None
    """The direct paths, if they were traced: `gains` and `delays_s`, a row for each user."""
    is_kept: NDArray[np.bool_]
    """For each traced user, in the traces' order, whether a path reaches the surface's front."""

    def save(self, file: str | os.PathLike[str]) -> str:
        """Writes NAME.npz and, where traced, NAME-base-station.npz and NAME-direct.npz.

        Gives the start of a study that reads them, to which [scenario.surface] and schemes are
        added. It names the files as `file` does, and a study counts that from its own folder.
        """
        name = os.fspath(file).removesuffix(".npz")
        lines = ["[scenario]", f"carrier_ghz = {self.carrier_ghz:.7g}"]
        if self.base_station_m is None:
            lines.append('transmitter = "array"')
        else:
            lines.append(f"base_station_m = {self.base_station_m.round(6).tolist()}")
        lines += [f"users = {self._region()}", "", "[paths]"]
        for key, suffix, arrays in [
            ("file", "", self.users),
            ("base_station_file", "-base-station", self.base_station),
            ("direct_file", "-direct", self.direct),
        ]:
            if arrays is not None:
                path = Path(f"{name}{suffix}.npz")
                stated: dict[str, Any] = {**arrays, "carrier_hz": self.carrier_ghz * 1e9}
                np.savez_compressed(path, **stated)
                lines.append(f"{key} = {json.dumps(path.as_posix(), ensure_ascii=False)}")
        return "\n".join(lines) + "\n"

    def _region(self) -> str:
        """The box round the users, to the centimetre. One behind the surface is seen in echoes."""
        positions = self.users["positions"].round(2)
        positions[:, 1] = np.maximum(np.abs(positions[:, 1]), 0.01)
        keys = []
        for axis, values in zip("xyz", positions.T, strict=True):
            ends = np.unique([values.min(), values.max()]).tolist()
            keys.append(f"{axis}_m = {ends if len(ends) == 2 else ends[0]}")
        return "{ " + ", ".join(keys) + " }"


def convert(
    traces: Trace | Sequence[Trace],
    surface: Pose,
    *,
    base_station_m: ArrayLike | None = None,
    max_paths: int | None = None,
) -> Site:
    """Finds the surface and the base station in `traces`, by their positions in the scene.

    Each may be a transmitter, a receiver or both. Every other device that was traced to or from the
    surface is a user. Paths from behind the surface are left out, and so are users with no other.
    The BS–RIS channel and the direct paths are taken where the traces hold them. Without
    `base_station_m` the elements themselves radiate. `max_paths` keeps the strongest of each link.
    The pattern of the tracer's antenna at the surface is taken off, where the traces know it.
    """
    traces = [traces] if isinstance(traces, Trace) else list(traces)
    if max_paths is not None and max_paths < 1:
        raise Error(f"`max_paths` is {max_paths}: give 1 or more")
    carrier_hz = _carrier_hz(traces)
    links = without_pattern(links_of("surface", surface.position_m, traces))
    links = _in_front(links, surface).strongest(max_paths)
    station_m = None if base_station_m is None else vector("base_station_m", base_station_m)
    is_station = np.zeros(len(links.ends_m), dtype=bool)
    if station_m is not None:
        is_station = is_at(links.ends_m, station_m)

    users = links.rows(~is_station).strongest(None)
    is_kept = users.paths["gains"][:, 0] != 0
    if not is_kept.any():
        raise Error(
            f"none of the {len(is_kept)} users has a path to the front of the surface, which faces "
            f"{surface.axes[1].round(3).tolist()}"
        )
    users = users.rows(is_kept)
    check_polarisation(links, users)
    warn_of_losses(links)
    site = Site(carrier_hz / 1e9, _arrays(users, surface), None, None, None, is_kept)
    if station_m is None:
        return site
    return replace(
        site,
        base_station_m=surface.local(station_m),
        base_station=_bs_ris_channel(links.rows(is_station), surface),
        direct=_direct(links_of("base station", station_m, traces), users, max_paths),
    )


def _carrier_hz(traces: Sequence[Trace]) -> float:
    if not traces or not all(isinstance(trace, Trace) for trace in traces):
        raise Error("`convert` takes what `from_sionna` or `from_deepmimo` gives, or a list of it")
    carriers = [trace.carrier_hz for trace in traces]
    if not np.allclose(carriers, carriers[0], rtol=_SAME_CARRIER):
        raise Error(f"the traces are of different carriers: {sorted(set(carriers))} Hz")
    return carriers[0]


def _in_front(links: Links, surface: Pose) -> Links:
    # The tracer's antenna hears all round, and an element only its own side.
    is_heard = links.paths["directions"] @ surface.axes[1] > 0
    return replace(links, paths=links.paths | {"gains": links.paths["gains"] * is_heard})


def _arrays(links: Links, surface: Pose) -> Arrays:
    paths = links.paths
    arrays = {
        "gains": paths["gains"].astype(np.complex64),
        "delays_s": paths["delays_s"],
        "directions": paths["directions"] @ surface.axes.T,
        "positions": surface.local(links.ends_m),
    }
    if paths["radii_m"].any():
        arrays["radii_m"] = paths["radii_m"]
        arrays["edges"] = paths["edges"] @ surface.axes.T
    return arrays


def _bs_ris_channel(links: Links, surface: Pose) -> Arrays | None:
    if len(links.ends_m) == 0:
        return None
    # A hop that was traced in both directions counts once.
    hop = links.rows([0]).strongest(None)
    if not hop.paths["gains"].any():
        raise Error("no path from the base station reaches the front of the surface")
    return _arrays(hop, surface)


def _direct(links: Links, users: Links, max_paths: int | None) -> Arrays | None:
    """The base station's links, in the users' order."""
    row_at = {tuple(end): row for row, end in enumerate(links.ends_m.round(3).tolist())}
    rows = [row_at.get(tuple(end)) for end in users.ends_m.round(3).tolist()]
    missing = rows.count(None)
    if missing == len(rows):
        return None
    if missing > 0:
        raise Error(
            f"the base station was not traced to {missing} of the {len(rows)} users, such as the "
            f"one at {users.ends_m[rows.index(None)].round(3).tolist()}: trace it to all or to none"
        )
    direct = links.rows(rows).strongest(max_paths).paths
    return {"gains": direct["gains"].astype(np.complex64), "delays_s": direct["delays_s"]}
