import gzip

import pytest

from gaslight_eval.errors import FileError
from gaslight_eval.storage.json_io import is_truncated_record, read_lines


def test_is_truncated_record_accepts_exactly_the_prefixes_of_one_record():
    line = '{"call":"c","text":"é\\n\\u0001}{\\"","reasoning":null,"prompt_tokens":12}'.encode()
    prefixes = [line[:end] + padding for end in range(1, len(line)) for padding in (b"", b"\0\0")]
    assert all(map(is_truncated_record, prefixes))
    other_lines = [line, line + line, line + b"\r" + line[:9], line[:12] + line, b'{"a":"\\ud83d"}', b"text"]
    assert not any(map(is_truncated_record, other_lines))


def test_read_lines_limits_uncompressed_size(tmp_path):
    path = tmp_path / "lines.gz"
    path.write_bytes(gzip.compress(b"a\nb\n"))
    assert list(read_lines(path, max_bytes=4)) == [(1, b"a\n"), (2, b"b\n")]
    with pytest.raises(FileError, match=r"lines\.gz:2: .*limit of 3 bytes"):
        list(read_lines(path, max_bytes=3))
