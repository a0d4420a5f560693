/// Which Highway targets the kernels are compiled for, and how a caller reaches one.
///
/// A kernel file includes this, then includes itself once for each target through
/// <hwy/foreach_target.h>. In each target's namespace it defines a function that lists its kernels,
/// and SANDERLING_DISPATCH defines the function of the same name that the header declares.
#pragma once

#if defined(__aarch64__)
// NEON is the baseline, whichever of its variants this version of Highway calls that.
#define SANDERLING_TARGETS HWY_STATIC_TARGET
#define HWY_COMPILE_ONLY_STATIC
// Turns off Highway's own dispatch, under which 1.0.3 compiles NEON for processors with AES.
#define TOOLCHAIN_MISS_SYS_AUXV_H
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#else
#if defined(SANDERLING_ONE_TARGET)
#define SANDERLING_TARGETS HWY_AVX2
#else
#define SANDERLING_TARGETS (HWY_SSE4 | HWY_AVX2 | HWY_AVX3)
#endif
#define HWY_COMPILE_ALL_ATTAINABLE
// Highway insists on one portable target, for which the kernel files compile to nothing.
#define HWY_DISABLED_TARGETS (~(SANDERLING_TARGETS | HWY_EMU128 | HWY_SCALAR))
#endif

#include <hwy/targets.h>

#include "kernels/instruction_set.h"

namespace sanderling::kernels {

template <typename Function>
Function choose_target(InstructionSet set, Function sse4, Function avx2, Function avx512) {
  if (set >= InstructionSet::kAvx512) return avx512;
  return set >= InstructionSet::kAvx2 ? avx2 : sse4;
}

}  // namespace sanderling::kernels

/// Defines `Kernels name(InstructionSet)`. The set must be available, and not kNone.
#if defined(__aarch64__)
#define SANDERLING_DISPATCH(Kernels, name) \
  auto name(InstructionSet set) -> Kernels { return HWY_STATIC_DISPATCH(name)(set); }
#else
#define SANDERLING_DISPATCH(Kernels, name)                                                     \
  auto name(InstructionSet set) -> Kernels {                                                   \
    return choose_target<decltype(&(name))>(set, HWY_CHOOSE_SSE4(name), HWY_CHOOSE_AVX2(name), \
                                            HWY_CHOOSE_AVX3(name))(set);                       \
  }
#endif
