"""From the names of missing corpus files to the files."""

import lzma
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from tqdm import tqdm

from virgule.errors import InputError
from virgule.storage import replace_file
from virgule_training.download.repository import Repository
from virgule_training.download.sources import PublicSource, public_files
from virgule_training.download.splits import deal, size


def download(paths: Iterable[str], corpora: Path) -> None:
    """Build those of `paths` that are public files and are not in `corpora`. A file appears only whole."""
    missing: defaultdict[PublicSource, list[str]] = defaultdict(list)
    for path in dict.fromkeys(paths):
        if path in public_files() and not (corpora / path).exists():
            source, split = public_files()[path]
            missing[source].append(split)
    if not missing:
        return
    corpora.mkdir(parents=True, exist_ok=True)
    bar = tqdm(desc="corpora", total=len(missing), unit="source", file=sys.stderr, disable=None)
    with bar:
        for name, commit in dict.fromkeys((source.repository, source.commit) for source in missing):
            with TemporaryDirectory(prefix=".virgule-", dir=corpora) as clone:
                repository = Repository(name, commit, Path(clone))
                for source, splits in missing.items():
                    if (source.repository, source.commit) == (name, commit):
                        terms = f"{source.credit}. Licence: {source.licence}"
                        bar.write(f"{source.name}, from {name} at {commit[:7]}: {terms}", file=sys.stderr)
                        _build(repository, source, splits, corpora)
                        bar.update()


def _build(repository: Repository, source: PublicSource, splits: list[str], corpora: Path) -> None:
    lines: dict[str, list[tuple[str, bytes]]] = {split: [] for split in splits}
    words = dict.fromkeys(splits, 0)
    with tqdm(desc=source.name, unit=" words", unit_scale=True, leave=False, disable=None) as bar:
        for split, document in deal(repository, source, splits):
            bar.update(count := size(document))
            if split in lines:
                lines[split].append((document["id"], msgspec.json.encode(document) + b"\n"))
                words[split] += count
    for split, own in lines.items():
        path = corpora / source.path(split)
        if not own:
            raise InputError(f"{source.repository} gave no text for {path}; leave that source out")
        path.parent.mkdir(exist_ok=True)
        replace_file(path, lzma.compress(b"".join(line for _, line in sorted(own)), preset=0))
        tqdm.write(f"  {path}: {words[split]:,} words", file=sys.stderr)
