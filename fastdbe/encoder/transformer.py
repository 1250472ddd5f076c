"""Vectors of uses from the middle layers of a pretrained transformer."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from fastdbe.support.errors import InputError
from fastdbe.support.extras import require

REACH = 12  # words read on each side of a use
LONGEST_SIDE = 160  # characters, for scripts without spaces
# The two layers that are summed, as shares of the depth. Later ones turn to predicting the word.
LAYERS = 0.5, 0.64
BATCH_PIECES, MOST_PIECES = 384, 256
SMOOTHING = 0.45
# Any prose serves to measure the coordinates, since the huge ones are the same in every text.
_SAMPLE = (
    "When the river rose in 1874, the miller moved his family to the old school on the hill. "
    "Nobody had expected such a wet spring; bread grew dear, and the council argued for weeks "
    "about who should pay for a new bridge. Doctors warned of fever. A young engineer, who had "
    "studied steam engines and electric light abroad, drew her plans by candle, sang while she "
    "worked, and sent them to the newspaper. Today tourists cross it with their phones held high, "
    "buy cheese at the market, and ask politely why the church clock is always ten minutes slow."
)
_SIDE = re.compile(rf"\S*(?:\s+\S+){{0,{REACH}}}")


def window(text: str, start: int, end: int) -> tuple[str, int, int]:
    """The words round a use, and its place among them.

    >>> window("a " * 20 + "(mask)", 41, 45)
    ('a a a a a a a a a a a a (mask)', 25, 29)
    """
    sides = text[max(start - LONGEST_SIDE, 0) : start][::-1], text[end : end + LONGEST_SIDE]
    before, after = (re.sub(r"\s+", " ", _SIDE.findall(side)[0]) for side in sides)
    return before[::-1] + text[start:end] + after, len(before), len(before) + end - start


class Transformer:
    """A function from (texts, starts, ends) to the standardised mean of each use's pieces.

    The layers above the last one that is read are never loaded. On an x86 processor, the products
    are taken in 8-bit integers.
    """

    def __init__(self, name: str):
        self._torch = torch = require("torch", "An encoder", "encoder")
        library = require("transformers", "An encoder", "encoder")
        source = {"pretrained_model_name_or_path": name, "trust_remote_code": False}
        with _quiet(library):
            try:
                config = library.AutoConfig.from_pretrained(**source)
                if config.is_encoder_decoder:
                    raise ValueError("it has a decoder; take a model such as BERT or XLM-R")
                self._layers = [max(round(part * config.num_hidden_layers), 1) for part in LAYERS]
                config.num_hidden_layers = self._layers[-1]
                self._tokenizer = library.AutoTokenizer.from_pretrained(**source)
                model, told = library.AutoModel.from_pretrained(
                    **source, config=config, output_loading_info=True
                )
                if lacking := [key for key in told["missing_keys"] if "pooler" not in key]:
                    raise ValueError(f"it has no weights for {min(lacking)}")
            except (AttributeError, OSError, ValueError) as error:
                reason = str(error).strip().partition("\n")[0]
                raise InputError(f"cannot load the encoder {name!r}: {reason}") from error
            self._device = "cuda" if torch.cuda.is_available() else "cpu"
            self._model = model.float().eval().to(self._device)
            peaks = self._calibrate()
            if self._device == "cpu" and torch.backends.quantized.engine in ("x86", "fbgemm"):
                self._quantize(peaks)

    def _calibrate(self) -> dict[Any, Any]:
        """Measure the coordinates of the result, and return the peaks of each product's inputs."""
        peaks = {}

        def note(module: Any, inputs: Any) -> None:
            peaks[module] = inputs[0].abs().flatten(0, -2).amax(0)

        products = [m for m in self._model.modules() if isinstance(m, self._torch.nn.Linear)]
        hooks = [module.register_forward_pre_hook(note) for module in products]
        ids = np.array([self._pieces([_SAMPLE])["input_ids"][0]])
        states = self._states(ids, ids >= 0)[0, 1:-1]
        self._centre, self._spread = states.mean(axis=0), states.std(axis=0) + 1e-6
        for hook in hooks:
            hook.remove()
        return peaks

    def _quantize(self, peaks: dict[Any, Any]) -> None:
        """A few inputs of each product are huge, and would leave the others two or three bits. So
        their size first moves into the weights (SmoothQuant: Xiao et al. 2023)."""
        for module, peak in peaks.items():
            scale = (peak / peak.median().clamp(min=1e-6)).clamp(min=1) ** SMOOTHING
            module.weight.data = module.weight.data * scale
            module.register_forward_pre_hook(lambda _, inputs, by=1 / scale: inputs[0] * by)
        tools = self._torch.ao.quantization
        scheme = {self._torch.nn.Linear: tools.per_channel_dynamic_qconfig}
        tools.quantize_dynamic(self._model, scheme, inplace=True)

    def _pieces(self, texts: Sequence[str]) -> Any:
        return self._tokenizer(
            list(texts), return_offsets_mapping=True, truncation=True, max_length=MOST_PIECES
        )

    def __call__(
        self, texts: Sequence[str], starts: Sequence[int], ends: Sequence[int]
    ) -> np.ndarray:
        texts, starts, ends = zip(*map(window, texts, starts, ends), strict=True)
        pieces = self._pieces(texts)
        lengths = np.array([len(ids) for ids in pieces["input_ids"]])
        # Texts of like length share a batch, so that little of it is padding.
        order = np.argsort(lengths, kind="stable")
        batches = np.cumsum(lengths[order]) // BATCH_PIECES
        vectors = np.empty((len(texts), self._model.config.hidden_size), np.float32)
        for batch in np.split(order, np.flatnonzero(np.diff(batches)) + 1):
            shape = len(batch), lengths[batch[-1]]
            ids = np.full(shape, self._tokenizer.pad_token_id or 0)
            own = np.zeros(shape, np.float32)
            for row, i in enumerate(batch.tolist()):
                first, last = np.array(pieces["offset_mapping"][i]).T
                ids[row, : lengths[i]] = pieces["input_ids"][i]
                own[row, : lengths[i]] = (first < ends[i]) & (last > starts[i])
            own /= np.maximum(own.sum(axis=1, keepdims=True), 1)
            states = self._states(ids, np.arange(shape[1]) < lengths[batch, None])
            vectors[batch] = np.einsum("up,upc->uc", own, states)
        return np.asarray((vectors - self._centre) / self._spread)

    def _states(self, ids: np.ndarray, filled: np.ndarray) -> np.ndarray:
        torch = self._torch
        with torch.inference_mode():
            states = self._model(
                input_ids=torch.from_numpy(ids).to(self._device),
                attention_mask=torch.from_numpy(filled).long().to(self._device),
                output_hidden_states=True,
            ).hidden_states
            return np.asarray((states[self._layers[0]] + states[self._layers[1]]).cpu().numpy())


@lru_cache(maxsize=1)
def load_transformer(name: str) -> Transformer:
    """The transformer of a Hugging Face name or a folder. The latest one stays in memory."""
    return Transformer(os.path.expanduser(name))


@contextmanager
def _quiet(library: Any) -> Iterator[None]:
    """Meanwhile nothing is said of the layers that are left out, or of PyTorch's plans."""
    level = library.logging.get_verbosity()
    library.logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        library.logging.set_verbosity(level)
