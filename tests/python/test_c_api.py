"""The C header itself. tests/cpp/capi tests what its functions do."""

import ctypes
import re

import pytest

from packaging_support import MODEL, ROOT, VERSION, output_of

HEADERS = ROOT / "include" / "sanderling"
HEADER = (HEADERS / "sanderling.h").read_text()


@pytest.fixture(scope="module")
def library(build):
    library = ctypes.CDLL(build / "libsanderling.so")
    for name in ("sl_version", "sl_status_name", "sl_dtype_name", "sl_last_error"):
        getattr(library, name).restype = ctypes.c_char_p
    return library


def c_constants(kind):
    body = re.search(rf"typedef int32_t {kind};\s*enum {{(.*?)}}", HEADER, re.DOTALL)[1]
    return {name: int(number) for name, number in re.findall(r"SL_(\w+) = (\d+)", body)}


def cpp_constants(header, kind):
    """By names in capitals. They count from 1."""
    body = re.search(rf"enum class {kind} {{(.*?)}};", (HEADERS / header).read_text(), re.DOTALL)[1]
    entries = enumerate(re.findall(r"^  k(\w+)(?: = (\d+))?,", body, re.MULTILINE), start=1)
    return {name.upper(): int(number or place) for place, (name, number) in entries}


def without_underscores(constants):
    return {name.replace("_", ""): number for name, number in constants.items()}


def test_statuses_are_the_error_codes(library):
    statuses = c_constants("sl_status")
    assert without_underscores(statuses) == {"OK": 0, **cpp_constants("error.h", "ErrorCode")}
    for name, number in {**statuses, "unknown": len(statuses)}.items():
        assert library.sl_status_name(number).decode() == name.lower()


def test_element_types_are_those_of_cpp(library):
    types = c_constants("sl_dtype")
    assert without_underscores(types) == cpp_constants("tensor.h", "DType")
    for name, number in {**types, "unknown": len(types) + 1}.items():
        assert library.sl_dtype_name(number).decode() == name.lower()


def test_the_version(library):
    assert library.sl_version().decode() == VERSION


def test_every_function_survives_nulls(library):
    functions = re.findall(r"SANDERLING_API (sl_status|void) (\w+)\((.*?)\);", HEADER, re.DOTALL)
    assert len(functions) == HEADER.count("SANDERLING_API ") - HEADER.count("_API const char* ")
    for result, name, parameters in functions:
        status = getattr(library, name)(*[None] * len(parameters.split(",")))
        if result == "sl_status":
            assert library.sl_status_name(status) == b"invalid_argument", name


def test_pixel_settings_reach_the_loader(library):
    def load(resize=None, mean=None, deviation=None):
        options, model = ctypes.c_void_p(), ctypes.c_void_p()
        channels = [each and (ctypes.c_float * 3)(*each) for each in (mean, deviation)]
        library.sl_load_options_create(ctypes.byref(options))
        library.sl_load_options_set_pixel_input(options, resize, *channels)
        status = library.sl_model_load(bytes(MODEL), options, ctypes.byref(model))
        library.sl_load_options_destroy(options)
        library.sl_model_destroy(model)
        return library.sl_last_error().decode() if status else "loaded"

    assert load(b"stretch", [0, 0, 0], [255, 255, 255]) == "loaded"
    assert "'squash'" in load(b"squash")
    assert "std" in load(deviation=[1, 1, 0])


@pytest.mark.parametrize("header", ["sanderling.h", "sanderling/sanderling.h"])
def test_the_header_is_strict_c99(tmp_path, header):
    (tmp_path / "main.c").write_text(f"#include <{header}>\nsl_status status = SL_OK;\n")
    flags = ["-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Wstrict-prototypes", "-Werror"]
    output_of("cc", *flags, "-fsyntax-only", "-I", ROOT / "include", tmp_path / "main.c")
