"""Beam training for very large reconfigurable surfaces."""

from . import rays
from ._link import DelayedBeam, Link
from ._live import Calibration, Place, Untrusted, Verdict, align, calibrate
from ._probe import Measure, Probe
from ._scheme import Scheme
from ._search import Found, search
from ._site import Site
from ._study import Study
from ._xlris import Error, __version__

__all__ = [
    "Calibration",
    "DelayedBeam",
    "Error",
    "Found",
    "Link",
    "Measure",
    "Place",
    "Probe",
    "Scheme",
    "Site",
    "Study",
    "Untrusted",
    "Verdict",
    "__version__",
    "align",
    "calibrate",
    "rays",
    "search",
]
