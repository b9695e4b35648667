"""A driver for `xlris align` and `xlris record`: python3 surface.py [X Y].

It plays a surface, a transmitter and a power meter at (X, Y) metres.
For your own surface, keep `main` and rewrite `set_surface` and `read_dbm`.
"""

import cmath
import json
import math
import random
import sys

WAVELENGTH_M = 299_792_458 / 28e9
TRANSMITTER = (0.3, 0.5, 0.0)
RECEIVER = (*map(float, sys.argv[1:3] or (-0.42, 1.13)), 0.0)
weights: list[complex] = []


def set_surface(phases: list[float]) -> None:
    weights[:] = [cmath.exp(1j * phase) for phase in phases]


def read_dbm(columns: int, rows: int) -> float:
    signal = complex(random.gauss(0, 2), random.gauss(0, 2))
    for element, weight in enumerate(weights):
        column, row = divmod(element, rows)
        x, z = column - (columns - 1) / 2, row - (rows - 1) / 2
        place = (x * WAVELENGTH_M / 2, 0.0, z * WAVELENGTH_M / 2)
        way_in, way_out = math.dist(TRANSMITTER, place), math.dist(place, RECEIVER)
        delay = cmath.exp(-2j * math.pi * (way_in + way_out) / WAVELENGTH_M)
        signal += weight * delay / (way_in * way_out)
    return 20 * math.log10(abs(signal)) - 90


def main() -> None:
    random.seed(1)
    hello = json.loads(input())
    print(json.dumps({"ready": 1}), flush=True)
    for request in map(json.loads, sys.stdin):
        set_surface(request["phases"])
        dbm = read_dbm(hello["columns"], hello["rows"])
        if "probe" in request:
            print(json.dumps({"probe": request["probe"], "dbm": dbm}), flush=True)
        else:
            print(f"mock surface: the beam gives {dbm:.1f} dBm", file=sys.stderr)


if __name__ == "__main__":
    main()
