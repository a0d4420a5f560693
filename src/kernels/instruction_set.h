#pragma once

#include <string_view>
#include <vector>

namespace sanderling::kernels {

#if defined(__aarch64__)
inline constexpr bool kIsArm = true;
#else
inline constexpr bool kIsArm = false;
#endif

/// x86's and then Arm's, each from the slowest to the fastest. With kNone there are no SIMD
/// kernels.
enum class InstructionSet {
  kNone,
  kSse4,
  kAvx2,
  kAvx2Vnni,
  kAvx512,
  kAvx512Vnni,
  kAvx512Bf16,
  kNeon,
  kNeonDot
};

/// Whether it adds the products of four bytes to a sum in one instruction.
constexpr bool has_dot_product(InstructionSet set) {
  if (kIsArm) return set == InstructionSet::kNeonDot;
  return set == InstructionSet::kAvx2Vnni || set >= InstructionSet::kAvx512Vnni;
}

/// Such as "none", "avx2_vnni" or "neon_dot".
std::string_view to_string(InstructionSet instruction_set);

/// Those that this build has kernels for and this processor runs, from kNone up.
const std::vector<InstructionSet>& available_instruction_sets();

/// The best available one that is not above SANDERLING_MAX_ISA. Throws if that variable is set to
/// an unknown name, or to another architecture's.
InstructionSet choose_instruction_set();

}  // namespace sanderling::kernels
