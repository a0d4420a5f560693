#!/bin/sh
# Cross-builds for 64-bit Arm, and tests the result under qemu-user. Run it after `make develop`,
# since it compares with that build. docs/arm.md says what it checks.
set -eu
cd "$(dirname "$0")/.."

if [ "$(uname -m)" = aarch64 ]; then
  echo "This is an Arm machine, on which 'make test' runs the Arm kernels." >&2
  exit 0
fi

tools/packages.sh install build test arm
tools/arm_sysroot.sh
cmake --preset arm -DSANDERLING_TESTS=ON
cmake --build --preset arm

echo "Armv8.0, without dot products"
QEMU_CPU=cortex-a53 ctest --preset arm --parallel "$(nproc)"
echo "The latest Arm, with pages of 64 KiB"
# With such pages, qemu 7 faults on the C library's SVE loads from the end of the loader's last page.
# We use no SVE ourselves.
QEMU_CPU=max,sve=off QEMU_PAGESIZE=65536 ctest --preset arm --parallel "$(nproc)"

.venv/bin/python -m pytest tests/python/arm_against_x86.py
