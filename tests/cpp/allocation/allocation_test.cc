#include <gtest/gtest.h>

#include "allocation/heap.h"
#include "ops/matmul.h"
#include "support/corpus.h"
#include "support/models.h"
#include "support/stateful_model.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

/// The first invokes bind the shapes, and make the buffers that later ones alternate between.
std::int64_t repeated_allocations(Runner& runner, const Inputs& inputs = {},
                                  const RunOptions& options = {}) {
  const auto invoke = [&] {
    for (int run = 0; run < 2; ++run) runner.invoke(inputs, options);
  };
  invoke();
  return allocations_in(invoke);
}

TEST(Heap, TheCountSeesNewAndAlignedMemory) {
  std::vector<int> list;
  Tensor tensor;
  EXPECT_EQ(allocations_in([&] { list.resize(100); }), 1);
  const std::int64_t before = heap_bytes();
  EXPECT_GE(allocations_in([&] { tensor = Tensor(DType::kUInt8, {1 << 20}); }), 3);
  EXPECT_GE(heap_bytes() - before, 1 << 20);
}

TEST(RepeatedInvoke, OfATunedNetworkOnTwoThreadsAllocatesNothing) {
  Runner runner = model_of(small_network(), {.threads = 2}).session().runner();
  const Tensor x = Random(0).tensor(DType::kFloat32, {1, 64, 64, 8});
  const RunOptions options = {.timeout = std::chrono::hours(1),
                              .cancel = CancelToken(),
                              .should_abort = [] { return false; },
                              .outputs = {"y0"}};
  EXPECT_EQ(repeated_allocations(runner, {{"x0", x}}, options), 0);
  Tensor y(DType::kFloat32, {1, 64, 64, 4});
  runner.bind_input("x0", x);
  runner.bind_output("y0", y.mutable_bytes());
  EXPECT_EQ(repeated_allocations(runner), 0);
  const auto copy_in = [&] {
    runner.set_input("x0", x);
    runner.set_input("x0", x.bytes());
  };
  copy_in();
  EXPECT_EQ(allocations_in(copy_in), 0);
}

TEST(RepeatedInvoke, WithVariablesAndALoopAllocatesNothing) {
  Runner runner = accumulator(100).session().runner("add");
  runner.set_input("x0", floats(std::vector<float>(100, 1)));
  runner.set_input("x1", number(7));
  EXPECT_EQ(repeated_allocations(runner), 0);
  EXPECT_EQ(numbers(runner.output("y0"))[99], 14);
}

using RepeatedInvokeOfARealModel = WithCorpus;

TEST_F(RepeatedInvokeOfARealModel, AllocatesNothing) {
  for (const char* name :
       {"mobilenet_v1_0.25_128_keras_float", "mobilenet_v1_0.25_128_keras_int8",
        "mobilenet_v2_1.0_224_uint8", "wake_word_okay_nabu_int8", "multi_subgraphs_while", "lstm",
        "mnist_lstm_float", "mnist_lstm_int8", "movenet_lightning_int8"}) {
    const Model model = load(corpus / "tflite" / (std::string(name) + ".tflite"), {.threads = 2});
    Runner runner = model.session().runner();
    for (const std::string& input : runner.input_names()) runner.input_buffer(input);
    EXPECT_EQ(repeated_allocations(runner), 0) << name;
  }
}

TEST(Heap, LevelsOffOverFiveThousandRandomSizes) {
  Session session = model_of(small_network()).session();
  Random random(0);
  std::int64_t most_in_first_thousand = 0;
  std::int64_t most = 0;
  const std::int64_t before = heap_bytes();
  session.prewarm({{"x0", {1, 4, 200, 8}}});  // The largest, which chance may be slow to bring.
  for (int run = 0; run < 5000; ++run) {
    const Shape shape = {1, random.between(1, 4), random.between(1, 200), 8};
    session.run({{"x0", Tensor(DType::kFloat32, shape)}});
    most = std::max(most, heap_bytes() - before);
    if (run < 1000) most_in_first_thousand = most;
  }
  EXPECT_GT(most_in_first_thousand, 0);
  EXPECT_LT(most, most_in_first_thousand * 11 / 10);
}

TEST(Heap, EightSessionsHoldTheWeightsOnce) {
  const Tensor weights = Random(0).tensor(DType::kFloat32, {1024, 1024});
  const Model model = model_of(build_graph([&](Builder& b) {
    b.output(b.add(ops::MatMul{}, {b.input({}, {1, 1024}), b.constant(weights)}));
  }));
  const std::int64_t before = heap_bytes();
  std::vector<Session> sessions;
  for (int i = 0; i < 8; ++i) sessions.emplace_back(model.session()).prewarm();
  EXPECT_LT(heap_bytes() - before, std::ssize(weights.bytes()) / 2);
}

}  // namespace
}  // namespace sanderling::test
