"""What a scheme may know: the array, its states and its codebooks."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _xlris
from ._arrays import as_array, finite, in_chunks, leading, read_only
from ._xlris import Error

_EACH_ELEMENT = "a value for each element, at column * rows + row"
# Past this, a path's length in double precision no longer holds its phase.
_FURTHEST_M = 1e9


class Site:
    """A surface with its base station, its states and its codebooks. It knows no user.

    The surface's centre is the origin, it faces +y, and element n is column * rows + row. A beam
    `w` reads `channel @ w`, with no conjugate. In shapes, `...` stands for any leading axes, and
    `[tones]` for an axis that only a band has.
    """

    def __init__(self, site: _xlris.Site, remake: Callable[[], "Site"] | None = None) -> None:
        self._site = site
        self._remake = remake
        self._codebooks: dict[str, NDArray[np.complex64]] = {}
        facts = site.facts()
        self.columns: int = facts["columns"]
        """The elements along x."""
        self.rows: int = facts["rows"]
        """The elements along z."""
        self.elements: int = facts["elements"]
        """N."""
        self.positions_m: NDArray[np.float64] = read_only(site.positions_m().reshape(-1, 3))
        """N x 3: each element's x, y and z in metres."""
        self.wavelength_m: float = facts["wavelength_m"]
        """The carrier's wavelength in metres."""
        self.carrier_hz: float = facts["carrier_hz"]
        """The carrier's frequency in Hz."""
        self.offsets_hz: NDArray[np.float64] = read_only(np.array(facts["offsets_hz"]))
        """Each tone's frequency less the carrier's, in Hz, rising. Without a band it is [0]."""
        self.tones: int = len(self.offsets_hz)
        """The number of tones: 1 without a band."""
        self.rayleigh_distance_m: float = facts["rayleigh_distance_m"]
        """2 D^2 / wavelength in metres, with D the array's diagonal."""
        self.base_station_m: NDArray[np.float64] | None = _unless_none(facts["base_station_m"])
        """Its x, y and z in metres. None where the elements radiate."""
        self.region_m: NDArray[np.float64] = read_only(np.array(facts["region_m"]))
        """3 x 2: the lowest and the highest x, y and z of the users' region, in metres."""
        self.states: NDArray[np.complex64] | None = _unless_none(site.states())
        """What each of an element's states multiplies by. None where any phase is allowed."""
        self.can_switch_off: bool = facts["can_switch_off"]
        """Whether a weight may be 0."""
        self.max_delay_ns: float | None = facts["max_delay_ns"]
        """The longest true time delay of an element, in ns. None where there are none."""
        self._tone_axis: tuple[int, ...] = (self.tones,) if self.tones > 1 else ()

    def __repr__(self) -> str:
        return f"<xlris.Site of {self.columns} x {self.rows} at {self.carrier_hz / 1e9:g} GHz>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._remake is None:
            raise TypeError("a link's site cannot be pickled: take the one from `Study.site()`")
        return self._remake, ()

    def __copy__(self) -> "Site":
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Site":
        """A site never changes, so it is its own copy."""
        return self

    @cached_property
    def foci_m(self) -> NDArray[np.float64]:
        """Codewords x 3: where each near codeword focuses, in metres."""
        return read_only(self._site.foci_m().reshape(-1, 3))

    def response(
        self, points_m: ArrayLike, field: Literal["near", "far"] = "near"
    ) -> NDArray[np.complex64]:
        """The steering vectors exp(-j 2 pi r_n / wavelength), with r_n from a point to element n.

        `points_m` is ... x 3, in metres, and the result ... x [tones] x N. With `field="far"` it
        is the plane wave from that direction, with the phase 0 at element 0.
        """
        if field not in ("near", "far"):
            raise Error(f'`field` is {field!r}: give "near" or "far"')
        shape = (*self._tone_axis, self.elements)
        return _at(points_m, shape, lambda points: self._site.responses(points, field == "far"))

    def channel(self, points_m: ArrayLike) -> NDArray[np.complex64]:
        """The cascaded line of sight from the base station over each element to each point.

        `points_m` is ... x 3, in metres, and the result ... x [tones] x N, of norm 1 on each tone.
        It has the patterns and the calibration that the study gives, and no fading or fault.
        """
        return _at(points_m, (*self._tone_axis, self.elements), self._site.channels)

    def focus(self, points_m: ArrayLike) -> NDArray[np.complex64]:
        """The beams that focus on points at the carrier, rounded to the states.

        `points_m` is ... x 3, in metres, and the result ... x N.
        """
        return _at(points_m, (self.elements,), self._site.focused_beams)

    def codebook(self, book: Literal["near", "far"] = "near") -> NDArray[np.complex64]:
        """Codewords x N coefficients. It is made once, and is read-only."""
        if book not in self._codebooks:
            self._codebooks[book] = read_only(self._new_codebook(book))
        return self._codebooks[book]

    def round(self, weights: ArrayLike) -> NDArray[np.complex64]:
        """What the elements multiply by when they are sent `weights`: ... x N, complex.

        Each takes the state of the nearest phase, with that state's amplitude. 0 switches it off.
        """
        array = checked_weights("weights", weights)
        shape = leading("weights", array, (self.elements,), _EACH_ELEMENT)
        rows = array.reshape(-1, self.elements)
        beams = in_chunks(len(rows), (self.elements,), lambda chunk: self._site.round(rows[chunk]))
        return beams.reshape(*shape, self.elements)

    def best_beam(self, channels: ArrayLike, direct: ArrayLike = 0) -> NDArray[np.complex64]:
        """The coefficients that make |direct + channel @ beam| largest, within the states.

        `channels` is ... x [tones] x N in any unit, `direct` ... x [tones] in the same, and the
        result ... x N. It is exact at one tone. Over a band it is the best beam found for the
        mean power, and has no delays.
        """
        shape, cascaded, paths = self._users(channels, direct)
        # Each user's largest value becomes 1, so that single precision holds any unit.
        peak = np.maximum(np.abs(cascaded).max(axis=(1, 2)), np.abs(paths).max(axis=1))
        peak[peak == 0] = 1
        beams = np.empty((len(cascaded), self.elements), np.complex64)
        for user, unit in enumerate(peak):
            beams[user] = self._site.best_beam(
                (cascaded[user] / unit).astype(np.complex64),
                (paths[user] / unit).astype(np.complex64),
            )
        return beams.reshape(*shape, self.elements)

    def _new_codebook(self, book: str) -> NDArray[np.complex64]:
        if book not in ("near", "far"):
            raise Error(f'there is no codebook {book!r}: give "near" or "far"')
        is_far = book == "far"
        return in_chunks(
            self._site.codebook_size(is_far),
            (self.elements,),
            lambda chunk: self._site.codewords(is_far, chunk.start, chunk.stop),
        )

    def _users(
        self, channels: ArrayLike, direct: ArrayLike, name: str = "channels"
    ) -> tuple[tuple[int, ...], NDArray[np.complex128], NDArray[np.complex128]]:
        """The users' own shape, then users x tones x N and users x tones."""
        cascaded = finite(name, channels, np.complex128)
        meaning = f"for each tone, {_EACH_ELEMENT}" if self._tone_axis else _EACH_ELEMENT
        shape = leading(name, cascaded, (*self._tone_axis, self.elements), meaning)
        paths = finite("direct", direct, np.complex128)
        if paths.ndim > 0 and paths.shape != cascaded.shape[:-1]:
            raise Error(
                f"`direct` has the shape {paths.shape}: give one number, or {cascaded.shape[:-1]}, "
                f"which is `{name}` without its last axis"
            )
        paths = np.broadcast_to(paths, cascaded.shape[:-1]).reshape(-1, self.tones)
        return shape, cascaded.reshape(-1, self.tones, self.elements), paths


def checked_weights(name: str, weights: ArrayLike) -> NDArray[np.complex128]:
    """Complex weights. Real ones might be phases or states, so only +1 and -1 pass."""
    array = as_array(name, weights)
    if array.dtype.kind != "c" and not (array.dtype.kind in "iuf" and np.all(np.abs(array) == 1)):
        raise Error(
            f"`{name}` must be complex weights such as np.exp(1j * phases), or +1 and -1; got "
            f"{array.dtype} values of shape {array.shape}"
        )
    return finite(name, array, np.complex128)


def _at(
    points_m: ArrayLike,
    shape: tuple[int, ...],
    values_at: Callable[[NDArray[np.float64]], NDArray[np.complex64]],
) -> NDArray[np.complex64]:
    points = finite("points_m", points_m, np.float64)
    outer = leading("points_m", points, (3,), "x, y and z in metres")
    if np.any(np.abs(points) > _FURTHEST_M):
        raise Error(f"`points_m` has a coordinate beyond {_FURTHEST_M:g} m: give nearer points")
    rows = points.reshape(-1, 3)
    return in_chunks(len(rows), shape, lambda chunk: values_at(rows[chunk])).reshape(*outer, *shape)


def _unless_none(values: ArrayLike | None) -> NDArray[Any] | None:
    return None if values is None else read_only(np.array(values))
