"""Stand-ins for Sionna RT and DeepMIMO, which trace given ways by Fermat's principle."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from xlris import rays

C = 299_792_458
CARRIER_HZ = 28e9
WAVELENGTH = C / CARRIER_HZ
DEPTH = 3


class Obstacle(NamedTuple):
    """A scatterer, an edge or a wall: a point, and the 0, 1 or 2 directions in which it extends."""

    point: list
    directions: list


def shortest(start, obstacles, end):
    """The points of the shortest way from `start` over each obstacle to `end`, and its length."""
    origins = np.array([start, *(obstacle.point for obstacle in obstacles), end], float)
    moves = []
    for number, obstacle in enumerate(obstacles, 1):
        moves += [np.outer(np.eye(len(origins))[number], way) for way in obstacle.directions]
    moves = np.reshape(moves, (-1, *origins.shape))

    def length(steps):
        legs = np.diff(origins + np.tensordot(steps, moves, 1), axis=0)
        lengths = np.linalg.norm(legs, axis=1, keepdims=True)
        return lengths.sum(), np.tensordot(np.diff(moves, axis=1), legs / lengths)

    steps = np.zeros(len(moves))
    if len(moves) > 0:
        steps = minimize(length, steps, jac=True, tol=1e-12).x
    return origins + np.tensordot(steps, moves, 1), length(steps)[0]


def traced(receivers, transmitters, ways):
    """R x T x P paths, the first of which pads. A way is its obstacles and its coefficient."""
    shape = (len(receivers), len(transmitters), 1 + len(ways))
    found = {key: np.zeros(shape) for key in ["theta_r", "phi_r", "theta_t", "phi_t"]}
    found |= {"a": np.zeros(shape, complex), "tau": np.full(shape, -1.0)}
    found |= {"vertices": np.zeros((*shape, DEPTH, 3)), "extents": np.full((*shape, DEPTH), 3)}
    for index in np.ndindex(shape):
        receiver = receivers[index[0]]
        transmitter = transmitters[index[1]]
        if index[2] == 0 or np.array_equal(receiver, transmitter):
            continue
        obstacles, coefficient = ways[index[2] - 1]
        points, length = shortest(transmitter, obstacles, receiver)
        for end, ray in [("r", points[-2] - receiver), ("t", points[1] - transmitter)]:
            found[f"theta_{end}"][index] = np.arccos(ray[2] / np.linalg.norm(ray))
            found[f"phi_{end}"][index] = np.arctan2(ray[1], ray[0])
        found["a"][index] = coefficient * WAVELENGTH / (4 * np.pi * length)
        found["tau"][index] = length / C
        found["vertices"][index][: len(obstacles)] = points[1:-1]
        found["extents"][index][: len(obstacles)] = [len(it.directions) for it in obstacles]
    return found


class Tensor:
    def __init__(self, values):
        self.values = np.asarray(values)
        self.array = self

    def numpy(self):
        return self.values


def isotropic(zenith, azimuth):
    return np.ones_like(zenith)


def sionna(receivers, transmitters, ways, antennas=1, pattern=isotropic, turn=None):
    """`pattern` is that of the transmitters, and `turn` is their `Rotation`."""
    found = traced(receivers, transmitters, ways)
    zenith, azimuth = found["theta_t"], found["phi_t"]
    orientation = np.zeros(3)
    if turn is not None:
        orientation = turn.as_euler("ZYX")
        parts = [np.sin(zenith) * np.cos(azimuth), np.sin(zenith) * np.sin(azimuth), np.cos(zenith)]
        x, y, z = np.moveaxis(np.stack(parts, axis=-1) @ turn.as_matrix(), -1, 0)
        zenith, azimuth = np.arccos(z), np.arctan2(y, x)
    found["a"] *= pattern(zenith, azimuth)

    def cir(*, normalize_delays=True, out_type="drjit"):
        assert out_type == "numpy"
        tau = found["tau"] - normalize_delays * found["tau"][..., 1:2]
        gains = found["a"] * np.exp(-2j * np.pi * CARRIER_HZ * tau)
        return gains[:, None, :, None, :, None].repeat(antennas, axis=3), tau

    def array(amplitude):
        def parts(zenith, azimuth):
            return Tensor(amplitude(zenith.values, azimuth.values)), Tensor([0j])

        return SimpleNamespace(antenna_pattern=[parts])

    def devices(places, orientation):
        made = [SimpleNamespace(position=place, orientation=orientation) for place in places]
        return dict(enumerate(made))

    # One mesh has a triangle for each depth of each way, with any edge there as its second side.
    corners = np.zeros((1 + len(ways), DEPTH, 3, 3))
    for number, (obstacles, _) in enumerate(ways, 1):
        for depth, (point, directions) in enumerate(obstacles):
            reach = 50 * np.sum(directions, axis=0)
            corners[number, depth] = (
                np.add(point, [1, 2, 3]),
                point + reach,
                np.subtract(point, reach),
            )
    mesh = SimpleNamespace(
        vertex_positions_buffer=lambda: Tensor(corners.ravel()),
        faces_buffer=lambda: Tensor(np.arange(corners.size // 3)),
    )
    extents = found.pop("extents")
    triangles = np.broadcast_to(np.arange(corners.size // 9).reshape(-1, DEPTH), extents.shape)
    by_depth = {
        "interactions": np.array([2, 8, 1, 0])[extents],
        "objects": np.full(extents.shape, 7),
        "primitives": triangles,
        "vertices": found["vertices"],
    }
    found |= {key: np.moveaxis(values, 3, 0) for key, values in by_depth.items()}
    found |= {"sources": np.transpose(transmitters), "targets": np.transpose(receivers)}
    tensors = {key: Tensor(values) for key, values in found.items()}
    paths = SimpleNamespace(**tensors, cir=cir, tx_array=array(pattern), rx_array=array(isotropic))
    scene = SimpleNamespace(
        frequency=Tensor([CARRIER_HZ]),
        transmitters=devices(transmitters, orientation),
        receivers=devices(receivers, np.zeros(3)),
        objects={"all": SimpleNamespace(object_id=7, mi_mesh=mesh)},
    )
    return rays.from_sionna(paths, scene)


def deepmimo(receivers, transmitter, ways, tracer="Remcom Wireless Insite"):
    found = {key: values[:, 0] for key, values in traced(receivers, [transmitter], ways).items()}
    padding = np.where(found["a"] == 0, np.nan, 1)
    gains = found["a"] * padding
    if tracer != "Sionna Ray Tracing":
        gains *= np.exp(-2j * np.pi * CARRIER_HZ * found["tau"])
    names = {"aoa_el": "theta_r", "aoa_az": "phi_r", "aod_el": "theta_t", "aod_az": "phi_t"}
    codes = ["0" + "".join("321"[len(it.directions)] for it in way) for way, _ in ways]
    return SimpleNamespace(
        **{name: np.degrees(found[key]) * padding for name, key in names.items()},
        power=20 * np.log10(np.abs(gains)),
        phase=np.angle(gains, deg=True),
        delay=found["tau"] * padding,
        inter=np.array([0, *map(int, codes)]) * padding,
        inter_pos=np.where(found["extents"][..., None] == 3, np.nan, found["vertices"]),
        rx_pos=np.array(receivers),
        tx_pos=np.array([transmitter]),
        rt_params={"frequency": CARRIER_HZ, "raytracer_name": tracer},
    )


def deepmimo_parts(receivers, transmitters, ways, tracer="Remcom Wireless Insite"):
    return [rays.from_deepmimo(deepmimo(receivers, one, ways, tracer)) for one in transmitters]
