"""The arithmetic of matrix products that an episode needs. Run by itself, it prints the machine's peak rate."""

import json
import math
import time

import equinox as eqx
import jax
import numpy as np
from jax.extend.core import Jaxpr, jaxprs_in_params
from jax.interpreters.partial_eval import dce_jaxpr

from emcom.settings.resolve import resolve
from emcom.training.compiling import as_inputs
from emcom.training.experiment import Experiment
from emcom.training.programs import train_chunk
from emcom.training.trainer import fresh_seeds


def peak() -> float:
    square, matrix = jax.jit(lambda a: a @ a), jax.device_put(np.ones((1024, 1024), np.float32))

    def once() -> float:
        start = time.perf_counter()
        square(matrix).block_until_ready()
        return time.perf_counter() - start

    return 2 * 1024**3 / min(once() for _ in range(50))


def operations(program: Jaxpr) -> int:
    """Of the matrix products. The loop over updates counts once, and a choice as its cheapest branch."""
    total = 0
    for step in program.eqns:
        inner = [operations(each) for each in jaxprs_in_params(step.params)]
        if step.primitive.name == "dot_general":
            summed = (step.invars[0].aval.shape[axis] for axis in step.params["dimension_numbers"][0][0])
            total += 2 * step.outvars[0].aval.size * math.prod(summed)
        else:
            total += min(inner) if step.primitive.name == "cond" else sum(inner) * step.params.get("length", 1)
    return total


def an_episode(recipe: str) -> float:
    experiment, bound = Experiment.build(resolve(recipe).settings), np.asarray(0, np.int32)
    batch = experiment.settings.train.batch
    given = experiment.inputs, as_inputs(experiment.learner), batch, fresh_seeds(experiment, [0]), bound, bound
    program = eqx.filter_make_jaxpr(train_chunk)(*given)[0].jaxpr
    return operations(dce_jaxpr(program, [True] * len(program.outvars))[0]) / batch


if __name__ == "__main__":
    print(json.dumps({"operations": peak()}))
