#include "backends/memory_plan.h"

#include <gtest/gtest.h>

#include "support/tensors.h"

namespace sanderling::test {
namespace {

TEST(MemoryPlan, ChainNeedsTwoBlocks) {
  std::vector<Lifetime> chain;
  for (int step = 0; step < 100; ++step) chain.push_back({1024, step, step + 1});
  EXPECT_EQ(plan_memory(chain).bytes, 2048);
}

TEST(MemoryPlan, BlocksInUseTogetherNeverOverlap) {
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    std::vector<Lifetime> lifetimes;
    for (int step = 0; lifetimes.size() < 60; step += static_cast<int>(random.between(0, 1))) {
      const auto last = static_cast<int>(step + random.between(0, 12));
      lifetimes.push_back({random.between(0, 5000), step, last});
    }
    const MemoryPlan plan = plan_memory(lifetimes);
    for (std::size_t a = 0; a < lifetimes.size(); ++a) {
      const std::int64_t end = plan.offsets[a] + lifetimes[a].bytes;
      ASSERT_EQ(plan.offsets[a] % 64, 0);
      ASSERT_LE(end, plan.bytes);
      for (std::size_t b = a + 1; b < lifetimes.size(); ++b) {
        if (lifetimes[b].first > lifetimes[a].last) break;
        const std::int64_t shared = std::min(end, plan.offsets[b] + lifetimes[b].bytes) -
                                    std::max(plan.offsets[a], plan.offsets[b]);
        ASSERT_LE(shared, 0) << "seed " << seed;
      }
    }
  }
}

}  // namespace
}  // namespace sanderling::test
