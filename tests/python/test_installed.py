"""What `cmake --install` gives, and the C and C++ examples built against it."""

import numpy as np
import pytest

import onnx_models
from oracles import run_onnxruntime
from packaging_support import CAT, MODEL, PHOTOGRAPH, ROOT, VERSION, output_of, snippets

LANGUAGES = pytest.mark.parametrize("language", ["cpp", "c"])


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """Moved since it was installed."""
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_project(source, folder, prefix):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Wall -Wextra -pedantic -Werror"]
    output_of("cmake", "-S", source, "-B", folder, "-G", "Ninja", *options)
    output_of("cmake", "--build", folder)
    return folder


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    return build_project(ROOT / "examples", tmp_path_factory.mktemp("examples"), prefix)


def best_class(level):
    image = np.full((1, 3, 224, 224), level, np.float32)
    return f"class {run_onnxruntime(str(MODEL), [image])[0].argmax()}"


def test_the_command_finds_its_libraries(prefix):
    command = prefix / "bin" / "sanderling"
    assert CAT.search(output_of(command, "classify", MODEL, PHOTOGRAPH, "--top", 1))
    ours = [line for line in output_of("ldd", command).splitlines() if "libsanderling" in line]
    assert len(ours) == 2
    assert all(str(prefix) in line for line in ours)


def test_pkg_config_builds_a_cpp_program(prefix, tmp_path):
    (folder,) = prefix.rglob("pkgconfig")
    environment = {"PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": str(folder.parent)}
    assert output_of("pkg-config", "--modversion", "sanderling", env=environment).strip() == VERSION
    flags = output_of("pkg-config", "--cflags", "--libs", "sanderling-vision", env=environment)
    source = ROOT / "examples" / "cpp" / "classify.cc"
    output_of("c++", "-std=c++20", source, *flags.split(), "-o", tmp_path / "app")
    assert CAT.search(output_of(tmp_path / "app", MODEL, PHOTOGRAPH, env=environment))


def test_a_project_in_c_alone_builds_the_manuals_program(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(snippets("c.md", "cmake")[0])
    (tmp_path / "app.c").write_text(snippets("c.md", "c")[0])
    program = build_project(tmp_path, tmp_path / "build", prefix) / "app"
    scores = run_onnxruntime(str(MODEL), [np.zeros((1, 3, 224, 224), np.float32)])
    assert float(output_of(program, cwd=ROOT)) == pytest.approx(scores[0][0, 0], rel=0.01)


def test_every_example_is_built_and_tested(examples):
    sources = {f"{each.parent.name}_{each.stem}" for each in ROOT.glob("examples/c*/*.c*")}
    assert sources == {each.name for each in examples.glob("c*_*") if not each.suffix}
    assert all(f"test_the_{name.split('_')[1]}_example" in globals() for name in sources)


@LANGUAGES
def test_the_run_example(examples, language):
    lines = output_of(examples / f"{language}_run", MODEL).splitlines()
    assert lines == ["input image: float32", best_class(0)]


@LANGUAGES
def test_the_classify_example(examples, language):
    lines = output_of(examples / f"{language}_classify", MODEL, PHOTOGRAPH).splitlines()
    assert len(lines) == 3
    assert CAT.search(lines[0])
    assert float(lines[0].split()[0]) > 0.5


@LANGUAGES
def test_the_cancel_example(examples, language):
    lines = output_of(examples / f"{language}_cancel", MODEL).splitlines()
    assert lines == ["deadline_exceeded", "cancelled", "ok"]


@LANGUAGES
def test_the_profile_example(examples, language):
    table = output_of(examples / f"{language}_profile", MODEL)
    assert "5 runs" in table
    assert "Conv" in table


@LANGUAGES
def test_the_pipeline_example(examples, language):
    printed = output_of(examples / f"{language}_pipeline", ROOT / "examples" / "pipeline.json")
    assert printed.splitlines() == [best_class(level) for level in range(4)]


def test_the_diff_example(examples, tmp_path):
    for name, middle in (("a", "Relu"), ("b", "Abs")):
        body = f"p = Sin(x)  q = {middle}(p)  y = Exp(q)"
        graph = onnx_models.parse(f"main (float[64] x) => (float[64] y) {{ {body} }}")
        (tmp_path / name).write_bytes(graph)
    assert output_of(examples / "cpp_diff", "a", "a", cwd=tmp_path) == "The outputs match.\n"
    assert output_of(examples / "cpp_diff", "a", "b", cwd=tmp_path).startswith(
        "The outputs differ.\nq: "
    )
