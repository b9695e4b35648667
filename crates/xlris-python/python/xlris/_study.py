"""A study: its site, its users and its results."""

import os
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _xlris
from ._document import plain_study
from ._scheme import Kind, Scheme
from ._site import Site
from ._xlris import Error


class Study:
    """A checked study: from a dict with the tables of a study file, from TOML text, or from a file.

    A dict may hold numpy's numbers and arrays, tuples, ranges and paths, and None leaves a key
    out. The files that a dict or a text names count from the folder of `path`. Each of `schemes`
    becomes a kind that the study may name, with a `budget`, `together` and keys of its own.

    Threads can share it. A pickle or a copy holds its resolved text, and reads its files again.
    """

    def __init__(
        self,
        text: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        *,
        path: str | os.PathLike[str] = "study.toml",
        schemes: Mapping[str, Scheme] | None = None,
    ) -> None:
        self._kinds = [Kind(name, scheme) for name, scheme in (schemes or {}).items()]
        kinds = [(kind.name, kind) for kind in self._kinds]
        if isinstance(text, Mapping):
            self._study = _xlris.Study(path, plain_study(text), kinds)
        elif isinstance(text, os.PathLike) or (isinstance(text, str) and _is_file_name(text)):
            path = text
            self._study = _xlris.Study(path, None, kinds)
        elif text is None or isinstance(text, str):
            self._study = _xlris.Study(path, text, kinds)
        else:
            raise Error(f"a study is a dict, TOML text or a path, and no {type(text).__name__}")
        for warning in self._study.warnings():
            warnings.warn(warning, stacklevel=2)
        self._path = os.path.abspath(path)
        self._schemes = dict(schemes or {})
        self._site: Site | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _study, (self.resolved(), self._path, self._schemes)

    def resolved(self) -> str:
        """The study as TOML text, with every default written out."""
        return self._study.resolved()

    def scenario(self) -> dict[str, Any] | None:
        """The [scenario], with its preset's values written out."""
        return self._study.scenario()

    def site(self) -> Site:
        """The surface: its elements' positions, responses, states and codebooks."""
        if self._site is None:
            remake = partial(_site, self.resolved(), self._path, list(self._schemes))
            self._site = Site(self._study.site(), remake)
        return self._site

    def codebook(self, book: Literal["near", "far"] = "near") -> NDArray[np.complex64]:
        """Codewords x N coefficients. Element = column * rows + row."""
        return self.site()._new_codebook(book)

    def channels(self, users: Literal["test", "training"] = "test") -> dict[str, NDArray[Any]]:
        """The test users that `run` scores, or others to train on.

        A beam w reads `channels @ w + direct`.

        - `channels`: users x [tones] x N, with every path and fault. Under a link budget the unit
          is sqrt(mW). Otherwise the mean squared norm is 1, and the noise's power is 1 / SNR.
        - `direct`: users x [tones], what arrives without the surface, in the same unit.
        - `line_of_sight`: as `channels`, of norm 1 before faults. `gain` and `focus` count on it.
        - `positions`: users x 3 in metres, where they are known.
        - `labels`: each user's best near codeword, where there is a codebook.
        - `frequencies_hz`: the tones of a band.

        Training users are those of the built-in networks, and no test user is among them. They have
        `samples` of [training] channels in all, or as many as a file holds. With [motion] they are
        trajectories, so an axis of steps follows that of the users.
        """
        if users not in ("test", "training"):
            raise Error(f'`users` is {users!r}: give "test" or "training"')
        arrays = self._study.channels(users == "training")
        arrays.setdefault("direct", np.zeros(arrays["channels"].shape[:-1], np.complex64))
        return arrays

    def hops(self) -> dict[str, NDArray[Any]]:
        """The two hops of the test users, for a base station with several antennas.

        `bs_ris` is trials x elements x antennas, `ris_user` users x elements, and `direct` users x
        antennas. Over a band, each has the tones as its second axis. Under a beam, a user hears the
        antennas through `(beam * ris_user[user]) @ bs_ris[user // user_count] + direct[user]`.
        """
        return self._study.hops()

    def paths(self) -> dict[str, dict[str, NDArray[Any]]]:
        """The paths behind `channels`, for the hops `base_station`, `user` and `direct`.

        Each hop has the arrays of a [paths] file: `gains` (users x paths, complex amplitudes
        between isotropic antennas with the carrier's phase; 0 pads), `delays_s` (users x paths)
        and `directions` (users x paths x 3, unit vectors towards where a path comes from). A hop
        with diffracted or scattered paths also has `radii_m` and `edges`.
        """
        return self._study.paths()

    def dataset(self, scheme: str | None = None) -> dict[str, NDArray[Any]]:
        """The training users: noiseless `readings` (samples x probes), `labels` and `probes`."""
        return self._study.dataset(scheme)

    def models(
        self,
        scheme: str | None = None,
        *,
        threads: int | None = None,
        cache: str | os.PathLike[str] = "xlris-cache",
    ) -> dict[str, Path]:
        """A learned scheme's safetensors files in the cache, by output: `x` and `y`, or `joint`.

        It trains those that the cache lacks.
        """
        return dict(self._study.models(scheme, checked_threads(threads), cache))

    def run(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        threads: int | None = None,
        cache: str | os.PathLike[str] = "xlris-cache",
    ) -> dict[str, list[Any]]:
        """The columns of results.csv, for `pandas.DataFrame`. With `out`, it writes the report."""
        columns, _, of_figures = self._study.run(out, checked_threads(threads), cache, False)
        self._warn(of_figures)
        return columns

    def trials(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        threads: int | None = None,
        cache: str | os.PathLike[str] = "xlris-cache",
    ) -> dict[str, NDArray[Any]]:
        """Runs as `run` does, and gives the columns of trials.csv, for `pandas.DataFrame`.

        Each array has a value for every user and step under every row of the results, with NaN
        for a number that is not known. Without [motion], `trial * user_count + user` is that
        user's row in `channels`.
        """
        keys, numbers, of_figures = self._study.run(out, checked_threads(threads), cache, True)
        self._warn(of_figures)
        return {name: _column(cells)[numbers["row"]] for name, cells in keys.items()} | numbers

    def _warn(self, of_figures: list[str]) -> None:
        for warning in [own for kind in self._kinds for own in kind.warnings()] + of_figures:
            warnings.warn(warning, stacklevel=3)


def _study(text: str, path: str, schemes: Mapping[str, Scheme]) -> Study:
    return Study(text, path=path, schemes=schemes)


def _site(text: str, path: str, kinds: list[str]) -> Site:
    """A site needs only the names of its study's own kinds, so their functions need not pickle."""
    return _study(text, path, dict.fromkeys(kinds, lambda link: 0)).site()


def _column(cells: list[Any]) -> NDArray[Any]:
    """Numbers with NaN for None, and anything else as objects."""
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return np.array([np.nan if cell is None else cell for cell in cells])
    return np.fromiter(cells, object, len(cells))


def checked_threads(threads: int | None) -> int | None:
    """None means every core."""
    if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
        raise Error(f"`threads` is {threads!r}: give a whole number from 1, or None for every core")
    return threads


def _is_file_name(text: str) -> bool:
    return text.endswith(".toml") and "\n" not in text and not text.startswith("#")
