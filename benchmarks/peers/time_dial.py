"""Times minqi/learning-to-communicate-pytorch. Run by an interpreter in which its modules are importable."""

import argparse
import contextlib
import io
import json
import time
from pathlib import Path

import main as dial
import torch


class Finished(Exception):
    pass


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--target", type=float, help="stop at this share of the oracle, over five tests in a row")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    settings = json.loads((Path(dial.__file__).parent / "config" / "switch_3_dial.json").read_text())
    settings = dial.init_opt(dial.DotDic(settings))
    game = dial.create_game(settings)
    shares, start = [], time.perf_counter()

    def after_test(update, share):
        # One test is only 32 episodes, which a silent policy can ace by luck.
        shares.append(share)
        seconds = time.perf_counter() - start
        solved = bool(options.target) and sum(shares[-5:]) / 5 >= options.target
        if solved or seconds > options.seconds:
            raise Finished({"episodes_per_s": (update + 1) * settings.bs / seconds, "solved": solved})

    try:
        with contextlib.redirect_stdout(io.StringIO()):
            dial.Arena(settings, game).train(dial.create_agents(settings, game), test_callback=after_test)
    except Finished as result:
        print(json.dumps(result.args[0]))


if __name__ == "__main__":
    main()
