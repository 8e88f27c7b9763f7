"""PettingZoo, JaxMARL, trackers, data frames and notebooks."""

import html
import re
import shutil
import struct
import subprocess
import sys
import threading
import types
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from safetensors.numpy import load_file, save_file
from tensorboardX.proto.event_pb2 import Event

import emcom
from emcom.games.jaxmarl_environment import make_environment
from emcom.games.registry import built_in_games
from emcom.games.traffic.rules import GAS

RELAY = {"game.environment": "relay", "game.steps": 4}
SMALL = {
    "colour-digit": ("colour-digit-dial", {}),
    "doubles-pong": ("doubles-pong", {}),
    "flicker": ("flicker-dqn", {"game.steps": 3}),
    "grounded": ("grounded", {"game.steps": 3}),
    "guess-who": ("guess-who", {"game.faces": 4, "game.size": 16}),
    "hanabi": ("hanabi-small-bad", {}),
    "hats": ("hats-ddrqn", {}),
    "jaxmarl": ("jaxmarl", RELAY | {"game.options": {"space": "MultiDiscrete"}}),
    "levers": ("levers-commnet", {}),
    "matrix": ("matrix-bad", {}),
    "multimodal": ("multimodal", {}),
    "multistep-digit": ("multistep-digit-dial", {}),
    "negotiation": ("negotiation", {}),
    "pong": ("pong-idqn", {"game.steps": 3}),
    "switch": ("switch-dial", {}),
    "taxi": ("taxi-hrl", {"game.steps": 2}),
    "traffic": ("traffic-commnet", {}),
}


class Discrete(NamedTuple):
    n: int
    shape: tuple = ()


class MultiDiscrete(NamedTuple):
    num_categories: list
    shape: tuple


class Box(NamedTuple):
    low: float
    high: float
    shape: tuple


class Relay:
    """Follows JaxMARL's API. A scout sees a coin for two steps, a runner for three. Each is paid its action's sum."""

    agents = ("scout", "runner")

    def __init__(self, space="Discrete"):
        self.space = space

    def action_space(self, agent):
        return {
            "Discrete": (Discrete(2), Discrete(4)),
            "MultiDiscrete": (MultiDiscrete([2], (1,)), MultiDiscrete([3, 2], (2,))),
            "Box": (Box(0, 1, (1,)), Box(-4, 4, (2,))),
            "mixed": (Discrete(2), Box(0, 1, (1,))),
        }[self.space][self.agents.index(agent)]

    def get_avail_actions(self, state):
        if self.space != "Discrete":
            raise NotImplementedError
        return {"scout": jnp.ones(2), "runner": jnp.array([1, 1, 0, 1])}

    def get_obs(self, state):
        return {"scout": state[:1], "runner": jnp.full((2, 2), state[0])}

    def reset(self, key):
        state = jnp.array([jax.random.randint(key, (), 1, 3), 0])
        return self.get_obs(state), state

    def step_env(self, key, state, actions):
        assert all(actions[agent].shape == self.action_space(agent).shape for agent in self.agents)
        state = state.at[1].add(1)
        dones = {"scout": state[1] >= 2, "runner": state[1] >= 3, "__all__": state[1] >= 3}
        return self.get_obs(state), state, {agent: actions[agent].sum() for agent in self.agents}, dones, {}


@pytest.fixture
def stand_in(monkeypatch):
    library = types.ModuleType("jaxmarl")
    vars(library).update(__file__=__file__, registered_envs=["relay"], make=lambda name, **options: Relay(**options))
    monkeypatch.setitem(sys.modules, "jaxmarl", library)


def everyone(env, **action):
    return dict.fromkeys(env.agents, action)


@pytest.mark.parametrize(
    "kind", [kind for kind, game in built_in_games().items() if issubclass(game, emcom.SteppedGame)]
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_every_stepped_game_passes_pettingzoos_tests(kind, stand_in):
    recipe, changes = SMALL[kind]
    env = emcom.pettingzoo_env(recipe, set=changes)
    assert isinstance(env.table.game, built_in_games()[kind])
    parallel_api_test(env, num_cycles=8)
    parallel_seed_test(lambda: type(env)(env.table, recipe), num_cycles=3)
    assert all(env.observation_space(agent).contains(seen) for agent, seen in env.reset(seed=1)[0].items())


def test_only_the_next_visitor_hears_the_bulb_and_telling_ends_the_riddle():
    env = emcom.pettingzoo_env("switch-dial")
    before, _ = env.reset(seed=0)
    assert [seen["speaks"] for seen in before.values()] == [seen["observation"][0] for seen in before.values()]
    # Those outside the room may not tell.
    outsiders_tell = {agent: {"action": 1 - seen["speaks"], "message": [1]} for agent, seen in before.items()}
    after, *_ = env.step(outsiders_tell)
    assert [seen["heard"].tolist() for seen in after.values()] == [[seen["observation"][0]] for seen in after.values()]
    _, rewards, terminations, truncations, infos = env.step(everyone(env, action=1, message=[0]))
    assert (rewards["agent_0"], terminations["agent_0"], truncations["agent_0"]) == (-1, True, False)
    assert (env.agents, infos["agent_0"]["measures"]["score"]) == ([], -1)
    with pytest.raises(emcom.EmcomError, match="Call reset"):
        env.step({})


def test_rounds_of_talk_come_before_the_action():
    env = emcom.pettingzoo_env("levers-commnet")
    env.reset(seed=0)
    turn = {
        agent: {"action": seat, "message": np.full(env.action_space(agent)["message"].shape, seat / 10)}
        for seat, agent in enumerate(env.agents)
    }
    for number in range(env.table.hops):
        seen, rewards, *_ = env.step(turn)
        assert (seen["agent_0"]["round"], rewards["agent_0"]) == (number + 1, 0)
        assert seen["agent_0"]["heard"] == pytest.approx(np.mean([0.1, 0.2, 0.3, 0.4]))
    assert (env.step(turn)[1]["agent_0"], env.agents) == (1, [])


def test_an_endless_game_is_truncated():
    env = emcom.pettingzoo_env("pong-idqn", set=SMALL["pong"][1])
    env.reset(seed=0)
    ends = [[flags["agent_0"] for flags in env.step(dict.fromkeys(env.agents, 0))[2:4]] for _ in range(3)]
    assert ends == [[False, False], [False, False], [False, True]]


def test_a_seat_outlasts_its_cars():
    env = emcom.pettingzoo_env("traffic-commnet")
    history = [env.reset(seed=0)[0]]
    while env.agents:
        turn = {agent: env.action_space(agent).sample() | {"action": GAS} for agent in env.agents}
        history.append(env.step(turn)[0])
    assert len(history) == (env.table.hops + 1) * env.table.game.steps + 1
    cars = [sum(seen[agent]["new"] for seen in history[:: env.table.hops + 1]) for agent in env.possible_agents]
    assert max(cars) > 1
    empty = [seen for everyone_sees in history for seen in everyone_sees.values() if not seen["present"]]
    assert empty
    assert not any(seen["observation"].any() or seen["heard"].any() or seen["speaks"] for seen in empty)


def test_symbols_are_priced_and_nothing_follows_the_end_symbol(stand_in):
    channel = {"signal": "sequence", "vocab": 2, "length": 3, "cost": 0.25}
    env = emcom.pettingzoo_env("jaxmarl", set=RELAY | {"channel": channel}, by_speaker=True)
    env.reset(seed=0)
    seen, rewards, *_ = env.step(everyone(env, action=1, message=[2, 0, 1]))
    assert (seen["agent_1"]["heard"].tolist(), rewards["agent_0"]) == ([[0, 1, 0, 0, 0, 0], [0] * 6], 0.75)
    for wrong in ({}, everyone(env, action=9, message=[0, 0, 0]), everyone(env, action=0, message=[0])):
        with pytest.raises(emcom.EmcomError, match="of agent_0 is missing or does not fit"):
            env.step(wrong)
    # The scout has now finished.
    seen, *_ = env.step(everyone(env, action=1, message=[1, 1, 1]))
    assert (seen["agent_0"]["heard"].any(), seen["agent_1"]["heard"].any()) == (True, False)


def test_a_one_shot_game_is_no_environment():
    with pytest.raises(emcom.EmcomError, match="one-shot"):
        emcom.pettingzoo_env("referential")


def test_unequal_agents_are_padded_masked_and_kept_from_what_is_hidden(stand_in):
    def first_sight(**game):
        env = emcom.pettingzoo_env("jaxmarl", set=RELAY | {"game": game, "channel.signal": "none"})
        return env.reset(seed=0)[0].values()

    seen = first_sight(hidden={"runner": [0, 3]})
    assert [(each["observation"] > 0).tolist() for each in seen] == [[1, 0, 0, 0], [0, 1, 1, 0]]
    assert [each["action_mask"].tolist() for each in seen] == [[1, 1, 0, 0], [1, 1, 0, 1]]
    parts = first_sight(options={"space": "MultiDiscrete"})
    assert [np.sum(each["action_mask"], 1).tolist() for each in parts] == [[2, 1], [3, 2]]


def test_real_actions_are_stretched_over_their_bounds(stand_in):
    changes = {"game.options": {"space": "Box"}, "channel.signal": "none", "learner.action_noise": 0.1}
    env = emcom.pettingzoo_env("jaxmarl", set=RELAY | changes)
    env.reset(seed=0)
    assert env.step({"agent_0": [0.0, 9.0], "agent_1": [-0.25, 9.0]})[1] == {"agent_0": 0.5, "agent_1": -1 + 4}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"game.environment": "os:system"}, "no environment 'os:system'"),
        ({"game.options": {"spase": 1}}, "spase.*Check game.options"),
        ({"game.options": {"space": "mixed"}}, "all are discrete"),
        ({"game.hidden": {"runer": [0]}}, "Did you mean 'runner'"),
        ({"game.hidden": {"scout": [1]}}, "from 0 to 0"),
    ],
)
def test_mistakes_about_an_environment_are_explained(stand_in, tmp_path, changes, message):
    with pytest.raises(emcom.EmcomError, match=message):
        emcom.train("jaxmarl", set=RELAY | changes, out=tmp_path / "run")


def test_the_real_speaker_is_cut_off_and_the_world_lasts_as_long_as_asked():
    pytest.importorskip("jaxmarl")
    env = emcom.pettingzoo_env("jaxmarl", set={"game.steps": 30, "channel.signal": "none"})
    parallel_api_test(env, num_cycles=3)

    def listeners_views(said):
        env.reset(seed=0)
        return [env.step({"agent_0": said, "agent_1": 1})[0]["agent_1"]["observation"] for _ in range(30)]

    assert np.array_equal(listeners_views(0), listeners_views(2))
    assert env.agents == []


def test_loading_the_real_library_prints_nothing():
    pytest.importorskip("jaxmarl")
    script = "from emcom.games.jaxmarl import JaxMarl; print(JaxMarl().agents)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n"


@pytest.mark.parametrize(
    ("module", "use"),
    [
        ("pettingzoo", lambda: emcom.pettingzoo_env("switch-dial")),
        ("jaxmarl", lambda: emcom.train("jaxmarl")),
        ("tensorboardX", lambda: emcom.train("matrix-bad", tensorboard="logs")),
    ],
)
def test_a_missing_extra_is_named_before_anything_is_written(monkeypatch, tmp_path, module, use):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    make_environment.cache_clear()
    with pytest.raises(emcom.EmcomError, match=f"pip install {module}"):
        use()
    assert not any(tmp_path.iterdir())


class Tracked(NamedTuple):
    run: emcom.Run
    points: list
    logs: object


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    """Stopped between two points of the curves, resumed with nothing to do, and then extended."""
    folder, points = tmp_path_factory.mktemp("tracked"), []

    def note(seed, update, metrics):
        assert threading.current_thread() is threading.main_thread()
        points.append((seed, update, metrics["score"]))

    options = {"callback": note, "tensorboard": folder / "logs", "quiet": True}
    changes = {"train.eval_every": 2, "train.eval_episodes": 256}
    run = emcom.train("flicker-dqn", seeds=[3, 7], updates=3, set=changes, out=folder / "run", **options)
    emcom.resume(run.path, **options)
    return Tracked(run.resume(6, **options), points, folder / "logs")


def logged_scores(folder):
    scores = []
    for path in sorted(folder.iterdir()):
        records = path.read_bytes()
        while records:
            # A length and its checksum, then the event and its checksum.
            end = 12 + struct.unpack("<Q", records[:8])[0]
            event, records = Event.FromString(records[12:end]), records[end + 4 :]
            scores += [(event.step, value.simple_value) for value in event.summary.value if value.tag == "score"]
    return scores


def test_trackers_get_each_point_once(tracked):
    assert [point[:2] for point in tracked.points] == [(seed, at) for at in (0, 2, 3, 4, 6) for seed in (3, 7)]
    curves = pd.DataFrame(tracked.run.curves)
    assert [point[2] for point in tracked.points if point[1] != 3] == curves["score"].tolist()
    assert logged_scores(tracked.logs / "run" / "seed-7") == [point[1:] for point in tracked.points if point[0] == 7]


def test_exported_logs_hold_the_curves(tracked, command, tmp_path):
    export = ("export", tracked.run.path, "--format", "tensorboard", "--out", tmp_path)
    assert [command(*export)[0], command(*export)[0], command(*export, "--overwrite")[0]] == [0, 2, 0]
    curves = pd.DataFrame(tracked.run.curves).query("seed == 3")
    assert logged_scores(tmp_path / "run" / "seed-3") == list(zip(curves["update"], curves["score"], strict=True))


def test_a_tracker_that_cannot_work_is_refused_at_once(tracked):
    with pytest.raises(emcom.EmcomError, match="Give a function"):
        tracked.run.resume(callback="wandb")
    with pytest.raises(emcom.EmcomError, match="is a file"):
        tracked.run.resume(tensorboard=tracked.run.path / "run.json" / "logs")


def test_episodes_make_a_data_frame(tracked):
    frame = pd.DataFrame(tracked.run.episodes)
    assert (len(frame), frame["seed"].unique().tolist(), set(frame["message"])) == (2 * 256 * 10, [3, 7], {""})
    episodes = frame.groupby(["seed", "episode"])
    assert episodes["reward"].sum().tolist() == episodes["episode_score"].first().tolist()


def test_episodes_spell_messages_and_leave_out_agents_that_are_not_in_play(tracked, tmp_path):
    run = emcom.load(shutil.copytree(tracked.run.path, tmp_path / "run"))
    arrays = {
        name: array[:1, :1, :3].copy() for name, array in load_file(run.folder.episodes_path).items() if array.ndim > 2
    }
    arrays["messages"] = np.array([[4, 7], [2, -1], [1, 1]]).reshape(1, 1, 3, 1, 2)
    arrays["actions"] = np.arange(6.0).reshape(1, 1, 3, 1, 2)
    arrays["spoke"][:], arrays["active"][:, :, 2] = True, False
    save_file(arrays, run.folder.episodes_path)
    assert (run.episodes["message"].tolist(), run.episodes["action_1"].tolist()) == (["4 7", "2"], [1, 3])
    run.folder.episodes_path.write_text("cut short")
    with pytest.raises(emcom.EmcomError, match="damaged"):
        _ = run.episodes


def test_a_notebook_gets_the_report_in_a_sandbox_and_neither_that_nor_episodes_need_jax(tracked):
    frame = re.fullmatch(
        r'<iframe [^>]*sandbox="allow-scripts"[^>]*srcdoc="([^"<]*)"></iframe>', tracked.run._repr_html_()
    )
    assert html.unescape(frame[1]) == tracked.run.folder.report_path.read_text()
    script = (
        "import sys, emcom; run = emcom.load(sys.argv[1]); run.episodes, run._repr_html_(); print('jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tracked.run.path], text=True) == "False\n"
