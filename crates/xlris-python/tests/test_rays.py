"""The converters, on stand-ins for both libraries that trace a room with a floor and one wall."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import tracers
from scipy.spatial.transform import Rotation
from tracers import WAVELENGTH, C

import xlris
from xlris import rays

pytestmark = pytest.mark.filterwarnings("error")

SURFACE = np.array([1.0, -2.0, 3.0])
YAW_PITCH_ROLL = np.array([0.4, 0.3, -0.2])
STATION = np.array([5.0, 2.0, 2.5])
USERS = np.array([[4.0, -1.0, 1.0], [6.0, -3.0, 1.5], [3.0, 0.5, 1.25]])
BEHIND = np.array([-0.5, -6.0, 3.5])

# The line of sight, the floor z = 0 and a wall x = -1 behind the surface: how each mirrors a point,
# and its reflection coefficient.
IMAGES = [
    (lambda point: point, 1),
    (lambda point: point * [1, 1, -1], -0.6 + 0.2j),
    (lambda point: point * [-1, 1, 1] - [2, 0, 0], 0.9),
]

# Both libraries lay an array in y and z, and it faces +x. So xlris's x is their -y.
X, Z = np.meshgrid(np.arange(16) - 7.5, np.arange(4) - 1.5, indexing="ij")
OFFSETS = np.stack([X.ravel(), 0 * X.ravel(), Z.ravel()], axis=1) * WAVELENGTH / 2
TURN = Rotation.from_euler("ZYX", YAW_PITCH_ROLL)
ELEMENTS = SURFACE + TURN.apply(OFFSETS[:, [1, 0, 2]] * [1, -1, 1])


def field(source, points, images=IMAGES[:2]):
    """Σ Γ·λ/(4π·r)·exp(-j·2π·r/λ) over the images of a source."""
    total = 0
    for mirror, coefficient in images:
        waves = np.linalg.norm(points - mirror(source), axis=-1) / WAVELENGTH
        total += coefficient * np.exp(-2j * np.pi * waves) / (4 * np.pi * waves)
    return total


def rendered(arrays):
    """The manual's formula, on the elements in xlris's frame."""
    lengths = C * arrays["delays_s"][..., None]
    distances = np.linalg.norm((lengths * arrays["directions"])[..., None, :] - OFFSETS, axis=-1)
    waves = lengths / distances * np.exp(-2j * np.pi * (distances - lengths) / WAVELENGTH)
    return (arrays["gains"][..., None] * waves).sum(axis=1)


WAYS = [
    ([], IMAGES[0][1]),
    ([tracers.Obstacle([0, 0, 0], [[1, 0, 0], [0, 1, 0]])], IMAGES[1][1]),
    ([tracers.Obstacle([-1, 0, 0], [[0, 1, 0], [0, 0, 1]])], IMAGES[2][1]),
]
sionna = partial(tracers.sionna, ways=WAYS)
deepmimo = partial(tracers.deepmimo, ways=WAYS)
READERS = {
    "sionna": sionna,
    "deepmimo-insite": partial(tracers.deepmimo_parts, ways=WAYS),
    "deepmimo-sionna": partial(tracers.deepmimo_parts, ways=WAYS, tracer="Sionna Ray Tracing"),
}
POSE = rays.Pose.of_sionna(
    SimpleNamespace(position=SURFACE[:, None], orientation=YAW_PITCH_ROLL[:, None])
)


def assert_close(values, expected):
    np.testing.assert_allclose(values, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
@pytest.mark.parametrize("is_downlink", [True, False])
def test_a_tilted_surface_gets_the_field_of_the_images_in_front_of_it(read, is_downlink):
    ends = ([SURFACE, USERS[0], BEHIND, *USERS[1:]], [STATION, SURFACE])
    site = rays.convert(read(*(ends if is_downlink else ends[::-1])), POSE, base_station_m=STATION)
    assert site.is_kept.tolist() == [True, False, True, True]
    assert_close(rendered(site.users), [field(user, ELEMENTS) for user in USERS])
    assert_close(rendered(site.base_station), [field(STATION, ELEMENTS)])
    assert_close(site.direct["gains"].sum(axis=1), field(STATION, USERS, IMAGES))
    assert_close(C * site.direct["delays_s"][:, 0], np.linalg.norm(USERS - STATION, axis=1))
    lines_of_sight = C * site.users["delays_s"][:, :1] * site.users["directions"][:, 0]
    assert_close(site.users["positions"], lines_of_sight)
    assert_close(site.base_station_m, site.base_station["positions"][0])


def test_three_ways_to_state_a_pose_agree():
    by_degrees = rays.Pose.of_deepmimo([SURFACE], np.degrees(YAW_PITCH_ROLL[::-1]))
    by_vectors = rays.Pose(SURFACE, facing=TURN.apply([2, 0, 0]), up=TURN.apply([5, 0, 3]))
    for pose in [POSE, by_degrees, by_vectors]:
        assert_close(pose.local(ELEMENTS), OFFSETS)
    assert_close(rays.Pose([0, 0, 0], facing=[0, 1, 0]).axes, np.eye(3))


def test_separate_traces_are_joined_by_position():
    whole = sionna([SURFACE, *USERS], [STATION, SURFACE])
    parts = [
        sionna(USERS[:1], [SURFACE]),
        sionna([SURFACE], USERS[1:]),
        sionna(USERS[::-1], [STATION]),
    ]
    expected = rays.convert(whole, POSE, base_station_m=STATION)
    site = rays.convert(parts, POSE, base_station_m=STATION)
    assert site.base_station is None
    assert_close(site.users["gains"], expected.users["gains"])
    assert_close(site.direct["gains"], expected.direct["gains"])
    with pytest.raises(xlris.Error, match="not traced to 1 of the 3 users"):
        rays.convert([*parts[:2], sionna(USERS[:2], [STATION])], POSE, base_station_m=STATION)


def test_max_paths_keeps_the_strongest():
    site = rays.convert(sionna(USERS, [SURFACE]), POSE, max_paths=1)
    assert_close(rendered(site.users), [field(user, ELEMENTS, IMAGES[:1]) for user in USERS])


def horn(zenith, azimuth):
    return 2.5 * np.exp(-((zenith - np.pi / 2) ** 2) - azimuth**2 / 2)


def test_the_surface_loses_the_tracers_pattern_and_the_base_station_keeps_it():
    plain = rays.convert(sionna([STATION, *USERS], [SURFACE]), POSE, base_station_m=STATION)
    site = rays.convert(sionna(USERS, [SURFACE], pattern=horn, turn=TURN), POSE)
    assert_close(site.users["gains"], plain.users["gains"])

    trace = sionna([SURFACE, *USERS], [STATION, SURFACE], pattern=horn)
    site = rays.convert(trace, POSE, base_station_m=STATION)
    x, y, z = (SURFACE - STATION) / np.linalg.norm(SURFACE - STATION)
    of_horn = horn(np.arccos(z), np.arctan2(y, x))
    assert (
        np.abs(site.base_station["gains"] - of_horn * plain.base_station["gains"][0, 0]).min()
        < 1e-9
    )


def test_two_polarisations_at_the_surface_are_refused():
    ends = ([SURFACE, *USERS], [STATION, SURFACE])
    rays.convert(sionna(*ends, turn=TURN), POSE, base_station_m=STATION)
    facing_down = Rotation.from_euler("ZYX", [-0.8, 1.4, 0])
    with pytest.raises(xlris.Error, match="turned differently"):
        rays.convert(sionna(*ends, turn=facing_down), POSE, base_station_m=STATION)


def test_a_line_of_sight_that_is_far_from_free_space_is_reported():
    dataset = deepmimo(USERS, SURFACE)
    dataset.power += [[8], [1], [-17]]
    with pytest.warns(match=r"2 of the surface's lines of sight are -17 to \+8 dB from free space"):
        rays.convert(rays.from_deepmimo(dataset), POSE)


def test_what_would_give_wrong_channels_is_refused():
    trace = sionna(USERS, [SURFACE])
    with pytest.raises(xlris.Error, match=r"surface's position.*nearest is at \[1.0, -2.0, 3.0\]"):
        rays.convert(trace, rays.Pose(SURFACE + 0.1, facing=[1, 0, 0]))
    with pytest.raises(xlris.Error, match="base station's position"):
        rays.convert(trace, POSE, base_station_m=STATION)
    with pytest.raises(xlris.Error, match="none of the 1 users has a path to the front"):
        rays.convert(sionna([BEHIND], [SURFACE]), POSE)
    with pytest.raises(xlris.Error, match="no path from the base station"):
        rays.convert(sionna([BEHIND, *USERS], [SURFACE]), POSE, base_station_m=BEHIND)
    with pytest.raises(xlris.Error, match="arrays of 2 and 1 antennas"):
        sionna(USERS, [SURFACE], antennas=2)
    with pytest.raises(xlris.Error, match="span no plane"):
        rays.Pose(SURFACE, facing=[0, 0, -1])
    with pytest.raises(xlris.Error, match="is from 'MATLAB Ray Tracing'"):
        rays.from_deepmimo(deepmimo(USERS, SURFACE, tracer="MATLAB Ray Tracing"))
    with pytest.raises(xlris.Error, match="has 2 parts"):
        rays.from_deepmimo(SimpleNamespace(power=[np.zeros((3, 4))] * 2))


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (lambda data: np.subtract(data.delay, data.delay[:, [1]], out=data.delay), "straight line"),
        (lambda data: data.aod_az[1].fill(np.nan), r"and \[6.0, -3.0, 1.5\].*not finite"),
        (lambda data: data.rt_params.update(frequency=3.5e9), "different carriers"),
        (lambda data: setattr(data, "inter_pos", None), 'load it with matrices="all"'),
    ],
)
def test_damaged_data_is_refused(change, refusal):
    dataset = deepmimo(USERS, SURFACE)
    change(dataset)
    with pytest.raises(xlris.Error, match=refusal):
        rays.convert([rays.from_deepmimo(dataset), sionna(USERS, [SURFACE])], POSE)


def test_a_study_reads_the_saved_site_as_the_product_of_both_hops(tmp_path):
    users = [USERS[0] + [0.3 * step, 0.1 * step, 0] for step in range(10)]
    site = rays.convert(sionna([SURFACE, *users], [STATION, SURFACE]), POSE, base_station_m=STATION)
    text = site.save(tmp_path / 'a "room"')
    assert len(list(tmp_path.glob("*.npz"))) == 3
    text += '[scenario.surface]\ncolumns = 16\nrows = 4\n[[scheme]]\nkind = "perfect"'
    study = xlris.Study(text)
    tested = study.channels()
    assert len(tested["channels"]) > 0
    for channel, position in zip(tested["channels"], tested["positions"], strict=True):
        expected = field(SURFACE + position @ POSE.axes, ELEMENTS) * field(STATION, ELEMENTS)
        scale = np.linalg.norm(expected) / np.linalg.norm(channel)
        np.testing.assert_allclose(channel * scale, expected, atol=1e-3 * np.abs(expected).max())
    assert study.run(cache=tmp_path)["efficiency"][0] == pytest.approx(1)
