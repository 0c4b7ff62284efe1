import pytest

import knnframe as kf


@pytest.fixture
def read(tmp_path):
    def read(content, name="d[1].csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return kf.read_data(tmp_path / name, **options)

    return read
