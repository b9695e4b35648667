"""Vectors in space, along the last axis of an array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def dot(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """The scalar products, with a last axis of length 1."""
    return np.asarray((first * second).sum(axis=-1, keepdims=True))


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """The same directions, of length 1. A zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def across(vectors: NDArray[Any], rays: NDArray[Any]) -> NDArray[Any]:
    """The directions of `vectors` as they are seen along the unit vectors `rays`."""
    return unit(vectors - dot(vectors, rays) * rays)


def of_angles(angles_rad: NDArray[Any]) -> NDArray[Any]:
    """u = (sin θ·cos φ, sin θ·sin φ, cos θ), for the zenith θ and the azimuth φ."""
    zenith, azimuth = np.moveaxis(angles_rad.astype(np.float64), -1, 0)
    parts = [np.sin(zenith) * np.cos(azimuth), np.sin(zenith) * np.sin(azimuth), np.cos(zenith)]
    return np.stack(parts, axis=-1)
