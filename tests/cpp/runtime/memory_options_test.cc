#include <gmock/gmock.h>

#include "ops/build.h"
#include "ops/softmax.h"
#include "support/models.h"
#include "support/stateful_model.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

class MemoryOptions : public testing::Test {
 protected:
  static constexpr std::int64_t kRows = 1024;
  static constexpr std::int64_t kBytes = kRows * 64 * sizeof(float);

  /// Six softmaxes in a row. With `loops`, each result must pass outside the arena to the next.
  static Model chain(bool loops) {
    const auto graph = build_graph([&](Builder& b) {
      Value* x = b.input({}, {-1, 64});
      for (int link = 0; link < 6; ++link) {
        x = b.add(ops::Softmax{1}, {x});
        if (!loops) continue;
        x = ops::binary(b, ops::Binary::Function::kAdd, x, count_down(b, ops::scalar(b, 1, {})));
      }
      b.output(x);
    });
    return model_of(graph, {.threads = 1});
  }

  static MemoryUsage usage_after_run(Session& session, std::int64_t rows = kRows) {
    const Outputs outputs = session.run({{"x0", Tensor(DType::kFloat32, {rows, 64})}});
    EXPECT_TRUE(
        close(outputs[0], make_tensor(std::vector(rows * 64, 1.0F / 64), {rows, 64}), 1e-6));
    return session.memory_usage();
  }
};

TEST_F(MemoryOptions, DynamicTensorsAreReleasedOnRequest) {
  Session keeping = chain(/*loops=*/true).session();
  Session releasing = chain(/*loops=*/true).session({.release_dynamic_tensors = true});
  const MemoryUsage kept = usage_after_run(keeping);
  const MemoryUsage released = usage_after_run(releasing);
  EXPECT_GE(kept.total - kept.arena, 6 * kBytes);
  EXPECT_EQ(released.total, released.arena);
  EXPECT_LT(released.peak, 4 * kBytes);
}

TEST_F(MemoryOptions, TensorsFromTheThresholdUpStayOutOfTheArena) {
  const Model model = chain(/*loops=*/false);
  Session below = model.session({.large_tensor_threshold = kBytes + 1});
  Session at = model.session({.large_tensor_threshold = kBytes});
  EXPECT_GE(usage_after_run(below).arena, 2 * kBytes);
  const MemoryUsage usage = usage_after_run(at);
  EXPECT_LT(usage.total, kBytes / 4);
  EXPECT_GE(usage.peak, 2 * kBytes);
}

TEST_F(MemoryOptions, TheLimitFailsARunAndSmallerOnesStillFit) {
  Session session = chain(/*loops=*/false).session({.memory_limit = 5 * kBytes / 2});
  for (const std::int64_t rows : {kRows, 100 * kRows}) {
    EXPECT_EQ(error_from([&] { usage_after_run(session, rows); }), ErrorCode::kMemoryLimit);
    EXPECT_LE(usage_after_run(session, 3 * kRows / 4).peak, 5 * kBytes / 2);
  }
}

TEST_F(MemoryOptions, IdleMemoryMakesWayUnderTheLimit) {
  Session session = chain(/*loops=*/true).session({.memory_limit = 4 * kBytes});
  for (int run = 0; run < 2; ++run) EXPECT_LE(usage_after_run(session).peak, 4 * kBytes);
}

TEST_F(MemoryOptions, TrimReturnsAllButVariables) {
  Session session = chain(/*loops=*/true).session();
  EXPECT_GT(usage_after_run(session).total, kBytes);
  session.trim();
  EXPECT_EQ(session.memory_usage().total, 0);
  EXPECT_LT(usage_after_run(session, 1).peak, kBytes);

  session = accumulator(1000).session();
  session.write_variable("total", floats(std::vector<float>(1000, 3)));
  EXPECT_EQ(session.memory_usage().variables, 8000);
  session.trim();
  EXPECT_EQ(session.memory_usage().total, 4000);
  EXPECT_THAT(numbers(session.read_variable("total")), testing::Each(3));
}

TEST_F(MemoryOptions, PrewarmAndAllocateSetAsideWhatARunNeeds) {
  const Model model = chain(/*loops=*/false);
  Session warmed = model.session();
  warmed.prewarm({{"x0", {kRows, 64}}});
  Session allocated = model.session();
  Runner runner = allocated.runner();
  runner.resize("x0", {kRows, 64});
  runner.allocate();
  for (Session* session : {&warmed, &allocated}) {
    const MemoryUsage before = session->memory_usage();
    EXPECT_GE(before.total, 3 * kBytes);
    EXPECT_EQ(usage_after_run(*session).peak, before.peak);
  }
}

TEST_F(MemoryOptions, NegativeValuesAreRefused) {
  const Model model = chain(/*loops=*/false);
  for (const SessionOptions& options :
       {SessionOptions{.large_tensor_threshold = -1}, SessionOptions{.memory_limit = -1}}) {
    EXPECT_EQ(error_from([&] { model.session(options); }), ErrorCode::kInvalidArgument);
  }
}

}  // namespace
}  // namespace sanderling::test
