"""The link that a scheme in Python spends its pilots on."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _xlris
from ._arrays import as_array, finite, leading
from ._site import Site, checked_weights
from ._xlris import Error

NativeProbes: TypeAlias = (
    NDArray[np.uint32] | tuple[NDArray[np.complex128], NDArray[np.float64] | None]
)
# Moduli within this share of one another count as alike.
_SAME_MODULUS = 0.01


@dataclass(frozen=True, eq=False)
class DelayedBeam:
    """One beam or several with true time delays, for a surface that has `max_delay_ns`.

    At an offset f from the carrier, element n multiplies by weights[n] * exp(-j 2 pi f delay[n]).
    """

    weights: ArrayLike
    """N or beams x N complex weights, which hold the phases at the carrier."""
    delays_ns: ArrayLike
    """Each weight's delay in ns, from 0 to the site's `max_delay_ns`."""


class Link:
    """One user's connection. It counts the pilots and enforces the budget."""

    def __init__(self, link: _xlris.Link, site: Site | None, keys: Mapping[str, Any]) -> None:
        self._link = link
        self._site = site
        self.keys: Mapping[str, Any] = keys
        """The scheme's own keys in the study, each with this variant's value."""
        self.grid: tuple[int, int] = link.grid
        """The codewords' indices as (rows, columns): index = row * columns + column."""
        self.rng: np.random.Generator = np.random.default_rng(link.seed)
        """Random numbers that make this user's result repeatable."""
        self.step: int = link.step
        """With [motion], the step of this user's episode, from 0."""

    @property
    def site(self) -> Site:
        """The geometry, the states and the codebooks. All users of a case get the same object."""
        if self._site is None:
            raise Error("a recording does not say what its surface is: add a [scenario]")
        return self._site

    @property
    def remaining(self) -> int:
        """The pilots that are left."""
        return self._link.remaining

    @property
    def previous(self) -> int | NDArray[np.complex64] | DelayedBeam | None:
        """The answer at this user's last step, rounded to the states. None at the first."""
        previous = self._link.previous()
        if not isinstance(previous, tuple):
            return previous
        weights, delays_ns = previous
        return weights if delays_ns is None else DelayedBeam(weights, delays_ns)

    @property
    def memory(self) -> dict[Any, Any]:
        """The scheme's own notes on this user. It starts empty, and lasts through the steps."""
        return self._link.memory()

    def sound(self, probes: ArrayLike | DelayedBeam) -> NDArray[Any]:
        """Spends one round, and a pilot on each probe: a codeword's index, or N complex weights.

        Only a weight's phase counts, but 0 switches the element off, which needs `can_switch_off`.
        It warns where moduli that differ are dropped.
        Gives each probe's complex reading in an unknown linear unit or, where the receiver has no
        phase, its power. Over a band it gives the mean power of the tones.
        """
        shape, readings = self._sound(probes, on_each_tone=False)
        return readings.reshape(shape)

    def sound_tones(self, probes: ArrayLike | DelayedBeam) -> NDArray[Any]:
        """As `sound` and at the same cost, with a reading on each tone: probes x tones."""
        shape, readings = self._sound(probes, on_each_tone=True)
        return readings.reshape(*shape, 1 if self._site is None else self._site.tones)

    def locate(self, position_m: ArrayLike) -> None:
        """Says where the scheme believes the user is, for `position_error_m`: x, y and z."""
        position = finite("position_m", position_m, np.float64)
        if position.shape != (3,):
            raise Error(f"`position_m` has the shape {position.shape}: give x, y and z in metres")
        self._link.locate(position.tolist())

    def estimate(self, channel: ArrayLike, direct: ArrayLike = 0) -> None:
        """Gives the scheme's estimate of the cascaded channel, for `nmse_db`: [tones] x N.

        It is in the readings' unit, so that a beam w would read `channel @ w + direct`.
        """
        shape, cascaded, paths = self.site._users(channel, direct, "channel")
        if shape:
            raise Error(f"`channel` has the leading axes {shape}: give this one user's")
        self._link.estimate(cascaded[0].astype(np.complex64), paths[0].astype(np.complex64))

    def record(self, name: str, value: SupportsFloat) -> None:
        """Reports a metric of the scheme's own for this user, which becomes a column.

        A later value replaces an earlier one. Means pass over NaN, and over users who have none.
        """
        number = np.asarray(value)
        if not isinstance(name, str) or number.ndim > 0 or number.dtype.kind not in "biuf":
            raise Error(f"`record` takes a name and one real number, and got {name!r}, {value!r}")
        self._link.record(name, float(number))

    def _sound(
        self, probes: ArrayLike | DelayedBeam, on_each_tone: bool
    ) -> tuple[tuple[int, ...], NDArray[Any]]:
        shape, native = native_probes("probes", probes, self._site)
        if isinstance(native, tuple) and _loses_moduli(native[0], self.site):
            warnings.warn(
                "the probes' weights differ in modulus, and the surface applies only their phases: "
                "send `link.site.round(weights)`, and work with those in your model",
                stacklevel=3,
            )
        return shape, self._link.sound(native, on_each_tone)


def _loses_moduli(weights: NDArray[np.complex128], site: Site) -> bool:
    """Whether the moduli are neither all alike, nor those of the states that they round to."""
    is_on = weights != 0
    moduli = np.abs(weights[is_on])
    if moduli.size == 0 or moduli.min() >= (1 - _SAME_MODULUS) * moduli.max():
        return False
    shares = np.abs(site.round(weights))[is_on] / (moduli / moduli.max())
    return bool(shares.min() < (1 - _SAME_MODULUS) * shares.max())


def native_probes(
    name: str, probes: ArrayLike | DelayedBeam, site: Site | None
) -> tuple[tuple[int, ...], NativeProbes]:
    """The shape of the readings, and the probes in one list."""
    given = as_array(name, probes.weights if isinstance(probes, DelayedBeam) else probes)
    if given.size == 0:
        return (0,), np.zeros(0, np.uint32)
    is_list = given.ndim <= 1 and given.dtype.kind in "iu" and not isinstance(probes, DelayedBeam)
    if is_list and 0 <= given.min() and given.max() < 2**32:
        return given.shape, given.astype(np.uint32).ravel()
    if is_list and (site is None or given.shape != (site.elements,)):
        raise Error(f"`{name}` has the indices {given.min()} to {given.max()}: they count from 0")
    if given.ndim == 0:
        raise Error(f"`{name}` is {given.item()!r}: give a codeword's index, or N complex weights")
    if (
        given.ndim == 1
        and given.dtype.kind in "fb"
        and (site is None or len(given) != site.elements)
    ):
        raise Error(f"`{name}` holds {given.dtype} values: give whole indices, or complex weights")
    if site is None:
        raise Error("only the recorded codewords can be probed here, by their index")

    weights = checked_weights(name, given)
    shape = leading(name, weights, (site.elements,), "a weight for each element")
    delays = None
    if isinstance(probes, DelayedBeam):
        delays = finite("delays_ns", probes.delays_ns, np.float64)
        if delays.shape != weights.shape:
            raise Error(f"`delays_ns` has the shape {delays.shape}, and `weights` {weights.shape}")
        delays = delays.reshape(-1, site.elements)
    return shape, (weights.reshape(-1, site.elements), delays)
