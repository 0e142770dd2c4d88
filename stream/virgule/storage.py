"""Files on disk: whether one may be written, writing it safely, and the versions of stored formats.

Virgule changes only what it wrote itself and finds as it left it. It knows a whole file by the receipt that
`Outputs` keeps beside it, and a growing one by the `Extent` that `append` returned.
"""

import hashlib
import os
import secrets
import shutil
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec

from virgule.errors import InputError, SettingsError, VirguleError, naming_path, quoted

RECEIPTS = ".virgule-receipts"
RECEIPT_VERSION = 1


class ForeignFileError(VirguleError):
    """A file holds something that Virgule did not write, and so was left as it is."""


def check_version(
    found: object, latest: int, what: object, error: Callable[[str], Exception] = InputError
) -> int:
    """Return the version of a stored format, if it is one from 1 to `latest`. `what` names the thing."""
    if type(found) is not int or found < 1:
        raise error(f"{what} has no valid format version, but {quoted(found)}")
    if found > latest:
        raise error(f"{what} is of version {found}, from a later Virgule; upgrade Virgule to read it")
    return found


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def path_text(path: str) -> str:
    """Spell a path for a receipt. A path need not be UTF-8, but JSON must."""
    return os.fsencode(path).decode(errors="backslashreplace")


@contextmanager
def replacing(
    path: Path, *, sync: bool = True, check: Callable[[Path], object] = lambda draft: None
) -> Iterator[BinaryIO]:
    """Open a draft that becomes `path` when the block ends, unless the block or `check` raises.

    A reader finds the old content or the new, and never a part. With `sync`, that holds after a power cut.
    This asks no questions, so it is for Virgule's own state. What users see goes through `Outputs`.
    """
    draft = path.with_name(f".virgule-{secrets.token_hex(8)}.part")
    try:
        with naming_path(path), draft.open("xb") as file:
            with suppress(OSError):  # there is no such file yet, or the disk has no modes
                shutil.copymode(path, draft)
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        check(draft)
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
    if sync:
        _sync_folder(path.parent)


def replace_file(path: Path, content: bytes, *, sync: bool = True) -> None:
    with replacing(path, sync=sync) as file:
        file.write(content)


class Receipt(msgspec.Struct, frozen=True):
    """One line of a folder's receipts: Virgule wrote a file with this name and this content."""

    version: int
    name: str
    sha256: str
    made_from: dict[str, str]


class Outputs:
    """The whole files that one run of a command writes. With `force`, they may replace any but its inputs."""

    def __init__(self, inputs: Iterable[Path | None] = (), *, force: bool = False) -> None:
        self.force = force
        self._inputs = {_identity(path): path for path in inputs if path and path.is_file()}
        self._receipts: dict[Path, dict[str, list[Receipt]]] = {}

    def check(self, *paths: Path | None) -> None:
        """Raise unless all these may be written. Call it before the work, to fail early."""
        files = [path for path in paths if path and not _is_device(path)]
        for at, path in enumerate(files):
            if _real(path) in map(_real, files[:at]):
                raise SettingsError(f"{path} is named twice, and would be overwritten; choose another name")
            if not _real(path).parent.is_dir():
                raise SettingsError(f"cannot write {path}: there is no such folder")
            if not path.exists():
                continue
            if original := self._inputs.get(_identity(path)):
                raise SettingsError(f"writing {path} would replace the input {original}; choose another name")
            if not self.force and path.stat().st_size and not self.receipt(path):
                cause = "has changed since Virgule wrote it" if self.receipts(path) else "is there already"
                raise ForeignFileError(f"{path} {cause}; move it away, or pass --force to replace it")

    def receipts(self, path: Path) -> list[Receipt]:
        """All that has been written under this name, oldest first."""
        path = _real(path)
        if path.parent not in self._receipts:
            self._receipts[path.parent] = _read_receipts(path.parent / RECEIPTS)
        return self._receipts[path.parent][path_text(path.name)]

    def receipt(self, path: Path) -> Receipt | None:
        """The file's receipt, if it is as Virgule left it."""
        if not (receipts := self.receipts(path)) or not path.is_file():
            return None
        found = checksum(path)
        return next((receipt for receipt in reversed(receipts) if receipt.sha256 == found), None)

    @contextmanager
    def writing(self, path: Path, made_from: Mapping[str, str] | None = None) -> Iterator[BinaryIO]:
        """Write a file as `replacing` does, if `check` allows it both before the block and after."""
        if _is_device(path):
            with naming_path(path), path.open("ab") as device:
                yield device
            return

        def sign(draft: Path) -> None:
            # The receipt goes first, so that after a crash there is one for the old content and the new.
            self.check(path)
            self._add_receipt(_real(path), checksum(draft), dict(made_from or {}))
            self.check(path)

        self.check(path)
        with replacing(_real(path), check=sign) as file:
            yield file

    def _add_receipt(self, path: Path, sha256: str, made_from: dict[str, str]) -> None:
        receipt = Receipt(RECEIPT_VERSION, path_text(path.name), sha256, made_from)
        if self.receipts(path)[-1:] != [receipt]:
            with naming_path(path), path.with_name(RECEIPTS).open("ab", buffering=0) as file:
                file.write(b"\n" + msgspec.json.encode(receipt))  # a line that was cut short spoils no other
                os.fsync(file.fileno())
            self.receipts(path).append(receipt)


@dataclass(frozen=True, slots=True)
class Extent:
    """What Virgule has written of a growing file. The default stands for a file that is yet to begin."""

    size: int = 0
    """The number of bytes before the foot."""
    crc32: int | None = 0
    """Their checksum, or None to take them on trust."""
    foot: str = ""
    stamp: str = ""
    """The file's number, size and time of change."""


def append(path: Path, extent: Extent, text: str, foot: str = "", *, sync: bool = True) -> Extent:
    """Write `text` over the file's foot, with a new foot behind it, and return the new extent.

    It raises `ForeignFileError` if the file was edited or replaced, and `FileNotFoundError` if it has gone.
    A call that a crash or a full disk cut off may be made again, with the same text or with more behind it.
    """
    body, ending = text.encode(), foot.encode()
    if not extent.size and not path.exists():
        path.touch()
    with naming_path(path), path.open("r+b") as file:
        is_untouched = extent.stamp == _stamp(file)  # which spares reading a long file at every word
        crc32 = extent.crc32 if is_untouched else _crc32(file, extent.size)
        file.seek(extent.size)
        tail = file.read()
        rest = tail[len(os.path.commonprefix([tail, body + ending])) :]  # noqa: RUF071
        is_our_tail = rest in extent.foot.encode() or rest in ending
        if crc32 is None or extent.crc32 not in (crc32, None) or not is_our_tail:
            raise ForeignFileError(f"{path} has changed since Virgule wrote it")
        file.seek(extent.size)
        file.write(body + ending)
        if len(tail) > len(body + ending):
            file.truncate()
        file.flush()
        if sync:
            os.fsync(file.fileno())
        return Extent(extent.size + len(body), zlib.crc32(body, crc32), foot, _stamp(file))


def _stamp(file: BinaryIO) -> str:
    status = os.fstat(file.fileno())
    return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"


def _crc32(file: BinaryIO, size: int) -> int | None:
    """The checksum of the next `size` bytes, or None if there are fewer."""
    crc32 = 0
    while block := file.read(min(size, 1 << 20)):
        crc32, size = zlib.crc32(block, crc32), size - len(block)
    return None if size else crc32


def _read_receipts(path: Path) -> dict[str, list[Receipt]]:
    """A line that cannot be read vouches for nothing, so its file counts as someone else's."""
    receipts = defaultdict[str, list[Receipt]](list)
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(msgspec.DecodeError, UnicodeError):
            receipt = msgspec.json.decode(line, type=Receipt)
            check_version(receipt.version, RECEIPT_VERSION, path)
            receipts[receipt.name].append(receipt)
    return receipts


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> tuple[int, int]:
    """Return a value that is the same for every name and link of one file."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_device(path: Path) -> bool:
    """Whether it is a pipe, a terminal or the like, which holds nothing that could be lost."""
    is_standard = path.parent == Path("/dev/fd") or path in (Path("/dev/stdout"), Path("/dev/stderr"))
    return is_standard or path.is_fifo() or path.is_char_device()


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # some network disks cannot, and have stored the new name by now
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
