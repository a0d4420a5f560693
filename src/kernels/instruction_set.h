#pragma once

#include <string_view>
#include <vector>

namespace sanderling::kernels {

/// Each includes those before it. With kNone there are no SIMD kernels.
enum class InstructionSet { kNone, kSse4, kAvx2, kAvx512, kAvx512Vnni };

/// "none", "sse4", "avx2", "avx512" or "avx512_vnni".
std::string_view to_string(InstructionSet instruction_set);

/// Those that this build has kernels for and this processor runs, from kNone up.
std::vector<InstructionSet> available_instruction_sets();

/// The best available one that is not above SANDERLING_MAX_ISA. Throws if that variable is set to
/// an unknown name.
InstructionSet choose_instruction_set();

}  // namespace sanderling::kernels
