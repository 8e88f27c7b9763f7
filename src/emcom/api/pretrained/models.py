"""Pretrained models, which are the only part of emcom that needs torch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32
from PIL import Image

from emcom.errors import EmcomError

DEFAULT_MODEL = "facebook/dinov2-small"


class Encoder(NamedTuple):
    prepare: Callable[[Image.Image], Float32[np.ndarray, "colours height width"]]
    encode: Callable[[Sequence[Float32[np.ndarray, "colours height width"]]], Float32[np.ndarray, "batch dims"]]


def torch_and_transformers() -> tuple[Any, Any]:
    try:
        import torch
        import transformers
    except ImportError as error:
        raise EmcomError(
            f"Embedding needs torch and transformers ({error}). Run: pip install torch transformers"
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return torch, transformers


def pretrained_place(name: str) -> str:
    return str(folder) if (folder := Path(name).expanduser()).is_dir() else name


@contextmanager
def loading(model: str, option: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, its client and the file formats each have errors of their own
        raise EmcomError(
            f"Cannot load the {model}: {shorten(str(error), 200)} "
            f"Check the name and the connection, or give a folder with safetensors weights as {option}."
        ) from None


def load_encoder(name: str) -> Encoder:
    """From the Hugging Face hub or a folder. Weights are read only as safetensors, and no code is taken along."""
    (torch, transformers), place = torch_and_transformers(), pretrained_place(name)
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    with loading(f"image model '{name}'", "--model"):
        processor = AutoImageProcessor.from_pretrained(place, trust_remote_code=False, backend="pil")
        model, loaded = transformers.AutoModel.from_pretrained(
            place, trust_remote_code=False, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
    # A missing weight is drawn at random. A classifier's checkpoint lacks only the pooler, which can be passed over.
    missing = sorted(loaded["missing_keys"])
    if needed := [key for key in missing if "pooler" not in key]:
        raise EmcomError(f"The model '{name}' lacks weights, such as {needed[0]}. Choose another --model.")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = getattr(model, "vision_model", model).to(device).eval()

    def prepare(image: Image.Image) -> np.ndarray:
        return processor(images=image, return_tensors="np")["pixel_values"][0]

    def encode(batch: Sequence[np.ndarray]) -> np.ndarray:
        try:
            with torch.inference_mode():
                output = network(pixel_values=torch.from_numpy(np.stack(batch)).to(device))
            pooled = None if missing else output.get("pooler_output")
            features = output["last_hidden_state"][:, 0] if pooled is None else pooled
        except (TypeError, ValueError, KeyError) as error:
            raise EmcomError(
                f"The model '{name}' does not turn each picture into one vector ({shorten(str(error), 100)}). "
                f"Choose an image encoder, such as {DEFAULT_MODEL}."
            ) from None
        return features.flatten(1).cpu().numpy().copy()

    return Encoder(prepare, encode)
