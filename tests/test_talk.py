"""`emcom talk`, with piped input."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emcom.cli import main
from emcom.errors import EmcomError
from emcom.probes.messages import spell
from emcom.probes.talking.conversation import conversation


@pytest.fixture
def talk(monkeypatch, capsys):
    """Pipes lines in, and gives the reply to each."""

    def run_command(run, *lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
        with pytest.raises(SystemExit, match="0"):
            main(["talk", str(run.path)])
        return [turn.partition("\n")[2] for turn in capsys.readouterr().out.split("\n> ")[1:]]

    return run_command


def test_both_sides_of_a_referential_game(referential_run, talk):
    message = spell(referential_run.speak([[1, 2, 3]])[0])
    said, named, heard = talk(referential_run, "say 1 2 3", "a1=1, a2=2, a3=3", f"hear {message}", "quit", "1")
    assert said == named == f"The speaker says: {message or 'nothing'}\n{heard.rstrip()}"
    picked = referential_run.experiment.objects.attributes[referential_run.listen([message]).choices[0]]
    assert heard.splitlines()[1].endswith("a1={}, a2={}, a3={}".format(*picked))


def test_mistakes_do_not_end_it(referential_run, talk):
    replies = talk(referential_run, "999", "say", "a9=1", "[bold]\x1b[2J", "say row 64", "random")
    expected = ["not a symbol", "Put a meaning", "no attribute", "[bold]", "no row 64", "The speaker says"]
    assert [words in reply for words, reply in zip(expected, replies, strict=True)] == [True] * 6
    assert "\x1b" not in "".join(replies)


@given(st.lists(st.sampled_from(["say", "hear", "row", "a1", "=", ",", " ", "1", "-", "x", ".", "[", "²"])))
def test_any_line_gets_a_reply_or_a_plain_error(referential_run, parts):
    try:
        reply = conversation(referential_run.probe()).reply("".join(parts))
    except EmcomError as mistake:
        reply = [str(mistake)]
    assert bool(reply) == bool("".join(parts).strip())


def test_the_switch_riddle(switch_run, talk):
    forced, said = talk(switch_run, "1", "day=1")
    assert [line.split()[0] for line in forced.splitlines()[2:]] == ["wait", "tell"]
    assert f"%  {switch_run.speak([{'day': '1'}])[0][0]}" in said


def test_the_grounded_world(grounded_run, talk):
    forced, said = talk(grounded_run, "3x5", "say red")
    assert forced.count("landmark=") == 3
    assert "the agent says" in said
