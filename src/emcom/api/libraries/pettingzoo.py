"""Opens a recipe's game and channel to PettingZoo's users."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emcom.api.start import plan_run
from emcom.errors import EmcomError

if TYPE_CHECKING:
    from emcom.api.libraries.parallel_env import GameEnv


def pettingzoo_env(
    recipe: str | Path,
    *,
    data: Any = None,
    preset: str | None = None,
    set: Mapping[str, Any] | None = None,
    by_speaker: bool | None = None,
) -> "GameEnv":
    """A stepped game with its channel, as a PettingZoo parallel environment.

    Args:
        recipe: As in `emcom.train`, and so are `data`, `preset` and `set`.
        by_speaker: Whether an agent hears each speaker apart, or their mean. By default, as the recipe's agents do.
    """
    try:
        import pettingzoo  # noqa: F401
    except ImportError as error:
        raise EmcomError(f"This needs PettingZoo ({error}). Run: pip install pettingzoo") from None
    plan = plan_run(recipe, data=data, seeds=[0], updates=None, preset=preset, set=set)

    import jax.numpy as jnp

    from emcom.api.libraries.parallel_env import GameEnv
    from emcom.core.game import SteppedGame
    from emcom.play.outsiders import Table
    from emcom.training.compiling import as_inputs, at_update, use_compile_cache

    arena, settings, name = plan.experiment.arena, plan.experiment.settings, plan.info["recipe"]
    if not isinstance(arena.game, SteppedGame):
        raise EmcomError(f"{name} is a one-shot game, which has no steps to take. Choose one such as switch-dial.")
    if by_speaker is None:
        agent = plan.info["settings"]["agent"] | {"kind": settings.agent.kind}
        by_speaker = (
            agent["kind"] == "modular"
            or agent.get("tallies")
            or (agent["kind"] == "commnet" and agent.get("attention"))
        )
    use_compile_cache()
    table = Table(arena.game, arena.channel, bool(by_speaker))
    return GameEnv(at_update(as_inputs(table), jnp.asarray(settings.train.updates)), name)
