"""Learns a subspace from training users, ablates its rank, and compares it with two schemes."""

import numpy as np

import xlris

STUDY = {
    "scenario": {
        "carrier_ghz": 28,
        "transmitter": "array",
        "surface": {"columns": 64, "rows": 1},
        "users": {"angle_deg": [-15, 15], "range_m": [3, 20]},
    },
    "training": {"samples": 2000},
    "evaluation": {"snr_db": 5, "trials": 200},
    "scheme": [
        {"kind": "subspace", "budget": 24, "rank": [8, 12, 16, 20, 24], "colour": "teal"},
        {"kind": ["bayes", "omp"], "budget": 24},
    ],
    "figure": [{"x": "rank", "y": y, "width_mm": 89} for y in ("efficiency", "nmse_db", "misfit")],
}

# Training: the directions in which the training users' channels are strongest.
channels = xlris.Study({**STUDY, "scheme": None, "figure": None}).channels("training")["channels"]
directions = np.linalg.svd(channels, full_matrices=False).Vh


def subspace(link: xlris.Link) -> np.ndarray:
    """Probes along those directions, and fits the channel within the first `rank` of them."""
    probes = link.site.round(directions[: link.remaining].conj())
    readings = link.sound(probes)
    basis = directions[: link.keys["rank"]]
    channel = np.linalg.lstsq(probes @ basis.T, readings)[0] @ basis
    link.estimate(channel)
    link.record("misfit", np.linalg.norm(readings - probes @ channel) / np.linalg.norm(readings))
    return link.site.best_beam(channel)


results = xlris.Study(STUDY, schemes={"subspace": subspace}).run("ablation")
for row in zip(results["scheme"], results["rank"], results["efficiency"], strict=True):
    print(*row)
