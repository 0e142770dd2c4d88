"""A bundle's weights in transformers and in ONNX Runtime, behind the same interface as Virgule's encoder."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from virgule.features.timing import TIMING_FEATURES
from virgule.features.windows import Window
from virgule.model.bundle import locate
from virgule.model.encoder import Encoder

INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class Baseline(Encoder):
    """Float32 in transformers, one window at a time."""

    def __init__(self, model: str, threads: int) -> None:
        import torch

        super().__init__(model, "cpu", 1)
        del self._encoder
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        self._bert, self._tensor = bert_of(model), torch.tensor
        self._batch_tokens = 1

    def encode(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        [window] = windows
        output = self._bert(self._tensor([window.tokens]), token_type_ids=self._tensor([window.timings]))
        hidden: NDArray[np.float32] = output.last_hidden_state.numpy()
        return hidden


class Peer(Encoder):
    """Int8 in ONNX Runtime, batched by length just as Virgule's encoder is."""

    def __init__(self, model: str, threads: int, exported: Path) -> None:
        import onnxruntime

        super().__init__(model, "cpu", 1)
        del self._encoder
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Spinning would count as CPU time.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._batch_tokens = 256  # the fastest of 32 to 1,024
        self._session = onnxruntime.InferenceSession(exported, options)

    def encode(self, windows: Sequence[Window]) -> NDArray[np.float32]:
        tokens, mask, timings = np.zeros((3, len(windows), max(len(it.tokens) for it in windows)), np.int64)
        for row, window in enumerate(windows):
            used = slice(len(window.tokens))
            tokens[row, used], mask[row, used], timings[row, used] = window.tokens, 1, window.timings
        hidden: NDArray[np.float32] = self._session.run(
            None, dict(zip(INPUTS, (tokens, mask, timings), strict=True))
        )[0]
        return hidden


def bert_of(model: str) -> Any:
    """A stock `BertModel`, with the languages among its words and the cues as its token types."""
    from transformers import BertConfig, BertModel

    from virgule_training.network.centring import find_centres, shift
    from virgule_training.network.encoders import TYPES, WORDS
    from virgule_training.network.student import Student

    tagger = Student.from_bundle(locate(model)).tagger
    shift(tagger, find_centres(tagger))  # as in an export, or int8 would cost the peer more than Virgule
    weights = tagger.bert.state_dict() | {WORDS: tagger.token_table(), TYPES: tagger.timing_table()}
    config = BertConfig(
        **tagger.architecture | {"vocab_size": len(weights[WORDS]), "type_vocab_size": TIMING_FEATURES}
    )
    bert = BertModel(config, add_pooling_layer=False)
    bert.load_state_dict(weights)
    return bert.eval()


def export_onnx(model: str, path: Path) -> None:
    """With ONNX Runtime's own transformer fusions, then its dynamic int8 quantization by channel."""
    import onnx
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    class Hidden(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.bert = bert_of(model)

        def forward(self, *inputs: torch.Tensor) -> Any:
            return self.bert(**dict(zip(INPUTS, inputs, strict=True))).last_hidden_state

    warnings.simplefilter("ignore")  # the tracer's, about shapes that do not vary here
    logging.disable(logging.WARNING)
    network, example = Hidden().eval(), torch.ones(2, 8, dtype=torch.long)
    network.bert.set_attn_implementation("eager")
    axes = {name: {0: "windows", 1: "tokens"} for name in (*INPUTS, "hidden")}
    mask = torch.tensor([[1] * 8, [1] * 5 + [0] * 3])
    names = {"input_names": list(INPUTS), "output_names": ["hidden"]}
    torch.onnx.export(network, (example, mask, example), path, dynamic_axes=axes, dynamo=False, **names)  # type: ignore[arg-type]
    config = network.bert.config
    optimize_model(str(path), "bert", config.num_attention_heads, config.hidden_size).save_model_to_file(
        str(path)
    )
    extra = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    # With the full range of weights, the sums overflow on a CPU without VNNI.
    quantize_dynamic(
        path, path, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True, extra_options=extra
    )
