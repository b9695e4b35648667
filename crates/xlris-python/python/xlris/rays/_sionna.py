"""Reads what Sionna RT found."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._xlris import Error
from ._pose import rotation
from ._trace import Antennas, Interaction, Trace, Vertices
from ._vectors import dot, of_angles, unit

# By the values of Sionna's `InteractionType`. The last is a point of a sensing target.
_INTERACTIONS = {
    1: Interaction.REFLECTION,
    2: Interaction.SCATTERING,
    4: Interaction.TRANSMISSION,
    8: Interaction.DIFFRACTION,
    16: Interaction.SCATTERING,
}


def from_sionna(paths: Any, scene: Any) -> Trace:
    """Reads the `Paths` that Sionna RT's `PathSolver` found in `scene`, which must be as it was.

    Both of the scene's arrays must be one antenna of one polarisation.
    """
    # `paths.a` lacks the carrier's phase, and by default `cir` takes the first delay away.
    gains, delays_s = paths.cir(normalize_delays=False, out_type="numpy")
    receivers, rx_antennas, transmitters, tx_antennas, count, _ = gains.shape
    if rx_antennas != 1 or tx_antennas != 1:
        raise Error(
            f"the paths are between arrays of {tx_antennas} and {rx_antennas} antennas, and xlris "
            "needs those of the centres: trace with `scene.tx_array` and `scene.rx_array` set to "
            'PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")'
        )
    shape = (receivers, transmitters, count)

    def angles(zenith: Any, azimuth: Any) -> NDArray[Any]:
        return np.stack([zenith.numpy().reshape(shape), azimuth.numpy().reshape(shape)], axis=-1)

    def antennas(array: Any, turns: NDArray[Any], angles_rad: NDArray[Any]) -> Antennas:
        local = np.einsum("rtpi,rtij->rtpj", of_angles(angles_rad), turns)
        amplitudes = _amplitudes(array.antenna_pattern[0], local, type(paths.tau.array))
        return Antennas(amplitudes, turns[..., 2].reshape(-1, 3))

    receivers_m = paths.targets.numpy().T
    transmitters_m = paths.sources.numpy().T
    arrivals_rad = angles(paths.theta_r, paths.phi_r)
    departures_rad = angles(paths.theta_t, paths.phi_t)
    rx_turns = _rotations(scene.receivers, receivers_m)[:, np.newaxis]
    tx_turns = _rotations(scene.transmitters, transmitters_m)[np.newaxis]
    return Trace(
        carrier_hz=float(scene.frequency.numpy().item()),
        receivers_m=receivers_m,
        transmitters_m=transmitters_m,
        gains=gains.reshape(shape),
        delays_s=delays_s.reshape(shape),
        arrivals_rad=arrivals_rad,
        departures_rad=departures_rad,
        vertices=_vertices(paths, scene, shape),
        receiving=antennas(paths.rx_array, rx_turns, arrivals_rad),
        transmitting=antennas(paths.tx_array, tx_turns, departures_rad),
    )


def _rotations(devices: dict[str, Any], places_m: NDArray[Any]) -> NDArray[Any]:
    """How the device at each place is turned. Where it has left since the trace, that is NaN."""
    turns = {}
    for device in devices.values():
        turns[tuple(np.ravel(device.position))] = rotation(*np.ravel(device.orientation))
    return np.array([turns.get(tuple(place), np.full((3, 3), np.nan)) for place in places_m])


def _amplitudes(pattern: Any, directions: NDArray[Any], numbers: Any) -> NDArray[Any]:
    """√(|C_θ|² + |C_φ|²) along directions in the antenna's frame. It takes Dr.Jit's `numbers`."""
    if directions.size == 0:
        return np.ones(directions.shape[:-1])
    x, y, z = directions.reshape(-1, 3).T
    parts = pattern(numbers(np.arctan2(np.hypot(x, y), z)), numbers(np.arctan2(y, x)))
    gains = sum((np.abs(part.numpy().ravel()) ** 2 for part in parts), np.zeros(len(x)))
    return np.asarray(np.sqrt(gains)).reshape(directions.shape[:-1])


def _vertices(paths: Any, scene: Any, shape: tuple[int, int, int]) -> Vertices:
    def by_path(tensor: Any, *last: int) -> NDArray[Any]:
        values = np.asarray(tensor.numpy())
        return np.moveaxis(values.reshape(len(values), *shape, *last), 0, 3)

    types = by_path(paths.interactions)
    interactions = np.zeros(types.shape, np.int8)
    for value, interaction in _INTERACTIONS.items():
        interactions[types == value] = interaction
    points_m = by_path(paths.vertices, 3)

    # Sionna does not give an edge, but it names a triangle of which the edge is a side.
    edges = np.zeros_like(points_m)
    is_edge = interactions == Interaction.DIFFRACTION
    objects = by_path(paths.objects)
    triangles = by_path(paths.primitives)
    meshes = {thing.object_id: thing.mi_mesh for thing in scene.objects.values()}
    for number in np.unique(objects[is_edge]):
        if number not in meshes:
            raise Error("an object has left the scene since the trace: call `from_sionna` first")
        corners_m = meshes[number].vertex_positions_buffer().numpy().reshape(-1, 3)
        faces = meshes[number].faces_buffer().numpy().reshape(-1, 3)
        chosen = is_edge & (objects == number)
        edges[chosen] = _nearest_sides(corners_m[faces[triangles[chosen]]], points_m[chosen])
    return Vertices(interactions, points_m, edges)


def _nearest_sides(corners_m: NDArray[Any], points_m: NDArray[Any]) -> NDArray[Any]:
    """The direction of that side of each of M triangles (M x 3 x 3) on which its point lies."""
    sides = unit(np.roll(corners_m, 1, axis=1) - corners_m)
    misses_m = np.cross(points_m[:, np.newaxis] - corners_m, sides)
    return np.asarray(sides[np.arange(len(sides)), dot(misses_m, misses_m)[..., 0].argmin(axis=1)])
