import pytest

from emcom.cli import main


@pytest.fixture(scope="session")
def tiny():
    """The one size that these tests train, so that they all share its compiled programs."""
    return {
        "game.attributes": 3,
        "game.values": 4,
        "game.distractors": 4,
        "channel.estimator": "gumbel",
        "channel.vocab": 6,
        "channel.length": 2,
        "channel.noise": 0.01,
        "agent.hidden": 16,
        "train.batch": 32,
        "train.eval_every": 1000,
        "train.eval_episodes": 1024,
    }


@pytest.fixture
def command(capsys):
    """Runs the command line, and gives its exit status and its two streams."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def snapshot():
    """Every file under a folder, with the time at which it was written."""
    return lambda folder: {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
