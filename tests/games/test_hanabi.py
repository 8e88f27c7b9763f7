"""Hanabi's rules against an independent implementation, and against faults seen in others."""

import functools
import json

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
import pytest

import emcom
from emcom.core.rollout import advance
from emcom.data.hanab_live import record_text
from emcom.games.hanabi.game import Hanabi
from emcom.games.hanabi.records import to_record

SMALL = {"colours": 2, "hand": 2, "tokens": 3, "lives": 1}
STANDARD = Hanabi()
step = eqx.filter_jit(lambda game, state, move: game.step(state, jnp.full(game.agents, move), None))


@functools.cache
def games(count, **settings):
    """A third at random, a third by rule, and a third by a player that sees its hand and so gets far."""
    game = Hanabi(**settings)

    def play(key, style):
        def turn(carry, key):
            state, running = carry
            actions = jnp.stack([policy(state, key) for policy in game.policies().values()])[style]
            after, rewards, still = advance(game, state, running, actions, key)
            return (after, still), (running, actions.sum(), game.moves(state), rewards[0], after.table)

        first = game.reset(key)
        return first.deck, jax.lax.scan(turn, (first, jnp.asarray(True)), jax.random.split(key, game.steps))[1]

    keys = jax.random.split(jax.random.key(0, impl="philox4x32"), count)
    return game, jax.device_get(jax.jit(jax.vmap(play))(keys, jnp.arange(count) % 3))


@pytest.mark.parametrize(
    ("count", "settings"),
    [
        (1200, {}),
        (600, {"agents": 4}),
        (600, {"agents": 3, "colours": 3, "ranks": 4, "hand": 2, "tokens": 2, "lives": 1}),
    ],
    ids=str,
)
def test_games_agree_move_for_move_with_open_spiel(count, settings):
    game, (decks, (running, moves, legal, rewards, tables)) = games(count, **settings)
    names = ("players", "colors", "ranks", "hand_size", "max_information_tokens", "max_life_tokens")
    theirs = pyspiel.load_game("hanabi", dict(zip(names, game.rules, strict=True)))
    for row, deck in enumerate(decks):
        state, cards, turns = theirs.new_initial_state(), iter(deck.tolist()), running[row].sum()
        for turn in range(turns):
            while state.is_chance_node():
                state.apply_action(next(cards))
            assert state.legal_actions() == np.flatnonzero(legal[row, turn]).tolist()
            state.apply_action(moves[row, turn])
            assert state.returns()[0] == rewards[row, : turn + 1].sum()
        assert state.is_terminal()
        assert f"Life tokens: {tables.lives[row, -1]}\nInfo tokens: {tables.tokens[row, -1]}" in str(state)
    ends = tables.lives[:, -1] == 0, tables.fireworks[:, -1].sum(1) == game.rules.kinds
    assert all(0 < end.mean() < 0.5 for end in ends), "games must end in every way"


def test_scripted_players_score_as_such_players_are_known_to():
    scores = games(1200)[1][1][3].sum(1)
    assert scores[0::3].mean() < 0.1 < 15 < scores[1::3].mean() < 18 < 24.5 < scores[2::3].mean()


def test_a_third_strike_ends_the_game_at_once_and_both_scores_are_reported():
    playable = [*range(10), 10, 11]
    rest = STANDARD.rules.cards.tolist()
    for card in (drawn := [*playable, 24, 19, 14]):
        rest.remove(card)
    # Each plays its oldest card, so the first ten come from the two hands in turn.
    state = STANDARD.dealt_from(jnp.array([*drawn[0:10:2], *drawn[1:10:2], *drawn[10:], *rest]))
    ended = []
    for _ in drawn:
        state, _, done = step(STANDARD, state, np.int32(5))
        ended.append(bool(done))
    assert ended == [False] * 14 + [True]
    measures = STANDARD.measure(state, None)
    assert (measures["score"], measures["strict_score"], measures["lenient_score"]) == (0, 0, 12)
    assert Hanabi(scoring="lenient").measure(state, None)["score"] == 12


def test_masks_follow_the_numbering_and_a_fresh_deal_shows_no_fireworks():
    state = STANDARD.dealt_from(jnp.array(STANDARD.rules.cards))
    assert list(STANDARD.commands(state)) == [*(f"play {n}" for n in "12345"), "hint red", "hint 3", "hint 4", "hint 5"]
    assert list(STANDARD.commands(state).values()) == [5, 6, 7, 8, 9, 10, 17, 18, 19]
    assert STANDARD.moves(state._replace(table=state.table._replace(tokens=0))).tolist() == [True] * 10 + [False] * 10
    public = eqx.filter_jit(Hanabi.public)
    assert not public(STANDARD, state)[:25].any()
    assert public(STANDARD, step(STANDARD, state, np.int32(5))[0])[:25].tolist() == [1] + [0] * 24


@pytest.mark.parametrize("settings", [{"agents": 3}, SMALL | {"belief": "exact"}], ids=str)
def test_no_view_depends_on_the_players_own_cards_or_on_the_deck(settings):
    game = Hanabi(**settings)

    def views(key):
        state = game.reset(key)
        for _ in range(2):
            state = game.step(state, game.policies()["rules"](state, key), key)[0]
        hands = state.table.hands
        swapped = hands._replace(cards=hands.cards.at[0].set(state.deck[-game.hand :]))
        other = state._replace(table=state.table._replace(hands=swapped), deck=state.deck[::-1])
        return [(game.public(each), game.private(each), game.observe(each)) for each in (state, other)]

    usual, other = jax.jit(jax.vmap(views))(jax.random.split(jax.random.key(0, impl="philox4x32"), 32))
    assert jax.tree.all(jax.tree.map(np.array_equal, usual[:2], other[:2]))
    mover = 2 % game.agents
    assert np.allclose(usual[2][1][:, mover], usual[1].view)
    assert (usual[2][1] != other[2][1]).any((0, 2)).tolist() == [seat != mover for seat in range(game.agents)]


@pytest.mark.parametrize(("name", "moves", "score"), [("example_game", 55, 25), ("no_variant", 53, 23)])
def test_real_games_replay(name, moves, score, shared_data):
    game = emcom.replay_hanabi(shared_data / "hanabi" / f"{name}.json")
    assert (len(game.moves), game.strict_score, game.finished) == (moves, score, True)


def written(tmp_path, change=lambda game: None, row=1):
    _, (decks, (running, moves, _, rewards, _)) = games(1200)
    game = json.loads(record_text(to_record(STANDARD, decks[row], moves[row, running[row]])))
    change(game)
    (tmp_path / "game.json").write_text(json.dumps(game), encoding="utf-8-sig")
    return tmp_path / "game.json", rewards[row].sum()


def as_version_4(game):
    def action(type, target, value):
        clue = {"type": "clue", "target": target, "clue": {"type": "rank", "value": value}}
        colour = {"type": "colorClue", "target": target, "colorIndex": value}
        return [{"type": "play", "order": target}, {"type": "discard", "order": target}, colour, clue][type]

    game["playerNames"], game["options"] = game.pop("players"), {"variantName": "No Variant"}
    game["actions"] = [*(action(**each) for each in game["actions"]), {"type": "gameOver"}]


def second_starts(game):
    game["deck"][:10], game["options"]["startingPlayer"] = game["deck"][5:10] + game["deck"][:5], 1
    for action in game["actions"]:
        target = action["target"]
        action["target"] = 1 - target if action["type"] > 1 else (target + 5) % 10 if target < 10 else target


def old_suit_key(game):
    game["deck"] = [{"suit": card["suitIndex"], "rank": card["rank"]} for card in game["deck"]]


@pytest.mark.parametrize("ending", [{"type": 4, "target": 1, "value": 3}, {"type": 5, "target": -1, "value": 10}])
def test_a_game_ended_by_a_player_or_a_vote_replays_up_to_there(ending, tmp_path):
    whole = emcom.replay_hanabi(written(tmp_path)[0])
    game = emcom.replay_hanabi(written(tmp_path, lambda game: game.update(actions=[*game["actions"][:9], ending]))[0])
    assert (game.moves, game.finished) == (whole.moves[:9], False)


@pytest.mark.parametrize("change", [lambda game: None, as_version_4, second_starts, old_suit_key])
def test_an_exported_game_replays_to_its_score(change, tmp_path, command):
    path, score = written(tmp_path, change)
    status, output, _ = command("replay", path, "--json")
    assert (status, json.loads(output)["strict_score"], json.loads(output)["finished"]) == (0, score, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda game: game["options"].update(variant="Rainbow (6 Suits)"), r"variant 'Rainbow \(6 Suits\)'"),
        (lambda game: game["options"].update(oneExtraCard=True), "option oneExtraCard"),
        (lambda game: game.update(options={}, variant="Rainbow (5 Suits)"), "variant 'Rainbow"),
        (lambda game: game["deck"].append({"suitIndex": 2, "rank": 5}), "has 2 of suit 2 and rank 5, not 1"),
        (lambda game: game["deck"][3].pop("suitIndex"), "lacks 'suitIndex'"),
        (lambda game: game["actions"][0].pop("target"), "lacks 'target'"),
        (lambda game: game["actions"][0].update(type=6), 'no action such as {"type": 6'),
        (lambda game: game.pop("actions"), "lacks 'actions'"),
        (lambda game: game["actions"].insert(0, {"type": 1, "target": 0}), "Move 1 .* do not allow"),
        (lambda game: game["actions"].append({"type": 0, "target": 49}), "over by then"),
        (lambda game: game["deck"][0].update(rank="one"), "no whole number"),
    ],
)
def test_other_games_are_refused_by_name(change, message, tmp_path):
    with pytest.raises(emcom.EmcomError, match=message):
        emcom.replay_hanabi(written(tmp_path, change)[0])
