"""Back-translation: sentences put into another language and back, which says them in other words."""

import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from random import Random

import orjson
import torch
from tqdm import tqdm

from virgule.errors import InputError, ModelError
from virgule.model.manifest import checksum
from virgule.storage import replace_file
from virgule.text.words import split_token
from virgule_training.data.corpus import read_documents
from virgule_training.data.mixture import Corpus, choose
from virgule_training.recipe import BackTranslation, Source

_RUN_TOKENS = 150
_LONGEST_SENTENCE_TOKENS = 60
_BATCH_SENTENCES = 16
_ENDS = re.compile("[.?!]")


def back_translated(
    settings: BackTranslation, corpora: Sequence[Corpus], seed: int, work: Path, device: torch.device
) -> Corpus:
    """A corpus of paraphrases. It is kept in `work`, so that a resumed run reads the very same text."""
    own = [corpus for corpus in corpora if corpus.source.language == settings.language]
    runs = _sample(own, settings.sentences, Random(seed))
    key = checksum(orjson.dumps([settings.model_dump(exclude={"share"}), runs]))[:12]
    path = work / f"back-translated-{settings.language}-{key}.jsonl"
    if not path.exists():
        texts = _paraphrase(runs, settings, device)
        work.mkdir(parents=True, exist_ok=True)
        replace_file(path, b"".join(orjson.dumps({"text": text}) + b"\n" for text in texts))
    weight = sum(corpus.source.weight for corpus in own) * settings.share / (1 - settings.share)
    source = Source(path=path.name, language=settings.language, weight=weight)
    return Corpus(source, read_documents(path), own[0].model)


def _sample(corpora: Sequence[Corpus], wanted: int, random: Random) -> list[list[str]]:
    """Runs of whole sentences. Neighbours stay together, since the model learns most where they meet."""
    runs = []
    language = corpora[0].source.language
    for _ in range(100 * wanted):
        document, end = choose(corpora, random).place(random)
        start = max(0, end - _RUN_TOKENS)
        sentences = _sentences(document.tokens[start : end + 1], language)[bool(start) :]
        if document.cased and (sentences := sentences[:wanted]):
            runs.append(sentences)
            if not (wanted := wanted - len(sentences)):
                break
    if not runs:
        raise InputError(f"the sources in {language!r} have no whole sentences with capitals to translate")
    return runs


def _sentences(tokens: Sequence[str], language: str) -> list[str]:
    ends = [at for at, token in enumerate(tokens, 1) if _ENDS.search(split_token(token, language).after)]
    spans = zip([0, *ends], ends, strict=False)
    return [" ".join(tokens[start:end]) for start, end in spans if end - start <= _LONGEST_SENTENCE_TOKENS]


def _paraphrase(runs: Sequence[Sequence[str]], settings: BackTranslation, device: torch.device) -> list[str]:
    there, back = _Translator(settings.there, device), _Translator(settings.back, device)
    originals = sorted({sentence for run in runs for sentence in run}, key=lambda text: (len(text), text))
    returned = back.translate(there.translate(originals, settings.there_prefix), settings.back_prefix)
    usable = {old: new for old, new in zip(originals, returned, strict=True) if _is_plausible(old, new)}
    if not usable:
        raise ModelError(f"{settings.there} and {settings.back} gave back no usable sentence; check the pair")
    return [" ".join(usable[sentence] for sentence in run if sentence in usable) for run in runs]


def _is_plausible(original: str, returned: str) -> bool:
    """A translator that has lost its way drops half the sentence, or says one thing over and over."""
    return 0.5 <= len(returned) / len(original) <= 2 and bool(_ENDS.search(returned[-3:]))


class _Translator:
    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import AutoConfig, MarianMTModel, MarianTokenizer  # few runs need these

        self._name, self._device = name, device
        try:
            if (kind := AutoConfig.from_pretrained(name).model_type) != "marian":
                raise ModelError(f"{name!r} is a {kind} model; back-translation takes Marian models")
            with warnings.catch_warnings(action="ignore"):  # it recommends a normaliser of punctuation
                self._tokenizer = MarianTokenizer.from_pretrained(name)
            model: torch.nn.Module = MarianMTModel.from_pretrained(name)
        except (OSError, ValueError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"cannot load the Marian model {name!r}: {cause}") from None
        self._model = model.to(device)

    def translate(self, sentences: Sequence[str], prefix: str) -> list[str]:
        translated = []
        starts = range(0, len(sentences), _BATCH_SENTENCES)
        for start in tqdm(starts, desc=self._name, mininterval=0.5 if sys.stderr.isatty() else 60):
            texts = [f"{prefix} {text}".strip() for text in sentences[start : start + _BATCH_SENTENCES]]
            given = self._tokenizer(texts, return_tensors="pt", padding=True, truncation=True)
            longest = min(2 * given["input_ids"].shape[1] + 8, self._tokenizer.model_max_length)
            ids = self._model.generate(  # type: ignore[operator]
                **given.to(self._device), num_beams=1, do_sample=False, max_length=longest
            )
            translated += self._tokenizer.batch_decode(ids, skip_special_tokens=True)
        return translated
