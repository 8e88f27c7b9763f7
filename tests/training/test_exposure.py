"""What inherited weights were trained on never counts as held out."""

import io
import itertools
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load

import emcom
from emcom.api.start import plan_run
from emcom.core.trees import stacked
from emcom.data.objects import save_objects
from emcom.runs.folder import RunFolder
from emcom.studies.reproduction import plan_study
from emcom.training import own_parts, size
from emcom.training.checkpoint import TEAM, History, named_arrays, write_arrays

LEAK = r"on [\d,]+ of the [\d,]+ {} that this run holds out"
DOUBT = "cannot rule that out"


def planned(recipe, changes, data=None, **options):
    return plan_run(recipe, data=data, seeds=[0], updates=None, preset=None, set=changes, **options)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Writes a run as if it had been trained, and gives the setting that starts from it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(size, "check_size", lambda *arguments, **options: None)
    monkeypatch.setattr(own_parts, "check_own_parts", lambda experiment: None)

    seeds = itertools.count()

    def write(name, recipe, changes, data=None):
        plan = planned(recipe, changes, data)
        table, code = plan.experiment.table, plan.experiment.code
        plan.vouch()
        folder = RunFolder.create(name, plan.info, table and save_objects(table), plan.start, code)
        weights = (
            load(plan.start) if plan.start else named_arrays(stacked([plan.experiment.new_team(next(seeds))]), TEAM)
        )
        write_arrays(folder.checkpoint_path, weights, History([None]))
        return {"agent.start": name}

    return write


def table(rows, seed=0, real=False):
    """Distinct rows with random labels. The same row number gives the same row."""
    random = np.random.default_rng(seed)
    codes = np.stack(np.unravel_index(random.permutation(4**6), (4,) * 6))
    columns = dict(zip("abcdef", np.array(list("pqrs"))[codes], strict=True))
    columns |= {"weight": random.normal(size=4**6)} if real else {}
    columns["label"] = random.choice(["k1", "k2", "k3", "k4"], 4**6)
    return {name: column[list(rows)].tolist() for name, column in columns.items()}


@pytest.mark.parametrize(
    ("recipe", "noun"),
    [("referential", "rows"), ("reconstruction", "rows"), ("grounded-3x3x3", "goals"), ("obverter", "shapes")],
)
def test_a_larger_share_is_refused_and_a_smaller_one_is_not(recipe, noun, run):
    start = run("source", recipe, {"game.holdout": 0.1})
    assert all(planned(recipe, start | {"game.holdout": share}).start for share in (0, 0.05, 0.1))
    with pytest.raises(emcom.EmcomError, match=f"trained in source, {LEAK.format(noun)}.*game.holdout=0"):
        planned(recipe, start | {"game.holdout": 0.3})


def test_the_refusal_counts_the_rows(run):
    start = run("source", "classification", {"game.holdout": 0}, table(range(100)))
    with pytest.raises(emcom.EmcomError, match="on 20 of the 20 rows"):
        planned("classification", start, table(range(100)))


@pytest.mark.parametrize("real", [False, True])
def test_another_file_may_not_hold_out_rows_that_it_shares(real, run):
    start = run("source", "classification", {}, table(range(100), real=real))
    assert planned("classification", start, table(range(99, -1, -1), real=real)).start
    assert planned("classification", start, table(range(100, 200), real=real)).start
    start = run("whole", "classification", {"game.holdout": 0}, table(range(100), real=real))
    overlapping = table(range(50, 150), real=real)
    for columns in (overlapping, dict(reversed(overlapping.items())), {k.upper(): overlapping[k] for k in overlapping}):
        with pytest.raises(emcom.EmcomError, match="leak into the held-out score"):
            planned("classification", start, columns)


def test_real_numbers_in_another_file_cannot_be_cleared(run):
    def numbers(rows):
        return {"x": np.sin(rows).tolist(), "y": np.cos(2 * rows).tolist()}

    start = run("source", "referential", {}, numbers(np.arange(60)))
    with pytest.raises(emcom.EmcomError, match=DOUBT):
        planned("referential", start, numbers(np.arange(70)))


def pictures(rows, as_jpeg=False):
    def picture(row):
        image = Image.fromarray(np.random.default_rng(row).integers(256, size=(4, 4, 3), dtype=np.uint8))
        image.resize((16, 16), Image.Resampling.BICUBIC).save(saved := io.BytesIO(), "JPEG" if as_jpeg else "PNG")
        return np.asarray(Image.open(saved))

    return np.stack(list(map(picture, rows))), np.array(rows) % 4


def test_pictures_are_recognised_when_they_are_saved_anew(run):
    start = run("source", "classification", {"game.holdout": 0}, pictures(range(60)))
    for data in (pictures(range(30, 90)), pictures(range(60), as_jpeg=True)):
        with pytest.raises(emcom.EmcomError, match=LEAK.format("pictures")):
            planned("classification", start, data)
    start = run("heir", "classification", start, pictures(range(60, 120)))
    assert planned("classification", start, pictures(range(60, 120))).start


def test_unseen_classes_and_faces_stay_unseen(run):
    small = {"game.classes": 8, "game.unseen": 2}
    start = run("classes", "multimodal", small)
    with pytest.raises(emcom.EmcomError, match=LEAK.format("pictures")):
        planned("multimodal", start | small | {"game.unseen": 4})
    start = run("faces", "guess-who", {"game.faces": 12})
    assert planned("guess-who", start | {"game.faces": 12, "game.holdout": 0.25}).start
    with pytest.raises(emcom.EmcomError, match=LEAK.format("pictures")):
        planned("guess-who", start | {"game.faces": 9, "game.holdout": 0.25})


def test_a_chain_remembers_a_source_that_is_gone(run):
    first = run("first", "classification", {}, table(range(100)))
    second = run("second", "classification", first, table(range(100, 200)))
    shutil.rmtree("first")
    third = run("third", "classification", second, table(range(200, 300)))
    shutil.rmtree("second")
    assert planned("classification", third, table(range(100))).start
    with pytest.raises(emcom.EmcomError, match=f"trained in first, {LEAK.format('rows')}"):
        planned("classification", third | {"game.holdout": 0.5}, table(range(100)))


def test_a_released_heir_is_traced_to_the_source_beside_it(run, tmp_path):
    small = {"game.values": 4}
    source = run("source", "referential", small | {"game.holdout": 0})
    run("heir", "referential", small | source | {"game.holdout": 0})
    # 0.3.0 let an heir hold out anything, and kept no record of its source's meanings.
    heir = RunFolder.open("heir")
    heir.info["settings"]["game"]["holdout"] = 0.2
    heir.info_path.write_text(json.dumps(heir.info))
    weights = {name: array for name, array in load(heir.start_path.read_bytes()).items() if name.startswith(TEAM)}
    write_arrays(heir.start_path, weights, History([]))
    with pytest.raises(emcom.EmcomError, match=f"trained in source, {LEAK.format('rows')}"):
        emcom.load("heir").teach()
    shutil.rmtree("source")
    run("source", "referential", small)
    with pytest.raises(emcom.EmcomError, match=f"{DOUBT}, because heir has no record"):
        planned("referential", small | {"agent.start": "heir"})
    assert planned("referential", small | {"agent.start": "heir", "game.holdout": 0}).start


OWN_GAME = """
import dataclasses, jax, emcom

class Numbers(emcom.OneShotGame):
    first: int = 0
    last: int = 6
    actions = property(lambda self: emcom.Discrete(8))

    def draw(self, key):
        number = jax.random.randint(key, (), self.first, self.last)
        return emcom.Round(jax.nn.one_hot(number, 8), number, number[None])

    def meaning_names(self):
        return {"number": tuple("01234567")}

    def held_out(self):
        return dataclasses.replace(self, first=self.last, last=8)
"""


def test_a_game_of_your_own_is_compared_by_its_meanings_where_it_is_trusted(run, tmp_path, monkeypatch):
    (tmp_path / "game.py").write_text(OWN_GAME)
    (tmp_path / "own.toml").write_text('game.kind = "game.py:Numbers"\nagent.kind = "pair"')
    start = run("source", "own.toml", {})
    assert planned("own.toml", start | {"game.last": 7}).start
    with pytest.raises(emcom.EmcomError, match="on 2 of the 4 meanings"):
        planned("own.toml", start | {"game.last": 4})
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "stranger"))
    with pytest.raises(emcom.EmcomError, match=r"needs the game of source.*game\.py.*--trust"):
        planned("own.toml", start)
    assert planned("own.toml", start, trust=True).start


def test_a_study_is_refused_before_any_training(run, tmp_path):
    lines = ['description = ""', 'recipe = "referential"', "arms.all.set.game.holdout = 0", 'arms.part.start = "all"']
    (tmp_path / "study.toml").write_text("\n".join(lines))
    with pytest.raises(emcom.EmcomError, match=f"In arm part: .*trained in all, {LEAK.format('rows')}"):
        plan_study("study.toml")


def test_the_same_data_have_the_same_hash_whatever_the_game_or_the_split(run):
    def hashed(recipe, rows, **changes):
        return planned(recipe, {"game": changes}, table(rows)).info["data_sha256"]

    assert hashed("referential", range(50)) == hashed("reconstruction", range(50), holdout=0.3)
    assert hashed("referential", range(50)) != hashed("referential", range(51))
    assert "data_sha256" not in planned("referential", {}).info
