"""Pickles, copies, and one study on several threads."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sites import line_of_sight, study

import xlris

CHANNEL = line_of_sight([0.5, 1, 0.3])


def strongest_of_ten(link):
    return np.abs(link.sound(np.arange(10))).argmax()


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("again", [pickled, copy.copy, copy.deepcopy])
def test_a_study_its_site_and_its_results_come_back_whole_in_another_folder(
    again, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    np.save("book.npy", np.exp(2j * np.pi * np.random.default_rng(1).random((12, 64))))
    first = study("own", "omp", own=strongest_of_ten, codebook={"file": "book.npy"})
    results = first.run()
    monkeypatch.chdir(tmp_path.parent)
    assert again(first).run() == results
    assert np.array_equal(again(first.site()).codebook(), first.codebook())
    found = xlris.search(first, CHANNEL, "omp")
    assert np.array_equal(again(found).beam, found.beam)
    assert again(xlris.Probe(probe=3)).probe == 3
    assert str(again(xlris.Error("why"))) == "why"


def test_a_site_pickles_where_its_studys_scheme_does_not():
    site = study("own", own=lambda link: 0).site()
    assert np.array_equal(pickled(site).positions_m, site.positions_m)


def test_threads_search_side_by_side_on_one_study():
    shared = study("omp")
    alone = xlris.search(shared, lambda probe: CHANNEL @ probe.weights)
    both_measuring = threading.Barrier(2, timeout=60)

    def measure(probe):
        both_measuring.wait()
        return CHANNEL @ probe.weights

    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(lambda _: xlris.search(shared, measure), range(2)):
            assert np.array_equal(found.beam, alone.beam)


def test_threads_take_turns_on_a_scheme_in_python_which_cannot_run_its_own_study():
    shared = study("own", own=strongest_of_ten)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: shared.run(), range(4))) == [shared.run()] * 4
    circular = study("own", own=lambda link: circular.run())
    with pytest.raises(xlris.Error, match="already running"):
        circular.run()
