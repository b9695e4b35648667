"""From a ray tracer's output to the files of a study's [paths].

`from_sionna` and `from_deepmimo` read a `Trace`, a `Pose` says where the surface hangs in it, and
`convert` gives the `Site` to save. Neither library is imported.
"""

from ._deepmimo import from_deepmimo
from ._pose import Pose
from ._sionna import from_sionna
from ._site import Site, convert
from ._trace import Antennas, Interaction, Trace, Vertices

__all__ = [
    "Antennas",
    "Interaction",
    "Pose",
    "Site",
    "Trace",
    "Vertices",
    "convert",
    "from_deepmimo",
    "from_sionna",
]
