"""Agreement with EGG, emlangkit and the authors of concept best matching."""

import json

import pytest

from emcom.analysis import analyze, analyze_file

SAME = {"topsim_edit": "topsim", "mutual_info": "mutual_information"}


@pytest.mark.parametrize("index", range(7))
def test_synthetic_corpora(shared_data, index):
    case = json.loads((shared_data / "metric_cases.json").read_text())[index]

    def measured(**options):
        return analyze(case["messages"], case["meanings"], permutations=1, **options).metrics

    # Neither peer cuts a message at 0. EGG leaves it out of bosdis alone.
    uncut, cut, egg = measured(eos="none"), measured(eos=0, message_distance="edit-mean"), case["egg"]
    for key in ("topsim_edit", "posdis", "bosdis", "message_entropy", "meaning_entropy", "mutual_info"):
        assert uncut[SAME.get(key, key)] == pytest.approx(case["emlangkit"][key], abs=1e-5), key
        assert (cut if key == "bosdis" else uncut)[SAME.get(key, key)] == pytest.approx(egg[key], abs=1e-5), key
    assert cut["posdis"] == pytest.approx(egg["posdis"], abs=1e-5)
    assert measured(eos=0, message_distance="hamming")["topsim"] == pytest.approx(egg["topsim_hamming"], abs=1e-5)
    assert cut["topsim"] == pytest.approx(egg.get("topsim_edit_cut_at_eos", egg["topsim_edit"]), abs=1e-5)


def test_real_corpora(shared_data):
    values = json.loads((shared_data / "real_corpus_values.json").read_text())
    for name in ("grammar_V13L5s0.txt", "grammar_V27L10s0.txt"):
        metrics = analyze_file(shared_data / name).metrics
        assert metrics["message_entropy"] == pytest.approx(values[name]["egg"]["message_entropy"], abs=1e-5)
    path, egg = shared_data / "cbm_comm_results.jsonl", values["cbm_comm_results.jsonl"]["egg"]
    metrics = analyze_file(path, eos=0, quick=True).metrics
    for key in ("topsim_edit", "message_entropy", "meaning_entropy", "mutual_info"):
        assert metrics[SAME.get(key, key)] == pytest.approx(egg[key], abs=1e-5), key
    assert metrics["cbm_with_repeats"] == pytest.approx(0.1269)
    hamming = analyze_file(path, message_distance="hamming", quick=True)
    assert hamming.metrics["topsim"] == pytest.approx(egg["topsim_hamming"], abs=1e-5)
    assert any("--eos 0" in note for note in hamming.notes)
