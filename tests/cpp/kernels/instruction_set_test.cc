#include "kernels/instruction_set.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "base/error.h"

namespace sanderling::test {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe)
/// The name of the set chosen under this cap, or the error's message.
std::string chosen_under(const std::string& cap) {
  constexpr const char* kVariable = "SANDERLING_MAX_ISA";
  const char* given = std::getenv(kVariable);
  const std::string before = given ? given : "";
  setenv(kVariable, cap.c_str(), 1);
  std::string result;
  try {
    result = to_string(kernels::choose_instruction_set());
  } catch (const Error& error) {
    result = error.what();
  }
  setenv(kVariable, before.c_str(), 1);
  return result;
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(InstructionSets, EachCanBeTheCap) {
  for (const kernels::InstructionSet set : kernels::available_instruction_sets()) {
    EXPECT_EQ(chosen_under(std::string(to_string(set))), to_string(set));
  }
}

TEST(InstructionSets, TheHighestCapGivesTheBest) {
  const std::string_view best = to_string(kernels::available_instruction_sets().back());
  EXPECT_EQ(chosen_under(""), best);
  EXPECT_EQ(chosen_under(kernels::kIsArm ? "NEON_DOT" : "AVX512_BF16"), best);
}

TEST(InstructionSets, AnotherArchitecturesNameIsRefused) {
  EXPECT_THAT(chosen_under(kernels::kIsArm ? "avx2" : "neon"),
              testing::EndsWith(kernels::kIsArm ? "may be none, neon, neon_dot" : "avx512_bf16"));
}

}  // namespace
}  // namespace sanderling::test
