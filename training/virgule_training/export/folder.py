"""Replacing a bundle's folder whole, and only if Virgule wrote all that is in it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from virgule.errors import InputError
from virgule.model import manifest as files
from virgule.model.manifest import Manifest
from virgule.storage import RECEIPTS, Outputs


def check_destination(folder: Path, *, force: bool = False) -> None:
    """With `force` it may hold any bundle, and otherwise only an export that is as Virgule left it."""
    if not folder.exists():
        return
    outputs, paths = Outputs(force=force), sorted(path for path in folder.iterdir() if path.name != RECEIPTS)
    is_bundle = (folder / files.MANIFEST).is_file()
    listed = {files.MANIFEST, files.CARD, *Manifest.read(folder).sha256} if is_bundle else set()
    if others := [path.name for path in paths if path.name not in listed or not path.is_file()]:
        raise InputError(f"{folder} holds {others[0]}, which is no part of a bundle; choose another --out")
    outputs.check(*paths)


@contextmanager
def replacing_bundle(folder: Path, *, force: bool = False, theirs: Collection[str] = ()) -> Iterator[Path]:
    """Give a draft to write the files in. It takes the folder's place when the block ends.

    Each file gets a receipt, but for those named in `theirs`.
    """
    folder = folder.resolve()
    check_destination(folder, force=force)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".virgule-", dir=folder.parent) as scratch:
        draft, signed, outputs = Path(scratch, "draft"), Path(scratch, "signed"), Outputs()
        draft.mkdir()
        signed.mkdir()
        yield draft
        for path in sorted(draft.iterdir()):
            if path.name in theirs:
                path.rename(signed / path.name)
                continue
            with outputs.writing(signed / path.name) as file:
                file.write(path.read_bytes())
        check_destination(folder, force=force)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        signed.rename(folder)
