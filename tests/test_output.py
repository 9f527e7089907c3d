import os
import stat

import pytest

from bellwork.output import check_writable, open_output, write_output
from bellwork_hdl.errors import InputError


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), open_output(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_links_and_permissions_survive(tmp_path):
    (path := tmp_path / "out").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write_output(link, "new")
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    write_output(path, "new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)


def test_an_inherited_file_is_added_to(tmp_path):
    (path := tmp_path / "log").write_text("old ")
    with path.open("a") as file:
        write_output(f"/dev/fd/{file.fileno()}", "new")
    assert path.read_text() == "old new"


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "directory"), ("no/out", "no folder"), ("a" * 300, "too long")]
)
def test_an_impossible_destination(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_output(tmp_path / name, "")


@pytest.mark.parametrize("folder", [False, True])
@pytest.mark.parametrize(
    ("name", "cause"), [("a" * 300, "too long"), ("loop", "symbolic"), ("file/out", "directory")]
)
def test_a_bad_path_is_not_taken_for_a_free_one(tmp_path, name, cause, folder):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        check_writable(tmp_path / name, folder=folder)
