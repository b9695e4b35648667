"""What a ray tracer found, in one set of conventions."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray


class Interaction(IntEnum):
    """What a path does at one point of the scene."""

    NONE = 0
    REFLECTION = 1
    DIFFRACTION = 2
    SCATTERING = 3
    TRANSMISSION = 4


@dataclass(frozen=True, eq=False)
class Vertices:
    """Up to D points of each path, from the transmitter on. `Interaction.NONE` pads at the end."""

    interactions: NDArray[Any]
    """R x T x P x D."""
    points_m: NDArray[Any]
    """R x T x P x D x 3."""
    edges: NDArray[Any]
    """R x T x P x D x 3: at a diffraction, a unit vector along the edge."""


@dataclass(frozen=True, eq=False)
class Antennas:
    """The antennas of all receivers, or of all transmitters."""

    amplitudes: NDArray[Any]
    """R x T x P: the root of the pattern's gain along each path, which the path's gain holds."""
    up: NDArray[Any]
    """R x 3 or T x 3: the axis from which each antenna counts its polarisation."""


@dataclass(frozen=True, eq=False)
class Trace:
    """The paths between R receivers and T transmitters, up to P a pair, in the scene's frame.

    Angles are (zenith from +z, azimuth from +x towards +y) in radians, and at both ends point away
    from the device. Where a gain is 0 there is no path, and the other values are ignored.
    """

    carrier_hz: float
    receivers_m: NDArray[Any]
    """R x 3."""
    transmitters_m: NDArray[Any]
    """T x 3."""
    gains: NDArray[Any]
    """R x T x P: complex, with the phase exp(-j·2π·carrier·delay)."""
    delays_s: NDArray[Any]
    """R x T x P: the whole delays."""
    arrivals_rad: NDArray[Any]
    """R x T x P x 2: at the receivers."""
    departures_rad: NDArray[Any]
    """R x T x P x 2: at the transmitters."""
    vertices: Vertices | None = None
    """Without them, every path counts as one of flat reflections."""
    receiving: Antennas | None = None
    """Without them, the receivers are isotropic."""
    transmitting: Antennas | None = None
    """Without them, the transmitters are isotropic."""
