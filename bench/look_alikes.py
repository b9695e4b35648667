"""Seeded look-alikes of other people's measurements: look_alikes.py NAME FOLDER.

The results that they give can be replayed without those measurements, and need no numpy.
"""

import cmath
import itertools
import math
import random
import struct
import sys
from pathlib import Path


def write_csv(path: Path, rows: list[list[float]]) -> None:
    lines = [",".join(f"{value:.3f}" for value in row) for row in rows]
    path.write_text("\n".join(lines), encoding="utf-8")


def write_complex_npy(path: Path, rows: list[list[complex]]) -> None:
    shape = (len(rows), len(rows[0]))
    header = f"{{'descr': '<c8', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    values = b"".join(struct.pack("<2f", value.real, value.imag) for row in rows for value in row)
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", 118) + header.encode() + values)


def line_power(elements: int, offset: float) -> float:
    """|sum of exp(j pi n s)|^2 / N^2, for a line of elements that is steered s off in sine."""
    field = sum(cmath.rect(1, math.pi * element * offset) for element in range(elements))
    return abs(field / elements) ** 2


def sine(degrees: float) -> float:
    return math.sin(math.radians(degrees))


def chamber(folder: Path, draw: random.Random) -> None:
    """10 x 10 elements: 61 x 31 codewords at 121 receiver angles, each with its own background."""
    elevations = [line_power(10, sine(elevation)) for elevation in range(-45, 46, 3)]
    sweeps = []
    for receiver in range(-60, 61):
        background = 10 ** (draw.uniform(-88, -71) / 10)
        azimuths = [line_power(10, sine(at) - sine(1.5 * receiver)) for at in range(-90, 91, 3)]
        powers = [1e-6 * across * up + background for across in azimuths for up in elevations]
        sweeps.append([10 * math.log10(power) + draw.uniform(-0.1, 0.1) for power in powers])
    write_csv(folder / "chamber.csv", sweeps)


def drives(folder: Path, draw: random.Random) -> None:
    """64 beams of 16 antennas, and 80 vehicles that pass in 20 sweeps, 3 to 10 dB above a floor."""
    beams = [sine(-45 + 90 * beam / 63) for beam in range(64)]
    floors = [1 + 0.1 * math.sin(0.3 * beam) for beam in range(64)]
    sweeps = []
    for _ in range(80):
        heading = draw.choice([-1, 1])
        lane = 10 + 2 * heading
        start = -heading * lane * draw.uniform(0.6, 1)
        speed = heading * lane * draw.uniform(0.04, 0.08)
        peak = draw.uniform(2, 9)
        for step in range(20):
            along = start + speed * step
            distance = math.hypot(along, lane)
            level = peak * (lane / distance) ** 2 * draw.lognormvariate(0, 0.15)
            sweep = []
            for beam, floor in zip(beams, floors, strict=True):
                # A wall across the street sends an echo from a narrower angle.
                echo = 0.15 * line_power(16, beam - along / math.hypot(along, 40 - lane))
                power = floor + level * (line_power(16, beam - along / distance) + echo)
                sweep.append(10 * math.log10(power) - 60 + draw.gauss(0, 0.1))
            sweeps.append(sweep)
    write_csv(folder / "drives.csv", sweeps)


def ceiling_array(folder: Path, draw: random.Random) -> None:
    """7 x 6 antennas at 920 MHz, three wavelengths apart, with unknown phases, in an echoing room.

    The receiver scans a patch in rows, a tenth of a wavelength apart. The file has that order.
    """
    wavelength = 0.326
    walls = [(-4.0, 4.0), (0.0, 2.4), (-3.0, 3.5)]
    pitch = 3 * wavelength
    antennas = [((x - 3) * pitch, 0.0, (z - 2.5) * pitch) for x in range(7) for z in range(6)]
    factors = [cmath.rect(draw.lognormvariate(0, 0.2), draw.uniform(0, math.tau)) for _ in antennas]
    channels = []
    for row, column in itertools.product(range(32), repeat=2):
        receiver = (0.033 * column - 0.5, 1.9, 0.033 * row - 0.5)
        # Along each axis: the receiver, and its image in either wall.
        axes = [
            [(at, 1.0), (2 * low - at, -0.7), (2 * high - at, -0.7)]
            for at, (low, high) in zip(receiver, walls, strict=True)
        ]
        channel = [0j] * len(antennas)
        for (x, across), (y, along), (z, up) in itertools.product(*axes):
            for number, antenna in enumerate(antennas):
                length = math.dist(antenna, (x, y, z))
                wave = cmath.rect(across * along * up / length, -math.tau * length / wavelength)
                channel[number] += factors[number] * wave
        channels.append([h + complex(draw.gauss(0, 0.05), draw.gauss(0, 0.05)) for h in channel])
    write_complex_npy(folder / "ceiling-array.npy", channels)


if __name__ == "__main__":
    make = {"chamber": chamber, "drives": drives, "ceiling-array": ceiling_array}[sys.argv[1]]
    make(Path(sys.argv[2]), random.Random(1))
