"""The shape that a wave has at the end of its path, by the geometrical theory of diffraction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._trace import Interaction
from ._vectors import across, dot, unit


def legs_m(
    transmitters_m: NDArray[Any],
    interactions: NDArray[Any],
    points_m: NDArray[Any],
    receivers_m: NDArray[Any],
) -> NDArray[Any]:
    """M x (D + 1) x 3: the straight parts of M paths of up to D vertices. Zeros pad at the end."""
    ends_m = np.zeros((2, len(points_m), 1, 3))
    ends_m[0, :, 0] = transmitters_m
    ends_m[1, :, 0] = receivers_m
    first, last = ends_m
    between = np.where((interactions == Interaction.NONE)[..., np.newaxis], last, points_m)
    return np.diff(np.concatenate([first, between, last], axis=1), axis=1)


def wavefronts(
    legs_m: NDArray[Any], interactions: NDArray[Any], edges: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The radii of curvature R₁ ≤ R₂ (M x 2), and the image of each path's last edge (M x 3).

    Both radii grow with the way. A flat wall keeps them and mirrors the edge, and a scatterer sets
    both to 0. An edge sets R₁ to 0, and R₂ to the radius that the incident wave has along it:
    1/R = cos²ψ/R₂ + sin²ψ/R₁, where ψ is the angle to the edge before, seen along the ray.
    """
    lengths_m = np.linalg.norm(legs_m, axis=-1, keepdims=True)
    headings = unit(legs_m)
    shorter_m = longer_m = lengths_m[:, 0]
    edge = np.zeros_like(headings[:, 0])
    for depth in range(interactions.shape[1]):
        interaction = interactions[:, depth, np.newaxis]
        incident = headings[:, depth]

        normal = unit(headings[:, depth + 1] - incident)
        mirrored = edge - 2 * dot(edge, normal) * normal
        edge = np.where(interaction == Interaction.REFLECTION, mirrored, edge)

        is_diffracted = interaction == Interaction.DIFFRACTION
        alike = dot(across(edge, incident), across(edges[:, depth], incident)) ** 2
        mixed_m = alike * shorter_m + (1 - alike) * longer_m
        along_m = shorter_m * longer_m / np.where(mixed_m > 0, mixed_m, 1)
        longer_m = np.where(is_diffracted, along_m, longer_m)
        edge = np.where(is_diffracted, edges[:, depth], edge)

        is_scattered = interaction == Interaction.SCATTERING
        edge = np.where(is_scattered, 0, edge)
        shorter_m = np.where(is_scattered | is_diffracted, 0, shorter_m) + lengths_m[:, depth + 1]
        longer_m = np.where(is_scattered, 0, longer_m) + lengths_m[:, depth + 1]
    return np.concatenate([shorter_m, longer_m], axis=1), edge
