import tomllib
from importlib.util import find_spec

import pytest

import emcom
from emcom.games.registry import game_settings
from emcom.settings.numbers import Schedule
from emcom.settings.recipes import parse_assignments
from emcom.settings.relevance import NEEDS, in_use
from emcom.settings.resolve import resolve
from emcom.settings.sections import SECTIONS
from emcom.training.experiment import Experiment

RECIPES = [name for name in emcom.list_recipes() if name != "jaxmarl"]
NEEDS_JAXMARL = pytest.mark.skipif(not find_spec("jaxmarl"), reason="could not import 'jaxmarl'")
RECIPES.append(pytest.param("jaxmarl", marks=NEEDS_JAXMARL))


def written(tmp_path, text, name="mine.toml"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


@pytest.mark.parametrize("name", RECIPES)
def test_a_shown_recipe_is_complete_commented_and_the_same_run(name, tmp_path):
    shown = emcom.show(name)
    settings = resolve(written(tmp_path, shown)).settings
    assert in_use(settings) == in_use(resolve(name).settings)
    assert set(tomllib.loads(shown)["game"]) == {"kind", *game_settings(settings.game)}
    assert all("#" in line for line in shown.splitlines()[4:] if "=" in line)
    assert Experiment.build(settings).about()["game"]


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_has_a_paper_preset_and_schedules_that_outlast_a_stop(name):
    assert Experiment.build(resolve(name, "paper").settings).new_team(0)
    short, long = (in_use(resolve(name, changes={"train.updates": count}).settings) for count in (50, 100))
    assert short | {"train": None} == long | {"train": None}


def test_later_layers_win(tmp_path):
    recipe = written(tmp_path, 'base = "switch-dial"\n[agent]\nhidden = 7\n[game]\nagents = 4')
    assert resolve(recipe).settings.agent.hidden == 7
    assert resolve(recipe, "paper").settings.agent.hidden == 128
    settings = resolve(recipe, "paper", {"agent": {"hidden": 9}}).settings
    assert (settings.agent.hidden, settings.game["agents"]) == (9, 4)


def test_a_recipe_follows_the_chosen_estimator():
    assert resolve("switch-dial").settings.channel.noise == 2
    assert resolve("switch-dial", changes={"channel.estimator": "gumbel"}).settings.channel.noise == 0
    assert resolve("referential", changes={"channel.signal": "vector"}).settings.channel.estimator == "direct"


def test_a_files_idle_setting_is_refused_unless_a_change_made_it_idle(tmp_path):
    shown = emcom.show("referential")
    assert resolve(written(tmp_path, shown), changes={"channel.estimator": "reinforce"})
    with pytest.raises(emcom.EmcomError, match="temperature would have no effect"):
        resolve(written(tmp_path, shown.replace('"gumbel"', '"reinforce"')))


def test_a_schedule_spans_the_run_unless_told_otherwise():
    changes = parse_assignments(["channel.temperature={start = 2.0, end = 0.5}", "train.updates=70"])
    assert resolve("referential", changes=changes).settings.channel.temperature == Schedule(start=2, end=0.5, over=70)


def test_typed_values_become_toml_values_or_stay_text():
    typed = ["a.b=3", "a.c=1e-3", "a.d=True", "a.e=lstm", "a.f=[1, 2]", "data.label=7", "data.name="]
    assert list(parse_assignments(typed).values()) == [3, 0.001, True, "lstm", [1, 2], "7", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[game", "not valid TOML"),
        ('base = "mine.toml"', "builds on itself"),
        ('base = "grouned"', "Did you mean 'grounded'"),
        ('base = "grounded"\n[chanel]\nvocab = 3', "Did you mean 'channel'"),
        ("[channel]\nvocab = 3", "names no game"),
        ('base = "grounded"\n[[when]]\nif.channel.estimatr = "dru"', "Did you mean 'channel.estimator'"),
        ('base = "grounded"\nwhen = 3', "needs a condition"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, text, message):
    with pytest.raises(emcom.EmcomError, match=message):
        resolve(written(tmp_path, text))


def test_every_rule_of_relevance_names_a_real_setting():
    assert all(key.split(".")[1] in SECTIONS[key.split(".")[0]].model_fields for key in NEEDS)
