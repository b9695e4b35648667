"""Where a surface hangs in a ray tracer's scene."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._xlris import Error

# Nearer than this sine to the normal, `up` is lost in a tracer's single precision.
_LEAST_SINE = 1e-6


def vector(name: str, value: ArrayLike) -> NDArray[np.float64]:
    """Three finite numbers, of any shape: Sionna's points are 3 x 1 and DeepMIMO's 1 x 3."""
    numbers = np.array(value, dtype=np.float64).ravel()
    if numbers.size != 3 or not np.isfinite(numbers).all():
        raise Error(f"`{name}` must be three finite numbers, and is {numbers.tolist()}")
    return numbers


class Pose:
    """A surface with its centre at `position_m` and its normal along `facing`, in the scene.

    The normal becomes xlris's +y. The part of `up` that lies in the surface becomes +z, along which
    the rows are counted, and the columns run along x = y × z. Neither need be of length 1.
    """

    def __init__(self, position_m: ArrayLike, facing: ArrayLike, up: ArrayLike = (0, 0, 1)) -> None:
        normal = vector("facing", facing)
        upwards = vector("up", up)
        across = np.cross(normal, upwards)
        if np.linalg.norm(across) <= _LEAST_SINE * np.linalg.norm(normal) * np.linalg.norm(upwards):
            raise Error(
                f"`facing` {normal.tolist()} and `up` {upwards.tolist()} span no plane: give two "
                "directions that are not parallel, such as up=[0, 1, 0] on a ceiling"
            )
        x = across / np.linalg.norm(across)
        y = normal / np.linalg.norm(normal)
        self.position_m = vector("position_m", position_m)
        """The surface's centre in the scene."""
        self.axes: NDArray[np.float64] = np.array([x, y, np.cross(x, y)])
        """3 x 3: its rows are xlris's x, y and z in the scene."""

    @classmethod
    def of_sionna(cls, device: Any) -> "Pose":
        """The pose of a `Transmitter`'s or a `Receiver`'s planar array, also after `look_at`."""
        return cls._rotated(device.position, *vector("orientation", device.orientation))

    @classmethod
    def of_deepmimo(cls, position_m: ArrayLike, rotation_deg: ArrayLike = (0, 0, 0)) -> "Pose":
        """The pose of a panel with DeepMIMO's `rotation`: degrees about x, y and z."""
        about_x, about_y, about_z = np.radians(vector("rotation_deg", rotation_deg))
        return cls._rotated(position_m, about_z, about_y, about_x)

    @classmethod
    def _rotated(cls, position_m: ArrayLike, yaw: float, pitch: float, roll: float) -> "Pose":
        """An array that faced +x before it was turned."""
        turned = rotation(yaw, pitch, roll)
        return cls(position_m, facing=turned[:, 0], up=turned[:, 2])

    def local(self, points_m: ArrayLike) -> NDArray[np.float64]:
        """Points of the scene (... x 3, metres) in xlris's frame."""
        return (np.asarray(points_m, dtype=np.float64) - self.position_m) @ self.axes.T


def rotation(yaw: float, pitch: float, roll: float) -> NDArray[np.float64]:
    """Rz(yaw)·Ry(pitch)·Rx(roll), as in 3GPP TR 38.901, 7.1-4."""
    return _turn(2, yaw) @ _turn(1, pitch) @ _turn(0, roll)


def _turn(axis: int, radians: float) -> NDArray[np.float64]:
    """The right-handed rotation about one axis."""
    first = (axis + 1) % 3
    second = (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = np.cos(radians)
    matrix[second, first] = np.sin(radians)
    matrix[first, second] = -np.sin(radians)
    return matrix
