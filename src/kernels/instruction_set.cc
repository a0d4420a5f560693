#include "kernels/instruction_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <span>
#include <string>

#include "base/error.h"
#include "kernels/targets.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace sanderling::kernels {
namespace {

constexpr std::array<std::string_view, 9> kNames = {"none",        "sse4",   "avx2",
                                                    "avx2_vnni",   "avx512", "avx512_vnni",
                                                    "avx512_bf16", "neon",   "neon_dot"};
constexpr auto kFirstArmSet = static_cast<std::size_t>(InstructionSet::kNeon);
/// Those of this build's architecture.
constexpr auto kOwnNames = kIsArm ? std::span(kNames).subspan(kFirstArmSet)
                                  : std::span(kNames).subspan(1, kFirstArmSet - 1);

#if defined(__x86_64__)
bool has_avx2_vnni() {
  std::array<unsigned, 4> registers = {};
  auto& [eax, ebx, ecx, edx] = registers;
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) != 0 && (eax & bit_AVXVNNI) != 0;
}

std::vector<InstructionSet> detect() {
  const std::int64_t usable = hwy::SupportedTargets() & SANDERLING_TARGETS;
  std::vector<InstructionSet> sets = {InstructionSet::kNone};
  if ((usable & HWY_SSE4) != 0) sets.push_back(InstructionSet::kSse4);
  if ((usable & HWY_AVX2) != 0) {
    sets.push_back(InstructionSet::kAvx2);
    if (has_avx2_vnni()) sets.push_back(InstructionSet::kAvx2Vnni);
  }
  if ((usable & HWY_AVX3) != 0) {
    sets.push_back(InstructionSet::kAvx512);
    if (!__builtin_cpu_supports("avx512vnni")) return sets;
    sets.push_back(InstructionSet::kAvx512Vnni);
    if (__builtin_cpu_supports("avx512bf16")) sets.push_back(InstructionSet::kAvx512Bf16);
  }
  return sets;
}
#elif defined(__aarch64__)
// Every such processor has NEON. Highway's own test also wants AES, which a Raspberry Pi 4 lacks.
std::vector<InstructionSet> detect() {
  std::vector<InstructionSet> sets = {InstructionSet::kNone, InstructionSet::kNeon};
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) sets.push_back(InstructionSet::kNeonDot);
  return sets;
}
#else
std::vector<InstructionSet> detect() { return {InstructionSet::kNone}; }
#endif

InstructionSet read_cap() {
  const char* variable = std::getenv("SANDERLING_MAX_ISA");  // NOLINT(concurrency-mt-unsafe)
  std::string name = variable ? variable : "";
  if (name.empty()) return available_instruction_sets().back();
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter & 0xFF));
  if (name != kNames[0] && std::ranges::count(kOwnNames, name) == 0) {
    fail(ErrorCode::kInvalidArgument, "SANDERLING_MAX_ISA is '{}'; it may be none, {}", variable,
         fmt::to_string(fmt::join(kOwnNames, ", ")));
  }
  return static_cast<InstructionSet>(std::ranges::find(kNames, name) - kNames.begin());
}

}  // namespace

std::string_view to_string(InstructionSet instruction_set) {
  return kNames.at(static_cast<std::size_t>(instruction_set));
}

const std::vector<InstructionSet>& available_instruction_sets() {
  static const std::vector<InstructionSet> sets = detect();
  return sets;
}

InstructionSet choose_instruction_set() {
  const InstructionSet cap = read_cap();
  return *std::prev(std::ranges::upper_bound(available_instruction_sets(), cap));
}

}  // namespace sanderling::kernels
