"""Drawn faces with known traits, and descriptions of them."""

import itertools

import numpy as np
from jaxtyping import Int, UInt8

from emcom.data.objects import Objects

_HAIR = {"black": (25, 25, 30), "blond": (240, 210, 90), "ginger": (200, 80, 25), "grey": (175, 175, 180)}
_SKIN = {"pale": (255, 222, 200), "tanned": (205, 150, 100), "dark": (120, 78, 50)}
_SHIRT = {"blue": (40, 90, 220), "green": (30, 160, 80), "purple": (150, 60, 180), "white": (245, 245, 245)}
TRAITS = {
    "hair": tuple(_HAIR),
    "skin": tuple(_SKIN),
    "shirt": tuple(_SHIRT),
    "hat": ("no hat", "hat"),
    "glasses": ("no glasses", "glasses"),
    "beard": ("no beard", "beard"),
    "mouth": ("frowning", "smiling"),
}
_KINDS = np.array(list(itertools.product(*(range(len(values)) for values in TRAITS.values()))), np.int32)
MOST_PEOPLE = len(_KINDS)
_SHIFT, _GRAIN = 0.04, 12


def draw_faces(
    traits: Int[np.ndarray, "faces traits"], size: int, random: np.random.RandomState | None = None
) -> UInt8[np.ndarray, "faces size size 3"]:
    """With `random`, each is shifted, lit and grained in its own way, on its own background."""
    count, pixels = len(traits), (np.arange(size) + 0.5) / size
    shifts = random.uniform(-_SHIFT, _SHIFT, (2, count, 1, 1)) if random else np.zeros((2, count, 1, 1))
    x, y = np.abs(pixels[None, None] - 0.5 + shifts[0]), pixels[None, :, None] + shifts[1]
    hair, skin, shirt = (np.array([*each.values()])[traits[:, at]] for at, each in enumerate((_HAIR, _SKIN, _SHIRT)))
    hat, glasses, beard, smiles = traits[:, 3:].T[..., None, None] > 0
    head, eye = np.hypot(x / 0.29, (y - 0.52) / 0.32) < 1, np.hypot(x - 0.125, y - 0.46)
    lips = np.where(smiles, 0.72 - 4.5 * x**2, 0.63 + 4.5 * x**2)
    layers = [
        (np.hypot(x / 0.47, (y - 1.05) / 0.26) < 1, shirt),
        ((np.hypot(x / 0.38, (y - 0.45) / 0.37) < 1) & (y < 0.62), hair),
        (head & (y > 0.3), skin),
        (beard & (np.hypot(x / 0.27, (y - 0.62) / 0.3) < 1) & (y > 0.77 - 2 * x**2), hair),
        (glasses & (eye < 0.115), (20, 20, 20)),
        (glasses & (eye < 0.08), (170, 225, 255)),
        (eye < 0.035, (20, 20, 20)),
        ((x < 0.15) & (np.abs(y - lips) < 0.033), (170, 10, 40)),
        (hat & (y > 0.03) & (y < 0.25) & (x < np.where(y > 0.18, 0.44, 0.25)), (215, 30, 50)),
    ]
    picture: np.ndarray = np.empty((count, size, size, 3), np.float32)
    picture[:] = random.uniform(90, 160, (count, 1, 1, 3)) if random else (125, 150, 160)
    for covered, colour in layers:
        np.copyto(picture, np.reshape(colour, (-1, 1, 1, 3)), where=covered[..., None])
    if random:
        picture = picture * random.uniform(0.85, 1.1, (count, 1, 1, 1)) + random.normal(0, _GRAIN, picture.shape)
    return picture.clip(0, 255).astype(np.uint8)


def describe(traits: Int[np.ndarray, " traits"]) -> str:
    """No word stands for two traits, so the bag of words loses nothing."""
    hair, skin, shirt, *extras, mouth = (values[code] for values, code in zip(TRAITS.values(), traits, strict=True))
    worn = "".join(f", {extra}" for extra in extras if not extra.startswith("no "))
    return f"{mouth}, {hair} hair, {skin} skin, {shirt} shirt{worn}"


def generated_faces(people: int, looks: int, size: int, withheld: Int[np.ndarray, " rows"]) -> Objects:
    """Different people with so many pictures each. The first picture of all comes first, and then the second."""
    # RandomState's stream is frozen, so a resumed run gets the same faces.
    random = np.random.RandomState(0)
    traits = np.tile(_KINDS[random.permutation(MOST_PEOPLE)[:people]], (looks, 1))
    digits = len(str(people))
    return Objects(
        features=None,
        pictures=draw_faces(traits, size, random if looks > 1 else None),
        attributes=traits,
        attribute_names=tuple(TRAITS),
        value_names=tuple(TRAITS.values()),
        binned=(False,) * len(TRAITS),
        held_out=np.isin(np.arange(len(traits)), withheld),
        labels=tuple(f"person {person + 1:0{digits}}" for person in range(people)) * looks,
        captions=tuple(map(describe, traits[:people])) * looks,
        notes=(f"The faces are drawn, {size} pixels a side, from {len(TRAITS)} traits.",),
    )
