"""A Python function as a kind of scheme."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _xlris
from ._link import DelayedBeam, Link, NativeProbes, native_probes
from ._site import Site
from ._xlris import Error

Scheme: TypeAlias = (
    Callable[[Link], ArrayLike | DelayedBeam]
    | Callable[[list[Link]], ArrayLike | Sequence[ArrayLike | DelayedBeam]]
)
"""Finds one user's beam: a codeword's index, or N complex weights.

With `together = true` it takes the links of all users of a trial, and returns a beam for each.
"""


class Kind:
    """What the native half calls for each variant, to get the function that serves its users."""

    def __init__(self, name: str, scheme: Scheme) -> None:
        if not callable(scheme):
            raise Error(f"the scheme `{name}` is {scheme!r}: give a function that takes a link")
        self.name = name
        self._scheme: Callable[[Any], Any] = scheme
        self._given: set[str] = set()
        self._read: set[str] = set()

    def __call__(
        self, native_site: _xlris.Site | None, values: dict[str, Any], together: bool
    ) -> Callable[[list[_xlris.Link]], list[NativeProbes]]:
        site = None if native_site is None else Site(native_site)
        keys = _Keys(values, self._read)
        self._given.update(values)

        def serve(native_links: list[_xlris.Link]) -> list[NativeProbes]:
            links = [Link(link, site, keys) for link in native_links]
            answers = self._scheme(links) if together else [self._scheme(links[0])]
            is_list = isinstance(answers, Sequence) or np.ndim(answers) > 0
            if not is_list or len(answers) != len(links):
                raise Error(
                    f"with `together`, a scheme returns a list of beams: one for each of its "
                    f"{len(links)} links"
                )
            return [_beam(answer, site) for answer in answers]

        return serve

    def warnings(self) -> list[str]:
        """One for each key that the function has not looked at, and that may be mistyped."""
        return [
            f"the scheme `{self.name}` never read its key `{key}` from `link.keys`, so that key "
            "changed nothing"
            for key in sorted(self._given - self._read)
        ]


class _Keys(Mapping[str, Any]):
    """A variant's keys, which note those that are `read`."""

    def __init__(self, values: dict[str, Any], read: set[str]) -> None:
        self._values = values
        self._read = read

    def __getitem__(self, key: str) -> Any:
        self._read.add(key)
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


def _beam(answer: ArrayLike | DelayedBeam, site: Site | None) -> NativeProbes:
    shape, beam = native_probes("answer", answer, site)
    if np.prod(shape) != 1:
        raise Error(
            f"a scheme returns one codeword's index or one beam of complex weights, and "
            f"this one returned {int(np.prod(shape))}"
        )
    return beam
