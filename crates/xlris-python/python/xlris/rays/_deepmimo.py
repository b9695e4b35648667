"""Reads a data set of DeepMIMO."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._xlris import Error
from ._trace import Interaction, Trace, Vertices
from ._vectors import across, dot, unit
from ._wavefronts import legs_m

# DeepMIMO stores each tracer's phases as they come. Those of Sionna are the angles of `Paths.a`.
# Its converter for Aerial counts elevations from the horizon, unlike the others.
_HAS_CARRIER_PHASE = {"Remcom Wireless Insite": True, "Sionna Ray Tracing": False}

# Points are stored with few digits. That tilts a line by this sine, if they lie this far apart.
_ROUNDING_SINE = 0.005
_SPACING_M = 0.1
# So many of a point's neighbours are tried for one on the same edge.
_NEIGHBOURS = 8


def from_deepmimo(dataset: Any) -> Trace:
    """Reads a `Dataset` of DeepMIMO 4: one transmitter, and its receivers.

    It must come from Wireless InSite or Sionna RT. Its antenna parameters play no part.
    """
    if isinstance(dataset.power, list):
        raise Error(
            f"this DeepMIMO data set has {len(dataset.power)} parts: read one, such as dataset[0], "
            "or give `convert` the list [from_deepmimo(part) for part in dataset]"
        )
    tracer = dataset.rt_params["raytracer_name"]
    if tracer not in _HAS_CARRIER_PHASE:
        raise Error(
            f"this DeepMIMO data set is from {tracer!r}, and xlris knows the phases and angles "
            f"only of {' and '.join(_HAS_CARRIER_PHASE)}: fill an xlris.rays.Trace yourself"
        )

    def matrix(values: Any) -> NDArray[np.float64]:
        return np.asarray(values, dtype=np.float64)[:, np.newaxis, :]

    def angles(zenith_deg: Any, azimuth_deg: Any) -> NDArray[Any]:
        return np.radians(np.stack([matrix(zenith_deg), matrix(azimuth_deg)], axis=-1))

    carrier_hz = float(np.asarray(dataset.rt_params["frequency"]).item())
    delays_s = matrix(dataset.delay)
    phases = np.radians(matrix(dataset.phase))
    if not _HAS_CARRIER_PHASE[tracer]:
        phases -= 2 * np.pi * carrier_hz * delays_s
    # The power is in dBW for 1 W sent, and NaN pads.
    power_db = matrix(dataset.power)
    gains = np.where(np.isnan(power_db), 0, 10 ** (power_db / 20) * np.exp(1j * phases))
    receivers_m = np.asarray(dataset.rx_pos).reshape(-1, 3)
    transmitters_m = np.asarray(dataset.tx_pos).reshape(1, 3)
    return Trace(
        carrier_hz=carrier_hz,
        receivers_m=receivers_m,
        transmitters_m=transmitters_m,
        gains=gains,
        delays_s=delays_s,
        # What DeepMIMO calls an elevation is counted from the zenith.
        arrivals_rad=angles(dataset.aoa_el, dataset.aoa_az),
        departures_rad=angles(dataset.aod_el, dataset.aod_az),
        vertices=_vertices(dataset, transmitters_m, receivers_m),
    )


def _vertices(dataset: Any, transmitters_m: NDArray[Any], receivers_m: NDArray[Any]) -> Vertices:
    if dataset.inter is None or dataset.inter_pos is None:
        raise Error(
            "this DeepMIMO data set lacks `inter` or `inter_pos`, which tell how curved each wave "
            'is: load it with matrices="all"'
        )
    codes = np.nan_to_num(np.asarray(dataset.inter)).astype(np.int64)[:, np.newaxis]
    points_m = np.asarray(dataset.inter_pos)[:, np.newaxis]

    # A code has a digit for each vertex, with the values of `Interaction`.
    depth = points_m.shape[3]
    interactions = np.zeros(points_m.shape[:4], np.int8)
    for code in np.unique(codes):
        digits = [int(digit) for digit in str(code)][:depth]
        interactions[codes == code, : len(digits)] = digits

    is_edge = interactions == Interaction.DIFFRACTION
    chosen = is_edge.any(axis=-1)
    ends_m = receivers_m[np.nonzero(chosen)[0]]
    headings = unit(legs_m(transmitters_m, interactions[chosen], points_m[chosen], ends_m))
    turns = unit(np.diff(headings, axis=1))[is_edge[chosen]]
    edges = np.zeros_like(points_m)
    if is_edge.any():
        edges[is_edge] = _edges(points_m[is_edge].astype(np.float64), turns)
    return Vertices(interactions, points_m, edges)


def _edges(points_m: NDArray[Any], turns: NDArray[Any]) -> NDArray[Any]:
    """The edges at M points where rays change their heading by `turns`. DeepMIMO stores none.

    By Keller's law an edge is perpendicular to the turn, which leaves one angle open. The edge is
    upright where it can be. Otherwise it runs to a neighbouring point at which the law holds for it
    too, and where there is none it is level.
    """
    # Whoever has DeepMIMO has SciPy.
    from scipy.spatial import KDTree

    _, spaced = np.unique(np.round(points_m / _SPACING_M), axis=0, return_index=True)
    ranks = range(1, min(_NEIGHBOURS, len(spaced)) + 1)
    _, nearest = KDTree(points_m[spaced]).query(points_m, k=list(ranks))
    up = np.array([0.0, 0.0, 1.0])
    edges = unit(np.cross(up, turns))
    for neighbours in spaced[nearest].T:
        chords_m = points_m[neighbours] - points_m
        off_m = np.hypot(dot(chords_m, turns), dot(chords_m, turns[neighbours]))
        fits = off_m < _ROUNDING_SINE * (np.sqrt(dot(chords_m, chords_m)) - _SPACING_M / 2)
        edges = np.where(fits, across(chords_m, turns), edges)
    return np.where(np.abs(turns[:, 2:]) < _ROUNDING_SINE, up, edges)
