#include "runtime/executor.h"

#include <gmock/gmock.h>

#include <chrono>
#include <limits>

#include "graph/elements.h"
#include "ops/build.h"
#include "ops/control_flow.h"
#include "ops/movement.h"
#include "support/models.h"
#include "support/run_graph.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

using enum ops::Binary::Function;
using testing::ElementsAre;
using namespace std::chrono_literals;

/// A region that combines its one float input with a number.
std::shared_ptr<Graph> arithmetic(ops::Binary::Function function, double number) {
  return build_graph([&](Builder& b) {
    b.output(ops::binary(b, function, b.input({}, {-1}), ops::scalar(b, number, {})));
  });
}

/// Doubles the length of a list for as long as a counter, less `step` each time, is not zero.
Model doubling_loop(double step) {
  const Encoding counter = {DType::kInt32};
  const auto condition = build_graph([&](Builder& b) {
    b.output(b.add(ops::Cast{DType::kBool}, {b.input(counter, {})}));
    b.input({}, {-1});
  });
  const auto body = build_graph([&](Builder& b) {
    b.output(ops::binary(b, kSubtract, b.input(counter, {}), ops::scalar(b, step, counter)));
    Value* list = b.input({}, {-1});
    b.output(b.add(ops::Concat{0}, {list, list}));
  });
  return model_of(build_graph([&](Builder& b) {
    const std::vector<Value*> state = {b.input(counter, {}), b.input({}, {-1})};
    b.output(b.add_node(ops::Loop{}, state, {condition, body})[1]);
  }));
}

TEST(Executor, IfRunsOneRegion) {
  Session session =
      model_of(build_graph([](Builder& b) {
        const std::vector<Value*> inputs = {b.input({DType::kBool}, {}), b.input({}, {-1})};
        Value* chosen =
            b.add_node(ops::If{}, inputs, {arithmetic(kAdd, 1), arithmetic(kMultiply, 10)})[0];
        b.output(ops::binary(b, kAdd, chosen, inputs[1]));
      })).session();
  Tensor condition(DType::kBool, {});
  const Tensor x = floats({1, 2});
  EXPECT_THAT(numbers(session.run({{"x0", condition}, {"x1", x}})[0]), ElementsAre(11, 22));
  Writer(condition).set_integer(0, 1);
  EXPECT_THAT(numbers(session.run({{"x0", condition}, {"x1", x}})[0]), ElementsAre(3, 5));
}

TEST(Executor, LoopStateMayGrow) {
  Session session = doubling_loop(1).session();
  const Outputs outputs = session.run({{"x0", make_tensor<int>({2}, {})}, {"x1", floats({1, 2})}});
  EXPECT_THAT(numbers(outputs[0]), ElementsAre(1, 2, 1, 2, 1, 2, 1, 2));
}

TEST(Executor, EndlessLoopMeetsItsDeadlineAndTheNextRunIsRight) {
  Session session = doubling_loop(0).session();
  const auto run = [&](int count, const Tensor& list, const RunOptions& options) {
    return session.run({{"x0", make_tensor<int>({count}, {})}, {"x1", list}}, options);
  };
  EXPECT_EQ(error_from([&] { run(1, Tensor(DType::kFloat32, {0}), {.timeout = 5ms}); }),
            ErrorCode::kDeadlineExceeded);
  EXPECT_THAT(numbers(run(0, floats({7}), {})[0]), ElementsAre(7));
}

TEST(Executor, SizesMayDependOnData) {
  Session session = model_of(build_graph([](Builder& b) {
                      Value* x = ops::binary(b, kAdd, b.input({}, {1}), ops::scalar(b, 1, {}));
                      Value* size = b.add(ops::Cast{DType::kInt64}, {x});
                      b.output(ops::binary(b, kMultiply, b.add(ops::Expand{}, {x, size}), x));
                    })).session();
  for (const float x : {1.0F, 2.0F, 1.0F, -1.0F}) {
    const std::vector<double> expected(static_cast<std::size_t>(x + 1), (x + 1) * (x + 1));
    EXPECT_EQ(numbers(session.run({{"x0", floats({x})}})[0]), expected);
  }
  EXPECT_EQ(error_from([&] { session.run({{"x0", floats({1e18F})}}); }), ErrorCode::kLimitExceeded);
}

TEST(Executor, KeepsAtMostSixteenBindings) {
  const auto graph = small_network();
  const Program program = lower_graph(*graph, kernels::choose_instruction_set());
  ThreadPool pool(1);
  WorkingMemory memory;
  Executor executor(program, {{&pool, 1}, &memory});
  Random random(0);
  for (int run = 0; run < 100; ++run) {
    const std::vector x = {
        random.tensor(DType::kFloat32, {1, random.between(1, 6), random.between(1, 6), 8})};
    ASSERT_TRUE(close(executor.run(x, Stop())[0], run_reference(*graph, x)[0], 1e-5));
  }
  EXPECT_EQ(executor.binding_count(), 16);
}

TEST(Session, OutputsShareNoMemory) {
  Session session = model_of(build_graph([](Builder& b) {
                      Value* x = b.input({}, {2});
                      Value* twice = ops::binary(b, kAdd, x, x);
                      for (Value* output : {x, twice, twice, b.constant(floats({5, 5}))})
                        b.output(output);
                    })).session();
  const Tensor x = floats({1, 2});
  for (int run = 0; run < 2; ++run) {
    const Outputs outputs = session.run({{"x0", x}});
    const std::array<double, 4> expected = {1, 2, 2, 5};
    for (std::size_t i = 0; i < expected.size(); ++i) {
      Tensor output = outputs[i];
      EXPECT_EQ(numbers(output)[0], expected[i]);
      output.mutable_values<float>()[0] = -1;
    }
  }
}

TEST(Session, FlushesSubnormalsOnRequestAndRestoresTheCallersMode) {
  constexpr float kSmallest = std::numeric_limits<float>::min();
  for (const bool flush : {true, false}) {
    Session session = model_of(arithmetic(kMultiply, 0.5), {.flush_subnormals = flush}).session();
    const Outputs outputs = session.run({{"x0", floats(std::vector(1 << 18, kSmallest))}});
    EXPECT_THAT(numbers(outputs[0]), testing::Each(flush ? 0 : 0.5 * kSmallest));
    const volatile float smallest = kSmallest;
    EXPECT_GT(smallest / 2, 0);
  }
}

}  // namespace
}  // namespace sanderling::test
