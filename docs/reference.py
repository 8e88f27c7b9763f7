"""Prints reference.md, from the settings and the public names. `make site` runs it, and a test checks the page."""

import inspect
import json

import emcom
from emcom.settings.relevance import NEEDS
from emcom.settings.sections import SECTIONS
from emcom.settings.show import shared_comments


def settings(section):
    comments, rows = (
        shared_comments(),
        [f"### `[{section}]`\n", "| Setting | Default | Meaning | Needs |", "|---|---|---|---|"],
    )
    for name, default in SECTIONS[section]().model_dump(mode="json").items():
        needs = "; ".join(need.description for need in NEEDS.get(f"{section}.{name}", ()))
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
        rows.append(f"| `{name}` | {shown} | {comments[f'{section}.{name}']} | {needs} |")
    return "\n".join(rows)


def entry(name, thing):
    arguments = ""
    if inspect.isfunction(thing):
        given = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
        arguments = inspect.Signature([each.replace(annotation=each.empty) for each in given])
    return f"- `{name}{arguments}`: {inspect.cleandoc(thing.__doc__).splitlines()[0]}"


def members(owner):
    public = {name: each for name, each in vars(owner).items() if name[0] != "_" and each.__doc__}
    return "\n".join([f"### `{owner.__name__}`\n", *(entry(name, each) for name, each in public.items())])


def page():
    blocks = [
        "# Reference",
        "`make site` generates this page from the source, so do not edit it.",
        "## Settings",
        "These are the defaults under any recipe's own. A setting has an effect only where its needs are met. Each "
        "game has settings of its own, which `emcom show RECIPE` lists.",
        *map(settings, SECTIONS),
        "## Python",
        "`help(emcom.train)` and so on say more.",
        "\n".join(entry(f"emcom.{name}", getattr(emcom, name)) for name in sorted(emcom.__all__, key=str.swapcase)),
        *map(members, (emcom.Run, emcom.Sweep)),
    ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    print(page(), end="")
