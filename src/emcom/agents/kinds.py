"""The built-in agents, under the values of `agent.kind`."""

from typing import Any

from emcom.agents.one_shot.obverter import Obverters
from emcom.agents.one_shot.pair import Partners
from emcom.agents.stepped.actor import Actor
from emcom.agents.stepped.commnet import CommNet
from emcom.agents.stepped.hierarchy import Hierarchy
from emcom.agents.stepped.modular import Modular
from emcom.agents.stepped.questioning import questioners
from emcom.agents.stepped.recurrent import Recurrent

AGENTS: dict[str, Any] = {
    "pair": Partners,
    "obverter": Obverters,
    "recurrent": Recurrent,
    "modular": Modular,
    "commnet": CommNet,
    "hierarchy": Hierarchy,
    "questioning": questioners,
    "actor": Actor,
}
