# make              builds build/release/sanderling
# make demo         installs what building needs, builds, and classifies a photograph
# make test         installs what testing needs, and runs the C++, Python and sanitizer tests
# make test-full    runs the slow suites too: the browser, Ray, packages and Arm
# make test-arm     cross-builds for 64-bit Arm, and tests that under qemu
# make test-models  downloads and exports published models, and runs them beside ONNX Runtime
# make fuzz         runs every fuzzer, for 75 minutes in all; or only ARGS="onnx --seconds 60"
# make lint         checks formatting, clang-tidy, ruff, mypy and the direction of includes
# make format       formats C++ and Python in place
# make bench        runs every benchmark into docs/performance.md; or only ARGS="resnet18 --threads 1"
# make bench-gpu    times a Vulkan device beside the CPU and, where there is CUDA, PyTorch
# make wheel, deb   make a package in dist/
# make clean        removes build/, dist/ and .venv/

PYTHON ?= python3
VENV_PYTHON := .venv/bin/python
CXX_FILES = $(shell find benchmarks examples include python src tests tools -name '*.cc' -o -name '*.[ch]')
CTEST = ctest --parallel $(shell nproc) --preset
# Before GCC 14, the sanitizers crash at random under the wide address randomisation of new kernels.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

export SANDERLING_CORPUS ?= $(CURDIR)/../shared/corpus
export SANDERLING_MODEL_CACHE ?= $(CURDIR)/build/published_models
# Lets ccache share objects between checkouts.
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR ?= 1

# The targets share build folders, and each of their tools uses every core by itself.
.NOTPARALLEL:
.PHONY: all demo develop test test-cpp test-python test-asan test-tsan test-full test-slow test-arm \
        test-models published-models twin-models converted-models fuzz lint format bench bench-gpu \
        wheel deb clean build-packages test-packages lint-packages

all:
	cmake --preset release -DSANDERLING_TESTS=OFF -DSANDERLING_PYTHON=OFF \
	  && cmake --build --preset release || { tools/packages.sh advise build; exit 1; }

demo: build-packages all
	build/release/sanderling classify demo/resnet18.onnx demo/cat.png

# The release build, with the C++ tests and the Python package that .venv imports.
develop: test-packages .venv/installed
	cmake --preset release -DSANDERLING_TESTS=ON -DSANDERLING_PYTHON=ON \
	  -DPython_EXECUTABLE="$(CURDIR)/$(VENV_PYTHON)"
	cmake --build --preset release

test: test-cpp test-python test-asan test-tsan

test-cpp: develop
	$(CTEST) release

test-python: develop
	$(VENV_PYTHON) -m pytest

test-asan test-tsan: test-%: test-packages
	cmake --preset $*
	$(FIXED_ADDRESSES) cmake --build --preset $*
	$(FIXED_ADDRESSES) $(CTEST) $*

test-full: test test-slow test-arm

test-slow: develop
	@tools/packages.sh install slow
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --requirement requirements-ray.txt
	$(VENV_PYTHON) -m pytest -m slow

test-arm: develop
	tools/test_arm.sh

fuzz: develop
	@tools/packages.sh install fuzz
	$(FIXED_ADDRESSES) $(VENV_PYTHON) tools/fuzz.py $(ARGS)

test-models: develop published-models twin-models converted-models
	$(VENV_PYTHON) -m pytest tests/published

published-models: build/export-venv/installed
	build/export-venv/bin/python tests/published/export_coreml_layers.py "$(SANDERLING_MODEL_CACHE)"
	build/export-venv/bin/python tests/published/export.py "$(SANDERLING_CORPUS)" \
	  "$(SANDERLING_MODEL_CACHE)" $(MODELS)

twin-models: build/export-venv/installed
	build/export-venv/bin/python tests/published/torch_twins.py "$(SANDERLING_MODEL_CACHE)"
	build/export-venv/bin/python tests/published/export_coreml.py "$(SANDERLING_MODEL_CACHE)"

converted-models: build/tensorflow-venv/installed
	build/tensorflow-venv/bin/python tests/published/convert.py "$(SANDERLING_CORPUS)" \
	  "$(SANDERLING_MODEL_CACHE)"

# clang-tidy needs the build's flags and generated headers.
lint: lint-packages develop
	@echo clang-format-19 --dry-run --Werror ...
	@clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(VENV_PYTHON) -m ruff check
	$(VENV_PYTHON) -m ruff format --check
	$(VENV_PYTHON) -m mypy
	$(VENV_PYTHON) tools/check_includes.py
	$(VENV_PYTHON) tools/tidy.py build/release

format: lint-packages .venv/installed
	@clang-format-19 -i $(CXX_FILES)
	$(VENV_PYTHON) -m ruff check --select I --fix
	$(VENV_PYTHON) -m ruff format

# Without the published models, their cases are skipped.
bench: develop
	-$(if $(ARGS),,$(MAKE) published-models twin-models MODELS="minilm vit")
	$(VENV_PYTHON) -m $(if $(ARGS),benchmarks $(ARGS),benchmarks.document)

bench-gpu: develop
	-$(MAKE) published-models MODELS=minilm
	$(VENV_PYTHON) -m benchmarks.gpu $(ARGS)

wheel deb:
	@tools/packages.sh install build package
	$(PYTHON) tools/package.py $@

clean:
	rm -rf build dist .venv

build-packages:
	@tools/packages.sh install build
test-packages:
	@tools/packages.sh install build test
lint-packages:
	@tools/packages.sh install build test lint

# The .pth file makes the package in the build tree importable. Its path is from site-packages.
.venv/installed: requirements-dev.txt | test-packages
	$(PYTHON) -m venv .venv
	$(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	echo ../../../../build/release/python \
	  > "$$($(VENV_PYTHON) -c 'import site; print(site.getsitepackages()[0])')/sanderling.pth"
	touch $@

# PyTorch and TensorFlow are large, and only exporting and converting need them.
build/export-venv/installed: tests/published/requirements.txt
build/tensorflow-venv/installed: tests/published/requirements-tensorflow.txt
build/export-venv/installed build/tensorflow-venv/installed: | test-packages
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $^
	touch $@
