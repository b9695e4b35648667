"""A study's scheme on the caller's own channels, or on a measuring function."""

import math
import os
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import finite, first, subscript
from ._probe import Measure, adapted
from ._study import Study, checked_threads
from ._xlris import Error

# Powers that are further apart than this would leave the range of single precision.
_RANGE_DB = 200


@dataclass(frozen=True, eq=False)
class Found:
    """What `search` found. Each field has the leading axes of the channels, written `...`.

    What is not known is NaN: the scores under a measuring function, and what a scheme does not say.
    """

    beam: NDArray[np.complex64] = field(repr=False)
    """... x N: what the elements multiply by at the carrier. The signal is `channel @ beam`."""
    delays_ns: NDArray[np.float64] | None = field(repr=False)
    """... x N true time delays in ns, where the surface has them."""
    channel: NDArray[np.complex128] | None = field(repr=False)
    """... x [tones] x N: the scheme's estimate of the channel, in its unit, if it gives one.

    Without a stable phase at the receiver, its common phase is arbitrary.
    """
    index: NDArray[np.int64]
    """The beam's near codeword, or -1 where the scheme answered with other weights."""
    efficiency: NDArray[np.float64]
    """`power` over the most that any beam of this hardware gives."""
    gain: NDArray[np.float64]
    """The power through the surface, over that of the best near codeword."""
    power: NDArray[np.float64]
    """|direct + channel @ beam|^2 in the channels' unit, squared. Over a band, the tones' mean."""
    rate: NDArray[np.float64]
    """log2(1 + power / noise power) in bit/s/Hz. Over a band, the tones' mean."""
    pilots: NDArray[np.int64]
    """The probes that were spent. Users who share a trial each show its total."""
    rounds: NDArray[np.int64]
    """The batches that they were sent in."""
    position_m: NDArray[np.float64]
    """... x 3: where the scheme believes the user is, in metres."""
    expected_efficiency: NDArray[np.float64]
    """The `efficiency` that the scheme expects of its answer."""


def search(
    study: Study,
    channels: ArrayLike | Measure,
    scheme: str | None = None,
    *,
    snr_db: float | None = None,
    noise_power: float | None = None,
    direct: ArrayLike = 0,
    seed: int | None = None,
    threads: int | None = None,
    cache: str | os.PathLike[str] = "xlris-cache",
) -> Found:
    """Runs one of the study's schemes on your own channels. It sees only noisy readings of them.

    `channels` is the cascaded channel h of one user or of many: ... x [tones] x N, in any unit.
    A beam w reads h @ w + direct + noise, with no conjugate, and `direct` is ... x [tones].
    With [motion] in the study, the last axis of `...` is each user's steps, in time order.
    `scheme` is needed if the study has several, and `cache` holds a learned scheme's networks.

    The noise's power is `noise_power`, in the channels' unit squared, or else the users' mean
    |h|^2 (summed over the elements) over the SNR `snr_db`. Without either, the study's one
    `snr_db` serves, or under a link budget its `noise_dbm`, for channels in sqrt(mW).
    Each user of a call meets other noise. `seed`, by default the study's, decides it.

    In place of channels it takes a measuring function, as `align` does, and gives the scheme's
    answer unchecked. `beam`, `delays_ns` and `channel` then follow the study's wiring, as
    the probes do.
    """
    if not isinstance(study, Study):
        raise Error(f"`study` is a {type(study).__name__}: give an xlris.Study")
    if not isinstance(scheme, str | None):
        raise Error(f"`scheme` is {scheme!r}: give the name that it has in the study")
    if seed is not None and not (isinstance(seed, int | np.integer) and 0 <= int(seed) < 2**64):
        raise Error(f"`seed` is {seed!r}: give a whole number from 0")
    site = study.site()
    options = (scheme, seed, checked_threads(threads), cache)
    has_motion = study._study.has_motion()
    if callable(channels):
        if snr_db is not None or noise_power is not None or np.any(direct):
            raise Error("a measuring function has its own noise and direct path: leave them out")
        columns = study._study.search_measuring(adapted(channels), options)
        return _found(columns, columns["index"].shape if has_motion else (), 1.0)

    shape, cascaded, paths = site._users(channels, direct)
    if len(cascaded) == 0:
        raise Error("`channels` holds no user")
    if has_motion and not shape:
        raise Error("the study has [motion], so `channels` needs an axis of steps before the rest")
    unit, level_db = _level(study, _rms(cascaded, shape), snr_db, noise_power)
    if np.abs(paths).max() > unit * 10 ** (_RANGE_DB / 20):
        raise Error(f"`direct` is over {_RANGE_DB} dB above the channels: give both in one unit")
    axes = (-1, shape[-1] if has_motion else 1, site.tones)
    columns, hint = study._study.search(
        (cascaded / unit).astype(np.complex64).reshape(*axes, site.elements),
        (paths / unit).astype(np.complex64, order="C").reshape(axes),
        level_db,
        options,
    )
    if hint is not None:
        warnings.warn(hint, stacklevel=2)
    return _found(columns, shape, unit)


def _rms(cascaded: NDArray[np.complex128], shape: tuple[int, ...]) -> float:
    """The root of the mean squared norm, over users who all have a channel."""
    moduli = np.abs(cascaded)
    peaks = np.reshape(moduli.max(axis=(1, 2)), shape)
    peak = peaks.max()
    is_silent = peaks <= peak * 10 ** (-_RANGE_DB / 20)
    if is_silent.any():
        raise Error(
            f"`channels{subscript(first(is_silent))}` is all zero, or over {_RANGE_DB} dB below "
            "the strongest: leave out the users who have no path"
        )
    return float(peak * np.sqrt(np.square(moduli / peak).sum(axis=2).mean()))


def _level(
    study: Study, rms: float, snr_db: float | None, noise_power: float | None
) -> tuple[float, float]:
    """The amplitude that the simulator counts as 1, and its power over the noise's in dB."""
    if snr_db is not None and noise_power is not None:
        raise Error("give `snr_db` or `noise_power`, and not both")
    snrs_db, noise_dbm = study._study.noise()
    if snr_db is not None:
        is_noiseless = np.ndim(snr_db) == 0 and snr_db == math.inf
        level_db = math.inf if is_noiseless else _number("snr_db", snr_db)
    elif noise_power is not None:
        noise = _number("noise_power", noise_power)
        if noise < 0:
            raise Error(f"`noise_power` is {noise}: give a linear power, and not dBm")
        level_db = 20 * math.log10(rms) - 10 * math.log10(noise) if noise > 0 else math.inf
    elif noise_dbm is not None:
        level_db = 20 * math.log10(rms) - noise_dbm
    elif len(snrs_db) == 1:
        level_db = snrs_db[0]
    else:
        raise Error("the study has no single SNR: give `snr_db`, or `noise_power`")

    if level_db < -_RANGE_DB:
        raise Error(f"the channels are {-level_db:.0f} dB below the noise: check their unit")
    # Under a link budget, networks have learned their readings in units of the noise.
    if noise_dbm is not None and level_db <= _RANGE_DB:
        return rms * 10 ** (-level_db / 20), 0.0
    return rms, level_db


def _number(name: str, value: Any) -> float:
    array = finite(name, value, np.float64)
    if array.ndim > 0:
        raise Error(f"`{name}` has the shape {array.shape}: give one number, and search for each")
    return float(array)


def _found(columns: dict[str, NDArray[Any]], shape: tuple[int, ...], unit: float) -> Found:
    columns["power"] = columns["power"] * unit * unit
    fields: dict[str, Any] = {"delays_ns": None, "channel": None}
    if "channel" in columns:
        channel = columns["channel"].astype(np.complex128) * unit
        columns["channel"] = channel if channel.shape[1] > 1 else channel[:, 0]
    for name, column in columns.items():
        fields[name] = column.reshape((*shape, *column.shape[1:]))[()]
    return Found(**fields)
