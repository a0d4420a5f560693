""".npy files in and .npz files out, through the command, beside NumPy."""

import numpy as np
import pytest
from onnx import helper

from onnx_models import Input, build
from oracles import seeded

X = seeded((2, 3, 4))


@pytest.fixture
def copy(command, tmp_path):
    """Runs a model that copies in.npy, an array like the given one, to out.npz."""

    def run(like, name="y", output=tmp_path / "out.npz"):
        model = build([helper.make_node("Identity", ["x"], [name])], {"x": Input(like)}, [name])
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return command("run", "model.onnx", "--input", "x=in.npy", "--output", output, cwd=tmp_path)

    return run


@pytest.mark.parametrize(
    "array",
    [
        *(seeded((2, 3), np.dtype(code)) for code in "efdbhilBHIL"),
        X > 0,
        seeded(()),
        seeded((5,)),
        seeded((3, 0)),
        np.asfortranarray(X),
        np.asfortranarray(X.astype(">f8")),
        X.astype(">i2"),
    ],
)
def test_arrays_arrive_whole(copy, tmp_path, array):
    np.save(tmp_path / "in.npy", array)
    native = array.astype(array.dtype.newbyteorder("="))
    assert copy(native, "scope/ç:0").returncode == 0
    with np.load(tmp_path / "out.npz") as archive:
        np.testing.assert_array_equal(archive["scope/ç:0"], native, strict=True)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions(copy, tmp_path, version):
    with (tmp_path / "in.npy").open("wb") as file:
        np.lib.format.write_array(file, X, version)
    assert copy(X).returncode == 0
    with np.load(tmp_path / "out.npz") as archive:
        np.testing.assert_array_equal(archive["y"], X)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:9], "truncated"),
        (lambda data: data[:50], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + data, "more than one array"),
        (lambda data: b"1,2,3\n", "not a NumPy"),
        (lambda data: b"PK\3\4" + data, ".npz"),
        (lambda data: data.replace(b"NUMPY\1", b"NUMPY\4"), "version 4"),
        (lambda data: data.replace(b"<f4", b"<c8"), "'<c8'"),
        (lambda data: data.replace(b"(2, 3", b"(2,-3"), "shape"),
        (lambda data: data.replace(b"shape", b"sizes"), "no 'shape'"),
    ],
)
def test_bad_files_leave_the_output_alone(copy, tmp_path, damage, cause):
    np.save(tmp_path / "in.npy", X)
    (tmp_path / "in.npy").write_bytes(damage((tmp_path / "in.npy").read_bytes()))
    (tmp_path / "out.npz").write_text("earlier")
    done = copy(X)
    assert done.returncode == 2
    assert "in.npy" in done.stderr
    assert cause in done.stderr
    assert (tmp_path / "out.npz").read_text() == "earlier"


def test_an_earlier_output_is_replaced_and_nothing_is_left_beside_it(copy, tmp_path):
    np.save(tmp_path / "in.npy", X)
    np.savez(tmp_path / "out.npz", earlier=X)
    assert copy(X).returncode == 0
    with np.load(tmp_path / "out.npz") as archive:
        assert archive.files == ["y"]
    assert {path.name for path in tmp_path.iterdir()} == {"in.npy", "model.onnx", "out.npz"}


@pytest.mark.parametrize("output", ["missing/out.npz", "."])
def test_an_output_that_cannot_be_written(copy, tmp_path, output):
    np.save(tmp_path / "in.npy", X)
    done = copy(X, output=output)
    assert done.returncode == 2
    assert f"cannot write '{output}'" in done.stderr
