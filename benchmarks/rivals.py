"""A bundle's weights in transformers and in ONNX Runtime, in CTranslate2's place.

python benchmarks/rivals.py baseline MODEL stream --model MODEL --no-gate
python benchmarks/rivals.py peer EXPORTED.onnx stream --model MODEL --no-gate
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the `virgule` command does

import logging
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from virgule.cli import main
from virgule.features.timing import TIMING_FEATURES
from virgule.model.batching import Batcher, EqualLengthBatcher, PaddedBatch
from virgule.model.bundle import locate
from virgule.model.encoder import Encoder
from virgule.settings import PRESETS

INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class Baseline(EqualLengthBatcher):
    """Float32 in transformers, one window at a time."""

    batch_tokens = 1

    def __init__(self, ours: Batcher, model: str) -> None:
        import torch

        super().__init__(None, ours.head, ours.max_tokens, replicas=1)
        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        self._bert, self._tensor = bert_of(model), torch.tensor

    def forward(self, batch: PaddedBatch) -> Any:
        [window] = batch.windows
        output = self._bert(self._tensor([window.tokens]), token_type_ids=self._tensor([window.timings]))
        return output.last_hidden_state.numpy()


class Peer(EqualLengthBatcher):
    """Int8 in ONNX Runtime, batched by length just as Virgule's encoder is."""

    batch_tokens = 256  # the fastest of 32 to 1,024

    def __init__(self, ours: Batcher, exported: str) -> None:
        import onnxruntime

        super().__init__(None, ours.head, ours.max_tokens, replicas=1)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(exported, options)

    def forward(self, batch: PaddedBatch) -> Any:
        width = batch.lengths.max()
        arrays = batch.ids, np.arange(width) < batch.lengths[:, None], batch.token_types
        inputs = (np.array(array, np.int64)[:, :width] for array in arrays)
        return self._session.run(None, dict(zip(INPUTS, inputs, strict=True)))[0]


def run_command(rival: str, source: str) -> None:
    """Run `virgule` with a rival in CTranslate2's place, and with a window for each word."""
    load = Encoder.__init__

    def load_rival(encoder: Encoder, *arguments: Any, **options: Any) -> None:
        load(encoder, *arguments, **options)
        encoder.batcher = {"baseline": Baseline, "peer": Peer}[rival](encoder.batcher, source)

    Encoder.__init__ = load_rival  # type: ignore[assignment, method-assign]
    PRESETS["live"] = replace(PRESETS["live"], step_words=1)
    main()


def bert_of(model: str) -> Any:
    """A stock `BertModel`, with the languages among its words and the timing features as its token types."""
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


if __name__ == "__main__":
    run_command(sys.argv.pop(1), sys.argv.pop(1))
