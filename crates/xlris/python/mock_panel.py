"""A driver that plays a realistic panel in a room, for `xlris init panel`: see --help.

The panel has tiles with gaps, two pitches, unequal states and a structural reflection, and is
mounted askew before a horn. The receiver also hears five echoes and the horn's back lobe. What the
applied beam loses against the panel's exact best configuration goes to standard error.

Lengths are in metres from the panel's centre: x along its rows, y into the room, z up.
"""

import argparse
import cmath
import json
import math
import random
import sys
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

Point = tuple[float, float, float]

WAVELENGTH = 299_792_458 / 28e9
COLUMN_PITCH = 0.5 * WAVELENGTH
ROW_PITCH = 0.6 * WAVELENGTH
TILE_GAP = 0.008
# The mounting error, about the z, x and y axes.
YAW_PITCH_ROLL_DEG = (3.0, 2.0, 1.0)
# Each state's amplitude and phase in degrees, by the number of bits.
STATES = {1: [(0.9, 0), (0.7, 160)], 2: [(0.9, 0), (0.8, 85), (0.7, 175), (0.8, 270)]}
# What an element reflects in any state.
STRUCTURAL = 0.25
RANDOM_GAIN_DB = 2.0

HORN = (0.0, 0.28, -0.1)
HORN_GAIN = 10 ** (19.7 / 10)
BACK_LOBE_GAIN = 10 ** (-10 / 10)
# The floor, the ceiling and three walls: an axis, the place on it, and the reflection coefficient.
MIRRORS = [(2, -1.2, -0.5), (2, 1.5, -0.35), (0, -5.2, -0.45), (0, 5.6, -0.45), (1, 7.0, -0.4)]
NOISE_DBM = -90.0
GLITCH_DBM = 0.0
# The controller's own codewords focus at this range, over this sector.
CODEWORD_RANGE = 3.0
SECTOR_DEG = 55.0

FAULTS = {
    "no-signal": "the transmitter is off",
    "frozen": "the panel stays in state 0",
    "late": "the meter answers with the reading of the probe before",
    "milliwatts": "the power in mW is sent as `dbm`",
    "rows-reversed": "the first row is at the top",
    "columns-reversed": "the first column is at the highest x",
    "swapped": "the panel is wired row by row",
    "phase-sign": "each state has the opposite phase",
    "glitch": "one reading is 0 dBm",
}


def mounted(point: Point) -> Point:
    """Where a point of the drawing is, once the panel is turned by its mounting error."""
    turned = list(point)
    for (first, second), degrees in zip([(0, 1), (1, 2), (2, 0)], YAW_PITCH_ROLL_DEG, strict=True):
        plane = complex(turned[first], turned[second]) * cmath.rect(1, math.radians(degrees))
        turned[first] = plane.real
        turned[second] = plane.imag
    return (turned[0], turned[1], turned[2])


NORMAL = mounted((0.0, 1.0, 0.0))


def centred_line(count: int, pitch: float, tile: int) -> list[float]:
    places = [index * pitch + index // tile * TILE_GAP for index in range(count)]
    return [place - places[-1] / 2 for place in places]


def cosine(origin: Point, target: Point, axis: Point) -> float:
    """Of the angle between `axis` and the way from `origin` to `target`, or 0 from behind."""
    along = sum((to - start) * part for start, to, part in zip(origin, target, axis, strict=True))
    return max(0.0, along / (math.dist(origin, target) * math.hypot(*axis)))


def friis(start: Point, end: Point, gains: float) -> complex:
    """sqrt(G1 G2) * wavelength / (4 pi r) * exp(-j 2 pi r / wavelength)."""
    waves = math.dist(start, end) / WAVELENGTH
    return cmath.rect(math.sqrt(gains) / (4 * math.pi * waves), -2 * math.pi * waves)


def element_gain(element: Point, towards: Point) -> float:
    return 4 * math.pi * COLUMN_PITCH * ROW_PITCH / WAVELENGTH**2 * cosine(element, towards, NORMAL)


def horn_gain(towards: Point) -> float:
    axis = (-HORN[0], -HORN[1], -HORN[2])
    return HORN_GAIN * math.pow(cosine(HORN, towards, axis), HORN_GAIN / 2 - 1)


def images(receiver: Point) -> Iterator[tuple[Point, float]]:
    """The receiver and its mirror images, each with the share of the wave that reaches it."""
    yield receiver, 1.0
    for axis, place, coefficient in MIRRORS:
        image = list(receiver)
        image[axis] = 2 * place - image[axis]
        yield (image[0], image[1], image[2]), coefficient


def in_sector(degrees: float, distance: float, height: float) -> Point:
    angle = math.radians(degrees)
    return (distance * math.sin(angle), distance * math.cos(angle), height)


def anywhere(draw: random.Random) -> Point:
    """A receiver 1 to 6 m away, and 0.5 to 2 m above the floor."""
    degrees = draw.uniform(-SECTOR_DEG, SECTOR_DEG)
    return in_sector(degrees, draw.uniform(1.0, 6.0), draw.uniform(-0.7, 0.8))


class Panel:
    """y = fixed + the sum over elements of state * channel, for a transmitter of power 1."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.sign = -1 if "phase-sign" in options.fault else 1
        self.states = [
            cmath.rect(amplitude, self.sign * math.radians(degrees))
            for amplitude, degrees in STATES[options.bits]
        ]
        across = centred_line(options.columns, COLUMN_PITCH, options.tile)
        up = centred_line(options.rows, ROW_PITCH, options.tile)
        self.elements = [mounted((x, 0.0, z)) for x in across for z in up]
        self.lit = [friis(HORN, at, horn_gain(at) * element_gain(at, HORN)) for at in self.elements]
        self.factors = self.element_factors()
        # Where each element stands in a request's list.
        self.places = sorted(range(len(self.elements)), key=self.wired_element)
        self.setting = [0] * len(self.elements)
        self.move_receiver((options.x, options.y, options.z))

    def element_factors(self) -> list[complex]:
        draw = random.Random(self.options.panel_seed)
        factors = [1 + 0j] * len(self.elements)
        if self.options.random_elements:
            for element in range(len(factors)):
                gain = 10 ** (draw.gauss(0, RANDOM_GAIN_DB) / 20)
                factors[element] = cmath.rect(gain, draw.uniform(0, 2 * math.pi))
        for element in self.options.dead:
            factors[element] = 0j
        return factors

    def move_receiver(self, receiver: Point) -> None:
        cascade = [0j] * len(self.elements)
        for image, share in images(receiver):
            for element, at in enumerate(self.elements):
                way_out = friis(at, image, element_gain(at, image))
                cascade[element] += self.lit[element] * share * way_out
        self.direct = friis(HORN, receiver, BACK_LOBE_GAIN)
        if self.options.direct_db is not None:
            # Two states focus 2/pi of the elements' amplitudes, and four 0.9, each reflecting 0.8.
            focused = 0.8 * (0.64 if self.options.bits == 1 else 0.9) * sum(map(abs, cascade))
            self.direct *= focused * 10 ** (self.options.direct_db / 20) / abs(self.direct)
        self.fixed = STRUCTURAL * sum(cascade) + self.direct
        self.channel = [path * factor for path, factor in zip(cascade, self.factors, strict=True)]

    def wired_element(self, place: int) -> int:
        """The element that a place in the request's list controls."""
        columns: int = self.options.columns
        rows: int = self.options.rows
        if "swapped" in self.options.fault:
            row, column = divmod(place, columns)
        else:
            column, row = divmod(place, rows)
        if "rows-reversed" in self.options.fault:
            row = rows - 1 - row
        if "columns-reversed" in self.options.fault:
            column = columns - 1 - column
        return column * rows + row

    def set_states(self, states: list[int]) -> None:
        if "frozen" not in self.options.fault:
            self.setting = [states[place] for place in self.places]

    def codeword(self, index: int, count: int) -> list[int]:
        """The controller's own beams, which lie side by side across the sector."""
        focus = in_sector(SECTOR_DEG * ((2 * index + 1) / count - 1), CODEWORD_RANGE, 0.0)
        states = []
        for at, lit in zip(self.elements, self.lit, strict=True):
            path = lit * friis(at, focus, 1.0)
            in_phase = [(state * path).real for state in self.states]
            states.append(in_phase.index(max(in_phase)))
        return states

    def signal(self) -> complex:
        pairs = zip(self.setting, self.channel, strict=True)
        return self.fixed + sum(self.states[state] * path for state, path in pairs)

    def troubled_signal(self, probe: int) -> complex:
        """A person shades the panel and not the direct path. A jump of the level moves both."""
        signal = self.signal()
        first, last, shade_db = self.options.person
        if first <= probe <= last:
            signal = self.direct + (signal - self.direct) * 10 ** (-shade_db / 20)
        start, jump_db = self.options.jump
        return signal * math.pow(10, jump_db / 20) if probe >= start else signal

    def best_amplitude(self) -> float:
        """The largest |y| of any setting.

        For a target angle each element takes the state that projects furthest on it. As that angle
        goes round, the element passes from state to state where it is normal to their difference.
        """
        changes = []
        signal = self.fixed
        for path in self.channel:
            own = []
            for number, state in enumerate(self.states):
                step = (state - self.states[number - 1]) * path
                # The walk turns the way that the states do.
                angle = (self.sign * cmath.phase(step) - math.pi / 2) % (2 * math.pi)
                own.append((angle, step, state))
            _, _, last_state = max(own, key=itemgetter(0))
            signal += last_state * path
            changes += own
        best = abs(signal)
        for _, step, _ in sorted(changes, key=itemgetter(0)):
            signal += step
            best = max(best, abs(signal))
        return best

    def loss_db(self) -> float:
        return 20 * math.log10(self.best_amplitude() / abs(self.signal()))


class Meter:
    """The receiver: whole dB, or complex readings in the root of mW."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.draw = random.Random(options.seed)
        self.drive = 0.0 if "no-signal" in options.fault else 10 ** (options.tx_dbm / 20)
        self.held = self.noise()

    def noise(self) -> complex:
        deviation = 10 ** (NOISE_DBM / 20) / math.sqrt(2)
        return complex(self.draw.gauss(0, deviation), self.draw.gauss(0, deviation))

    def read(self, signal: complex, probe: int) -> dict[str, float]:
        fresh = self.drive * signal + self.noise()
        received = self.held if "late" in self.options.fault else fresh
        self.held = fresh
        if "glitch" in self.options.fault and probe == self.options.glitch_at:
            received = complex(10 ** (GLITCH_DBM / 20))
        if self.options.complex:
            return {"re": received.real, "im": received.imag}
        dbm = round(20 * math.log10(abs(received)))
        return {"dbm": 10 ** (dbm / 10) if "milliwatts" in self.options.fault else dbm}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="faults:\n" + "\n".join(f"  {name:18}{what}" for name, what in FAULTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    for axis, default in zip("xyz", (-0.9, 2.6, 0.4), strict=True):
        add(axis, type=float, nargs="?", default=default, help=f"the receiver's {axis}")
    add("--columns", type=int, default=32)
    add("--rows", type=int, default=32)
    add("--tile", type=int, default=16, help="the columns, and the rows, of a tile")
    add("--bits", type=int, choices=STATES, default=1)
    add("--complex", action="store_true", help="answer `re` and `im`, and not whole dB")
    add("--tx-dbm", type=float, default=0.0, help="the transmitter's power")
    add("--fault", choices=FAULTS, action="append", default=[], metavar="FAULT", help="see below")
    add("--glitch-at", type=int, default=10, metavar="PROBE", help="for the fault `glitch`")
    add("--random-elements", action="store_true", help="any phase, and 2 dB rms of gain, for each")
    add("--direct-db", type=float, help="a direct path at about this level over the focused beam")
    add(
        "--person",
        type=float,
        nargs=3,
        default=(0, 0, 0),
        metavar=("FIRST", "LAST", "DB"),
        help="someone shades the panel during these probes",
    )
    add(
        "--jump",
        type=float,
        nargs=2,
        default=(0, 0),
        metavar=("PROBE", "DB"),
        help="the level changes from this probe on",
    )
    add("--dead", type=int, action="append", default=[], metavar="ELEMENT", help="never switches")
    add("--wander", action="store_true", help="move the receiver for each sweep of a recording")
    add("--panel-seed", type=int, default=1, help="for --random-elements")
    add("--seed", type=int, default=1, help="for the noise, and for --wander")
    return parser.parse_args()


def answer(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


def main() -> None:
    options = parse_options()
    panel = Panel(options)
    meter = Meter(options)
    hello = json.loads(input())
    size = [options.columns, options.rows]
    if "codewords" not in hello and [hello["columns"], hello["rows"]] != size:
        answer({"error": f"the panel has {size[0]} columns and {size[1]} rows: see --help"})
        return
    answer({"ready": 1})

    sweep = None
    for request in map(json.loads, sys.stdin):
        if options.wander and request.get("sweep", sweep) != sweep:
            sweep = request["sweep"]
            panel.move_receiver(anywhere(random.Random(f"{options.seed} {sweep}")))
        if "codewords" in hello:
            panel.set_states(panel.codeword(request["index"], hello["codewords"]))
        elif "states" in request and max(request["states"]) < len(panel.states):
            panel.set_states(request["states"])
        else:
            answer({"error": f"the panel has {len(panel.states)} states: correct the study"})
            return
        if "probe" in request:
            probe = request["probe"]
            answer({"probe": probe, **meter.read(panel.troubled_signal(probe), probe)})
        else:
            dbm = options.tx_dbm + 20 * math.log10(abs(panel.signal()))
            report = f"the beam gives {dbm:.1f} dBm, and loses {panel.loss_db():.2f} dB"
            print(f"mock panel: {report}", file=sys.stderr)


if __name__ == "__main__":
    main()
