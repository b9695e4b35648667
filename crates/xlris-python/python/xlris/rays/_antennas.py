"""What the tracer's antenna at the surface's centre leaves in the gains. xlris adds its own."""

import warnings
from dataclasses import replace

import numpy as np

from .._xlris import Error
from ._links import Links
from ._vectors import across

# Two polarisations that share less than this of a link's power are 1 dB apart.
_LEAST_SHARED = 0.8

# No atmosphere takes this much from a line of sight within a surface's reach.
_MOST_OFF_FRIIS_DB = 3


def without_pattern(links: Links) -> Links:
    """The links as an isotropic antenna has them."""
    amplitudes = links.paths["amplitudes"]
    if np.isnan(amplitudes).any():
        raise Error("the surface's device has moved since the trace: call `from_sionna` first")
    gains = links.paths["gains"] / np.where(amplitudes > 0, amplitudes, 1)
    return replace(links, paths=links.paths | {"gains": gains})


def check_polarisation(links: Links, users: Links) -> None:
    """Refuses `links` that met another polarisation at the surface than the first user did."""
    directions = links.paths["directions"]
    own = across(links.paths["up"], directions)
    first = across(users.paths["up"][0, 0], directions)
    powers = np.abs(links.paths["gains"]) ** 2
    crossed = (powers * (np.cross(own, first) ** 2).sum(axis=-1)).sum(axis=1)
    if (crossed > (1 - _LEAST_SHARED) * powers.sum(axis=1)).any():
        raise Error(
            "the devices at the surface's centre are turned differently, and a polarisation turns "
            "with its device: give the transmitter and the receiver there one `orientation`"
        )


def warn_of_losses(links: Links) -> None:
    """A line of sight shows what else the gains hold, for it should follow Friis's formula."""
    over_db = links.paths["over_friis_db"]
    off_db = over_db[np.abs(over_db) > _MOST_OFF_FRIIS_DB]
    if len(off_db) > 0:
        warnings.warn(
            f"{len(off_db)} of the surface's lines of sight are {off_db.min():+.0f} to "
            f"{off_db.max():+.0f} dB from free space. The gains hold a loss of polarisation, or an "
            "antenna's pattern that xlris does not know, and it adds the elements' own. Unless "
            "that is meant, trace with isotropic antennas that all have the surface's orientation",
            stacklevel=3,
        )
