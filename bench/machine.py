"""Prints one line on this machine and the peers, which `cargo xtask bench` stores with each job."""

import os
import platform
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

PEERS = {"numpy": "numpy", "torch": "PyTorch"}
# From the widest down.
VECTORS = {"avx512_bf16": "AVX-512 and bfloat16", "avx512f": "AVX-512", "avx2": "AVX2"}


def processor() -> str:
    linux = Path("/proc/cpuinfo")
    facts = linux.read_text(encoding="utf-8") if linux.exists() else ""
    model = re.search(r"model name\s*: (.+)", facts)
    name = model[1] if model else platform.processor() or platform.machine()
    for flag, vectors in VECTORS.items():
        if flag in facts.split():
            return f"{name} with {vectors}"
    return name


def main() -> None:
    parts = [f"{os.cpu_count()} cores of {processor()}", platform.system()]
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader", "--id=0"]
        parts.insert(1, subprocess.run(query, capture_output=True, text=True).stdout.strip())
    for package, name in PEERS.items():
        parts += [f"{name} {found.version}" for found in metadata.distributions(name=package)]
    print(", ".join(parts))


if __name__ == "__main__":
    main()
