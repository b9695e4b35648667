"""Two imperfect maps for the traced hall: its own with each mirror 0.1 m off, and the office's.

Usage: XLRIS=target/release/xlris python3 bench/hall_maps.py TRACES FOLDER
"""

import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

STUDIES = Path(__file__).parent.parent / "docs" / "studies"
SHIFT_M = 0.1


def export(site: str, traces: Path, folder: Path) -> Path:
    """Copies a site's files into the folder, and writes its map there."""
    for source in [STUDIES / f"{site}.toml", *traces.glob(f"{site}*.npz")]:
        shutil.copyfile(source, folder / source.name)
    out = folder / f"{site}-map.toml"
    command = [os.environ["XLRIS"], "export", f"{site}.toml", "map", "--out", out.name]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return out


def shifted(text: str, draw: random.Random) -> str:
    """Each mirror moves to one side or the other, and says that it may have."""

    def moved(match: re.Match[str]) -> str:
        return f"offset_m = {float(match[1]) + draw.choice([-SHIFT_M, SHIFT_M])}"

    text = re.sub(r"^offset_m = (\S+)$", moved, text, flags=re.MULTILINE)
    return re.sub(r"^error_m = \S+$", f"error_m = {SHIFT_M}", text, flags=re.MULTILINE)


if __name__ == "__main__":
    traces, folder = map(Path, sys.argv[1:])
    export("office", traces, folder)
    own = export("hall", traces, folder).read_text(encoding="utf-8")
    (folder / "shifted-map.toml").write_text(shifted(own, random.Random(1)), encoding="utf-8")
