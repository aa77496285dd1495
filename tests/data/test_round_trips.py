"""A random data set, written in any format and spelling, reads back equal."""

import numpy as np
import pytest
from writers import WRITERS

SEEDS = {".xlsx": 6, ".parquet": 12, ".csv": 30}


@pytest.mark.parametrize("suffix", WRITERS)
def test_what_was_written_is_read(load, tmp_path, suffix):
    for seed in range(SEEDS.get(suffix, 20)):
        content, fields = WRITERS[suffix](np.random.default_rng(seed))
        (path := tmp_path / f"seed {seed}{suffix}").write_bytes(content)
        data = load(path)
        # A workbook keeps 16 digits of a number.
        exactly = {"rtol": 1e-15 if suffix == ".xlsx" else 0, "err_msg": path.name}
        for read, written in zip(data.X, fields.pop("X"), strict=True):
            np.testing.assert_allclose(read, written, **exactly)
        if data.task == "regression":
            np.testing.assert_allclose(data.y, fields.pop("y"), **exactly)
        for name, written in fields.items():
            np.testing.assert_equal(getattr(data, name), written, f"{name} of {path.name}")
