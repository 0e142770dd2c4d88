import os
import resource
import shutil
from dataclasses import replace

import pytest

from support.commands import SAMPLES
from virgule.errors import InputError, SettingsError
from virgule.storage import RECEIPTS, Extent, ForeignFileError, Outputs, append, check_version, replacing


def write(path, content, outputs=None, **made_from):
    with (outputs or Outputs()).writing(path, made_from) as file:
        file.write(content)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.txt"


def test_a_later_run_replaces_what_an_earlier_wrote_and_knows_its_source(path):
    write(path, b"one", source="jan")
    path.chmod(0o600)
    write(path, b"two", source="feb")
    assert path.read_bytes() == b"two"
    assert path.stat().st_mode & 0o777 == 0o600
    assert Outputs().receipt(path).made_from == {"source": "feb"}


@pytest.mark.parametrize(("is_ours", "cause"), [(True, "has changed since"), (False, "is there already")])
def test_other_bytes_are_replaced_only_by_force(path, is_ours, cause):
    if is_ours:
        write(path, b"ours")
    path.write_bytes(b"mine")
    with pytest.raises(ForeignFileError, match=f"{cause}.*--force"):
        write(path, b"new")
    assert path.read_bytes() == b"mine"
    write(path, b"new", Outputs(force=True))
    assert path.read_bytes() == b"new"


def test_a_file_that_appears_during_the_write_is_kept(path):
    with pytest.raises(ForeignFileError), Outputs().writing(path):
        path.write_bytes(b"mine")
    assert [(own.name, own.read_bytes()) for own in path.parent.iterdir()] == [("out.txt", b"mine")]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_not_even_force_replaces_an_input_by_any_name(path, link):
    write(glossary := path.with_name("glossary"), b"BBC")
    link(glossary, path)
    for name in (glossary, path):
        with pytest.raises(SettingsError, match="would replace the input"):
            write(name, b"new", Outputs([glossary], force=True))
    assert path.read_bytes() == b"BBC"


def test_a_link_an_empty_file_and_a_device_are_written_through(path):
    (real := path.with_name("real")).touch()
    path.symlink_to(real)
    write(path, b"one")
    write(path, b"two")
    assert path.is_symlink()
    assert real.read_bytes() == b"two"
    reading, writing = os.pipe()
    write(type(path)(f"/dev/fd/{writing}"), b"piped")
    assert os.read(reading, 9) == b"piped"


def test_receipts_of_version_1_still_vouch_for_their_files(tmp_path):
    shutil.copy(SAMPLES / "storage" / "receipts-v1.jsonl", tmp_path / RECEIPTS)
    shutil.copy(SAMPLES / "storage" / "news.txt", tmp_path)
    assert Outputs().receipt(tmp_path / "news.txt").made_from["input"] == "../in/news.txt"


def test_a_damaged_receipt_spoils_no_other(path):
    write(other := path.with_name(os.fsdecode(b"caf\xe9")), b"one")
    with path.with_name(RECEIPTS).open("ab") as file:
        file.write(b'\n{"version":1,"na\xff')
    write(path, b"two")
    assert Outputs().receipt(path)
    assert Outputs().receipt(other)


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(path):
    path.write_bytes(b"old")
    with pytest.raises(TypeError), replacing(path) as file:
        file.writelines([b"new", None])
    assert [own.read_bytes() for own in path.parent.iterdir()] == [b"old"]


def test_a_write_that_finds_no_room_names_its_file(path):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 26, hard))
    try:
        with pytest.raises(OSError, match=r"out\.txt"):
            write(path, bytes(65 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
    assert not list(path.parent.iterdir())


def test_an_append_that_was_cut_off_anywhere_can_be_made_again(path):
    extent = append(path, Extent(), "<a>one", "</a>")
    for cut in range(len(" two</a>") + 1):
        path.write_text("<a>one" + " two</a>"[:cut] + "</a>"[cut:])
        append(path, append(path, extent, " two three", "</a>"), " four", "!")
        assert path.read_text() == "<a>one two three four!"


@pytest.mark.parametrize(
    "edited", ["<a>on</a>", "<a>ones</a>", "<a>One</a>", "<a>one</a>mine", "<a>one</b>", ""]
)
def test_an_edited_file_is_not_appended_to(path, edited):
    extent = append(path, Extent(), "<a>one", "</a>")
    path.with_name("draft").write_text(edited)
    path.with_name("draft").replace(path)
    with pytest.raises(ForeignFileError):
        append(path, extent, " two", "</a>")
    assert path.read_text() == edited


def test_an_append_begins_no_file_over_another_and_revives_none(path):
    extent = append(path, Extent(), "one")
    assert append(path, replace(extent, crc32=None, stamp=""), "").crc32 == extent.crc32
    with pytest.raises(ForeignFileError):
        append(path, Extent(), "two")
    path.unlink()
    with pytest.raises(FileNotFoundError):
        append(path, extent, "two")


@pytest.mark.parametrize(
    ("found", "cause"), [(3, "upgrade Virgule"), *((v, "no valid") for v in (0, "1", True, None))]
)
def test_only_known_versions_pass(found, cause):
    assert [check_version(known, 2, "the state") for known in (1, 2)] == [1, 2]
    with pytest.raises(InputError, match=f"the state .*{cause}"):
        check_version(found, 2, "the state")
