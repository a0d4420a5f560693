#include "kernels/instruction_set.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string>

#include "base/error.h"

namespace sanderling::kernels {
namespace {

constexpr std::array<std::string_view, 5> kNames = {"none", "sse4", "avx2", "avx512",
                                                    "avx512_vnni"};

InstructionSet read_cap() {
  const char* variable = std::getenv("SANDERLING_MAX_ISA");  // NOLINT(concurrency-mt-unsafe)
  std::string name = variable ? variable : "";
  if (name.empty()) return InstructionSet::kAvx512Vnni;
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter & 0xFF));
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    fail(ErrorCode::kInvalidArgument, "SANDERLING_MAX_ISA is '{}'; it may be {}", variable,
         fmt::to_string(fmt::join(kNames, ", ")));
  }
  return static_cast<InstructionSet>(found - kNames.begin());
}

}  // namespace

std::string_view to_string(InstructionSet instruction_set) {
  return kNames.at(static_cast<std::size_t>(instruction_set));
}

std::vector<InstructionSet> available_instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::kNone};
#if defined(__x86_64__)
  const std::int64_t supported = hwy::SupportedTargets();
#if defined(SANDERLING_ONE_TARGET)
  if (supported & HWY_AVX2) sets.push_back(InstructionSet::kAvx2);
#else
  if (supported & HWY_SSE4) sets.push_back(InstructionSet::kSse4);
  if (supported & HWY_AVX2) sets.push_back(InstructionSet::kAvx2);
  if (supported & HWY_AVX3) {
    sets.push_back(InstructionSet::kAvx512);
    if (__builtin_cpu_supports("avx512vnni")) sets.push_back(InstructionSet::kAvx512Vnni);
  }
#endif
#endif
  return sets;
}

InstructionSet choose_instruction_set() {
  const InstructionSet cap = read_cap();
  const std::vector<InstructionSet> sets = available_instruction_sets();
  return *std::prev(std::ranges::upper_bound(sets, cap));
}

}  // namespace sanderling::kernels
