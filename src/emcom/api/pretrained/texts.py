"""Turns the classes' descriptions into a pretrained model's vectors, one for each token."""

from dataclasses import replace

import numpy as np

from emcom.api.pretrained.models import loading, pretrained_place, torch_and_transformers
from emcom.data.descriptions import MOST_WORDS, class_descriptions
from emcom.data.objects import Objects

_BATCH = 64


def with_word_vectors(objects: Objects, name: str) -> Objects:
    """The vectors are kept with the objects, so that the run never needs the model again."""
    texts, (torch, transformers), place = class_descriptions(objects), torch_and_transformers(), pretrained_place(name)
    with loading(f"text model '{name}'", "data.text_model"), torch.inference_mode():
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(place, trust_remote_code=False, use_safetensors=True).eval()
        tokens = tokenizer(list(texts), padding=True, truncation=True, max_length=MOST_WORDS, return_tensors="pt")
        batches = ({key: part[at : at + _BATCH] for key, part in tokens.items()} for at in range(0, len(texts), _BATCH))
        states = torch.cat([model(**batch).last_hidden_state for batch in batches]).float().numpy()
    there = tokens["attention_mask"].numpy() > 0
    vectors = states[there] - states[there].mean(0)
    words = (there.cumsum().reshape(there.shape) * there).astype(np.int32)
    notes = (*objects.notes, f"The descriptions are encoded by {name.rstrip('/').rpartition('/')[2]}.")
    return replace(objects, words=words, word_vectors=vectors / (vectors.std() or 1), notes=notes)
