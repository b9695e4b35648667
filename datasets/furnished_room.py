"""Builds a furnished room and traces it at 28 GHz with Sionna RT, into the files beside this one.

pip install sionna-rt crates/xlris-python
python datasets/furnished_room.py
"""

import shutil
from pathlib import Path
from typing import Any, NamedTuple

import mitsuba as mi
import numpy as np
import sionna.rt as rt
from numpy.typing import NDArray

from xlris import rays


class Box(NamedTuple):
    material: str
    centre_m: tuple[float, float, float]
    size_m: tuple[float, float, float]
    turn_deg: float = 0


# The room is 8 m wide, 7 m deep and 3 m high. The surface hangs on its wall y = 0.
BOXES = {
    "floor": Box("concrete", (0, 3.5, -0.1), (8, 7, 0.2)),
    "ceiling": Box("concrete", (0, 3.5, 3.1), (8, 7, 0.2)),
    "near-wall": Box("plasterboard", (0, -0.1, 1.5), (8, 0.2, 3)),
    "far-wall": Box("brick", (0, 7.1, 1.5), (8, 0.2, 3)),
    "left-wall": Box("concrete", (-4.1, 3.5, 1.5), (0.2, 7, 3)),
    "right-wall": Box("brick", (4.1, 3.5, 1.5), (0.2, 7, 3)),
    "window": Box("glass", (3.98, 3.5, 1.7), (0.02, 4.5, 1.6)),
    "door": Box("wood", (-2.8, 6.97, 1.05), (1, 0.04, 2.1)),
    "whiteboard": Box("metal", (0.8, 6.96, 1.5), (2.4, 0.02, 1.2)),
    "lockers": Box("metal", (-3.7, 4.2, 0.95), (0.5, 2, 1.9)),
    "pillar": Box("concrete", (1.3, 3.1, 1.5), (0.4, 0.4, 3)),
    "bookcase": Box("chipboard", (-1.7, 4.4, 0.95), (1.3, 0.35, 1.9), 25),
    "cabinet": Box("metal", (2.9, 5.6, 0.7), (0.9, 0.5, 1.4), -35),
    "screen": Box("glass", (2.7, 1.9, 1.1), (0.9, 0.04, 0.55), 60),
    "desk": Box("wood", (2.7, 1.9, 0.73), (1.6, 0.8, 0.04), 60),
    "table": Box("wood", (-0.2, 5.5, 0.73), (2.2, 1, 0.04), 10),
}
SURFACE = rays.Pose([0, 0.05, 1.8], facing=[0, 1, 0])
STATION_M = np.array([[-2, 2.05, 2.6]])
LOWEST_USER_M = np.array([-3.4, 1.55, 0.9])
HIGHEST_USER_M = np.array([3.4, 6.55, 1.5])
CLEARANCE_M = 0.15

USERS = 600
WALKS = 6
STEPS = 150
STRIDE_M = 0.003  # 1.5 m/s, with a step every 2 ms
PATHS = 12


def placement(box: Box) -> Any:
    """Moves a box from the origin to its place in the room."""
    return mi.ScalarTransform4f().translate(box.centre_m).rotate([0, 0, 1], box.turn_deg)


def room() -> Any:
    scene = rt.load_scene()
    scene.frequency = 28e9
    antenna = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")
    scene.tx_array = scene.rx_array = antenna
    for name, box in BOXES.items():
        to_world = placement(box).scale(np.divide(box.size_m, 2).tolist())
        mesh = mi.load_dict({"type": "cube", "to_world": to_world})
        material = rt.ITURadioMaterial(f"{name}-material", box.material, min(box.size_m))
        scene.edit(add=rt.SceneObject(mi_mesh=mesh, name=name, radio_material=material))
    scene.add(rt.Transmitter("surface", SURFACE.position_m.tolist()))
    return scene


def is_free(points_m: NDArray[Any]) -> bool:
    """Whether all points lie in the users' region, and clear of the furniture."""
    for box in BOXES.values():
        matrix = np.array(placement(box).inverse().matrix)
        offsets_m = np.abs(points_m @ matrix[:3, :3].T + matrix[:3, 3])
        if (offsets_m < np.divide(box.size_m, 2) + CLEARANCE_M).all(axis=1).any():
            return False
    return bool(((LOWEST_USER_M <= points_m) & (points_m <= HIGHEST_USER_M)).all())


def walks(count: int, steps: int, rng: np.random.Generator) -> NDArray[Any]:
    """The points of straight, level walks. A user who stands is a walk of one step."""
    found: list[NDArray[Any]] = []
    while len(found) < count:
        heading = rng.uniform(0, 2 * np.pi)
        stride_m = STRIDE_M * np.array([np.cos(heading), np.sin(heading), 0])
        walk_m = rng.uniform(LOWEST_USER_M, HIGHEST_USER_M) + np.outer(range(steps), stride_m)
        if is_free(walk_m):
            found.append(walk_m)
    return np.concatenate(found)


def trace(scene: Any, points_m: NDArray[Any]) -> list[rays.Trace]:
    """Up to three reflections, for 50 receivers at a time, which bounds the solver's memory."""
    solver = rt.PathSolver(deterministic=True)
    traces = []
    for start in range(0, len(points_m), 50):
        for number, point_m in enumerate(points_m[start : start + 50]):
            scene.add(rt.Receiver(f"receiver-{number}", point_m.tolist()))
        paths = solver(scene, max_depth=3, samples_per_src=20_000, refraction=False)
        traces.append(rays.from_sionna(paths, scene))
        for name in list(scene.receivers):
            scene.remove(name)
    return traces


def save(site: rays.Site, file: Path) -> None:
    """Directions keep the tracer's single precision, which makes the files smaller."""
    for arrays in (site.users, site.base_station):
        if arrays is not None:
            arrays["directions"] = arrays["directions"].astype(np.float32)
    print(site.save(file))


def main() -> None:
    folder = Path(__file__).parent
    rng = np.random.default_rng(1)
    scene = room()

    users = trace(scene, walks(USERS, 1, rng)) + trace(scene, STATION_M)
    site = rays.convert(users, SURFACE, base_station_m=STATION_M, max_paths=PATHS)
    save(site, folder / "furnished-room.npz")

    walkers = rays.convert(trace(scene, walks(WALKS, STEPS, rng)), SURFACE, max_paths=PATHS)
    assert walkers.is_kept.all(), "a step without a path would be missing from its walk"
    save(walkers, folder / "furnished-room-walks.npz")

    # A published crate holds only what lies in its own folder.
    for file in folder.glob("furnished-room*.npz"):
        shutil.copy(file, folder.parent / "crates/xlris/studies")


if __name__ == "__main__":
    main()
