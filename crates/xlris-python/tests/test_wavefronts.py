"""Diffracted and scattered paths, from a tracer through a file to a study's channels."""

import numpy as np
import pytest
from tracers import WAVELENGTH, Obstacle, deepmimo_parts, shortest, sionna

import xlris
from xlris import rays

SURFACE = np.array([0.5, -0.2, 2.0])
POSE = rays.Pose(SURFACE, facing=[0.2, 1, -0.1], up=[0.3, 0, 1])
USERS = np.array([[6.0, 5.0, 1.0], [7.0, 4.0, 2.5], [5.0, 6.0, -0.5]])
SLOPE = np.array([0.48, -0.36, 0.8])

UPRIGHT = Obstacle([0, 2, 0], [[0, 0, 1]])
LEVEL = Obstacle([2, 2, 3.5], [[0.8, -0.6, 0]])
OBLIQUE = Obstacle([0, 2, 2], [SLOPE])
NEAR_WALL = Obstacle([-0.7, 1, 2], [[0, 1, 0], [0, 0, 1]])
FAR_WALL = Obstacle([4, 7, 2], [[1, 0, 0], [0, 0, 1]])
SCATTERER = Obstacle([1.5, 3.5, 3], [])

# Each runs from the surface to the user.
WAYS = {
    "upright edge": [UPRIGHT],
    "level edge": [LEVEL],
    "oblique edge": [OBLIQUE],
    "wall, edge": [NEAR_WALL, OBLIQUE],
    "edge, wall": [OBLIQUE, FAR_WALL],
    "wall, scatterer": [NEAR_WALL, SCATTERER, FAR_WALL],
    "edge, scatterer": [UPRIGHT, SCATTERER],
    "two edges": [UPRIGHT, Obstacle([2, 3.5, 3.5], [[0.8, -0.6, 0]])],
}
TRACES = {
    "sionna sends": lambda way: sionna(USERS, [SURFACE], [(way, 0.1)]),
    "sionna receives": lambda way: sionna([SURFACE], USERS, [(way[::-1], 0.1)]),
    "deepmimo": lambda way: deepmimo_parts(USERS, [SURFACE], [(way, 0.1)]),
}


def study_of(site, folder):
    """On 64 x 64 elements, and with all users to test on."""
    files = {"file": folder / "site.npz", "test_file": folder / "again.npz"}
    for file in files.values():
        site.save(file)
    scenario = {"carrier_ghz": 28, "transmitter": "array", "users": {"x_m": 0, "y_m": 3}}
    scenario["surface"] = {"columns": 64, "rows": 64}
    return xlris.Study({"scenario": scenario, "paths": files, "scheme": [{"kind": "perfect"}]})


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
@pytest.mark.parametrize("trace", TRACES.values(), ids=TRACES)
def test_each_element_gets_the_phase_of_its_own_shortest_way(trace, way, tmp_path):
    study = study_of(rays.convert(trace(way), POSE), tmp_path)
    # The corners, the middles of two sides, and the centre.
    chosen = [0, 63, 4032, 4095, 31, 2048, 2080]
    elements = SURFACE + study.site().positions_m[chosen] @ POSE.axes
    for user, channel in zip(USERS, study.channels()["channels"], strict=True):
        lengths = np.array([shortest(element, way, user)[1] for element in elements])
        errors = np.angle(channel[chosen] * np.exp(2j * np.pi * lengths / WAVELENGTH))
        # Only the curvatures of an earlier edge are carried, and not its whole shape.
        assert np.abs(errors).max() < (0.1 if way is WAYS["two edges"] else 0.01)


def test_a_study_gives_the_curvatures_back(tmp_path):
    site = rays.convert(sionna(USERS, [SURFACE], [([], 1), ([OBLIQUE], 0.1)]), POSE)
    assert not site.users["radii_m"][:, 0].any()
    paths = study_of(site, tmp_path).paths()["user"]
    for name in ["radii_m", "edges", "delays_s"]:
        np.testing.assert_allclose(paths[name], site.users[name], rtol=1e-6)
    assert "radii_m" not in rays.convert(sionna(USERS, [SURFACE], [([FAR_WALL], 1)]), POSE).users
