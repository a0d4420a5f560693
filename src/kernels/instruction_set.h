#pragma once

#include <string_view>
#include <vector>

namespace sanderling::kernels {

/// From the slowest to the fastest. With kNone there are no SIMD kernels.
enum class InstructionSet { kNone, kSse4, kAvx2, kAvx2Vnni, kAvx512, kAvx512Vnni, kAvx512Bf16 };

/// Whether it adds products of bytes or 16-bit words to a sum in one instruction.
constexpr bool has_dot_product(InstructionSet set) {
  return set == InstructionSet::kAvx2Vnni || set >= InstructionSet::kAvx512Vnni;
}

/// "none", "sse4", "avx2", "avx2_vnni", "avx512", "avx512_vnni" or "avx512_bf16".
std::string_view to_string(InstructionSet instruction_set);

/// Those that this build has kernels for and this processor runs, from kNone up.
const std::vector<InstructionSet>& available_instruction_sets();

/// The best available one that is not above SANDERLING_MAX_ISA. Throws if that variable is set to
/// an unknown name.
InstructionSet choose_instruction_set();

}  // namespace sanderling::kernels
