#include <gmock/gmock.h>

#include <array>
#include <cstring>

#include "ops/build.h"
#include "support/models.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

using enum ErrorCode;
using testing::ElementsAre;

/// y0 = x0 + x1 and y1 = x0 * x1.
std::shared_ptr<Graph> sum_and_product(std::span<const Shape> shapes) {
  return build_graph([&](Builder& b) {
    Value* first = b.input({}, shapes[0]);
    Value* second = b.input({}, shapes[1]);
    b.output(ops::binary(b, ops::Binary::Function::kAdd, first, second));
    b.output(ops::binary(b, ops::Binary::Function::kMultiply, first, second));
  });
}

Model resizable_model() {
  EntryPoint entry = entry_point("main", sum_and_product(std::vector<Shape>(2, {-1, 2})));
  entry.reimport = [](std::span<const Shape> shapes, const Stop&) {
    return sum_and_product(shapes);
  };
  return model_of(ImportedModel{{entry}});
}

Runner echo(const Encoding& encoding, const Shape& shape) {
  return model_of(build_graph([&](Builder& b) { b.output(b.input(encoding, shape)); }))
      .session()
      .runner();
}

/// The Runner has outlived the handles of its Model and Session.
class RunnerTest : public testing::Test {
 protected:
  static Tensor rows(const std::vector<float>& values) {
    return make_tensor(values, {std::ssize(values) / 2, 2});
  }
  static std::span<std::byte> memory_of(std::span<float> values) {
    return std::as_writable_bytes(values);
  }
  void give_both() {
    runner.set_input("x0", a);
    runner.set_input("x1", b);
  }
  std::optional<ErrorCode> invoke_error() {
    return error_from([&] { runner.invoke(); });
  }

  Runner runner = resizable_model().session().runner();
  Tensor a = rows({1, 2});
  Tensor b = rows({10, 20});
};

TEST_F(RunnerTest, DescribesItsTensors) {
  EXPECT_EQ(runner.signature().key, "main");
  EXPECT_THAT(runner.input_names(), ElementsAre("x0", "x1"));
  EXPECT_THAT(runner.output_names(), ElementsAre("y0", "y1"));
  EXPECT_EQ(runner.signature().inputs[0].bytes, -1);
  EXPECT_EQ(runner.input_info("x0").shape, Shape({1, 2}));
  EXPECT_EQ(runner.output_info("y0").shape, Shape({-1, 2}));
  runner.resize("x0", {5, 2});
  runner.allocate();
  EXPECT_EQ(runner.input_info("x0").bytes, 40);
  EXPECT_EQ(runner.output_info("y0").shape, Shape({5, 2}));
  EXPECT_EQ(runner.output_info("y0").bytes, 40);
}

TEST_F(RunnerTest, ReportsQuantizationForEachChannel) {
  const Quantization scales = {.scales = {0.5, 0.25}, .zero_points = {1, -1}, .axis = 1};
  const Runner quantized = echo({DType::kInt8, std::make_shared<Quantization>(scales)}, {3, 2});
  EXPECT_EQ(quantized.input_info("x0").quantization, scales);
  EXPECT_EQ(runner.input_info("x0").quantization, std::nullopt);
}

TEST_F(RunnerTest, TakesAnInputInEachWay) {
  runner.set_input("x0", a.bytes());
  runner.input_buffer("x1").mutable_values<float>()[1] = 5;
  EXPECT_THAT(numbers(runner.invoke()["y0"]), ElementsAre(1, 7));
  runner.input_buffer("x1").mutable_values<float>()[0] = 3;
  EXPECT_THAT(numbers(runner.invoke()["y0"]), ElementsAre(4, 7));
  runner.bind_input("x1", b);
  EXPECT_THAT(numbers(runner.invoke()["y0"]), ElementsAre(11, 22));
  EXPECT_THAT(numbers(runner.invoke({{"x1", rows({1, 1, 2, 2})}})[0]), ElementsAre(2, 3, 3, 4));
  EXPECT_THAT(numbers(runner.output("y1")), ElementsAre(1, 2, 2, 4));
}

TEST_F(RunnerTest, GivesTheOutputsAskedForInOrder) {
  give_both();
  const Outputs& swapped = runner.invoke({}, {.outputs = {"y1", "y0"}});
  EXPECT_THAT(numbers(swapped[0]), ElementsAre(10, 40));
  EXPECT_THAT(numbers(swapped[1]), ElementsAre(11, 22));
  EXPECT_EQ(runner.invoke({}, {.outputs = {"y1"}}).size(), 1);
}

TEST_F(RunnerTest, AnInputThatIsNotGivenIsAnError) {
  runner.set_input("x0", a);
  runner.allocate();
  EXPECT_EQ(invoke_error(), kMissingInput);
  runner.invoke({{"x1", b}});
  EXPECT_EQ(invoke_error(), kMissingInput) << "it was given for one call";
  runner.set_input("x1", b);
  runner.resize("x1", {1, 2});
  EXPECT_EQ(invoke_error(), std::nullopt) << "its shape is the same";
  runner.resize("x1", {3, 2});
  EXPECT_EQ(invoke_error(), kMissingInput);
  runner.bind_input("x1", b);
  runner.unbind_input("x1");
  EXPECT_EQ(invoke_error(), kMissingInput);
}

TEST_F(RunnerTest, EachFaultHasItsCodeAndChangesNoInput) {
  give_both();
  const Tensor integers(DType::kInt32, {1, 2});
  const Tensor four = rows({7, 7, 7, 7});
  const std::vector<std::pair<ErrorCode, std::function<void()>>> faults = {
      {kUnknownSignature, [&] { resizable_model().session().runner("other"); }},
      {kUnknownName, [&] { runner.input_info("y0"); }},
      {kUnknownName, [&] { runner.output_info("x0"); }},
      {kUnknownName, [&] { runner.unbind_output("z"); }},
      {kUnknownName, [&] { runner.invoke({{"x0", four}, {"z", a}}); }},
      {kUnknownName, [&] { runner.invoke({}, {.outputs = {"z"}}); }},
      {kInvalidArgument, [&] { runner.invoke({}, {.signature = "other"}); }},
      {kInvalidResize, [&] { runner.resize("x0", {1, 3}); }},
      {kInvalidResize, [&] { runner.resize("x0", {2}); }},
      {kInvalidResize, [&] { runner.resize("x0", {-1, 2}, ResizeMode::kFree); }},
      {kLimitExceeded, [&] { runner.resize("x0", {std::int64_t{1} << 60, 2}); }},
      {kWrongByteCount, [&] { runner.set_input("x0", four.bytes()); }},
      {kWrongByteCount, [&] { runner.set_input("x0", four.bytes().first(7)); }},
      {kWrongType, [&] { runner.set_input("x0", integers); }},
      {kWrongType, [&] { runner.bind_input("x0", integers); }},
      {kWrongType, [&] { runner.invoke({{"x0", four}, {"x1", integers}}); }},
      {kWrongShape, [&] { runner.set_input("x0", floats({1, 2})); }},
      {kWrongShape, [&] { runner.invoke({{"x0", four}, {"x1", rows({1, 2, 3, 4, 5, 6})}}); }},
  };
  for (std::size_t i = 0; i < faults.size(); ++i) {
    EXPECT_EQ(error_from(faults[i].second), faults[i].first) << i;
    EXPECT_THAT(numbers(runner.invoke()[0]), ElementsAre(11, 22)) << i;
  }
}

TEST_F(RunnerTest, AllocateFindsShapesThatDoNotSuit) {
  runner.resize("x0", {2, 2});
  runner.resize("x1", {3, 2});
  EXPECT_EQ(error_from([&] { runner.allocate(); }), kWrongShape);
}

TEST_F(RunnerTest, AnOutputHasDataOnlyAfterASuccessfulInvoke) {
  const auto read = [&] { return error_from([&] { runner.output("y0"); }); };
  give_both();
  runner.allocate();
  EXPECT_EQ(read(), kNotAllocated);
  runner.invoke();
  EXPECT_EQ(read(), std::nullopt);
  EXPECT_EQ(error_from([&] { runner.invoke({}, {.timeout = std::chrono::seconds(0)}); }),
            kDeadlineExceeded);
  EXPECT_EQ(read(), kNotAllocated);
  runner.invoke();
  runner.resize("x0", {2, 2});
  EXPECT_EQ(read(), kNotAllocated);
}

TEST_F(RunnerTest, AMovedFromRunnerSaysSo) {
  Runner other = std::move(runner);
  EXPECT_EQ(invoke_error(), kInvalidArgument);
  EXPECT_THAT(numbers(other.invoke({{"x0", a}, {"x1", b}})[0]), ElementsAre(11, 22));
}

TEST_F(RunnerTest, AFreeResizeChangesFixedSizesAndTheRank) {
  for (const Shape& shape : {Shape{2, 3}, Shape{6}, Shape{3, 2}, Shape{1, 6}, Shape{1, 2, 3}}) {
    for (const char* name : {"x0", "x1"}) {
      runner.resize(name, shape, ResizeMode::kFree);
      runner.set_input(name, floats({1, 2, 3, 4, 5, 6}).bytes());
    }
    runner.allocate();
    EXPECT_EQ(runner.output_info("y1").shape, shape);
    EXPECT_TRUE(close(runner.invoke()[1], make_tensor<float>({1, 4, 9, 16, 25, 36}, shape)));
  }
}

TEST_F(RunnerTest, ACopyOfAResultKeepsItsElements) {
  std::vector<Tensor> kept;
  for (int run = 0; run < 6; ++run) {
    kept.push_back(runner.invoke({{"x0", rows({static_cast<float>(run), 0})}, {"x1", b}})[0]);
  }
  runner = echo({}, {});
  for (int run = 0; run < 6; ++run) EXPECT_THAT(numbers(kept[run]), ElementsAre(10 + run, 20));
}

TEST_F(RunnerTest, AResultMayBeTheNextInput) {
  give_both();
  runner.invoke();
  for (int run = 0; run < 3; ++run) runner.invoke({{"x0", runner.output("y0")}});
  EXPECT_THAT(numbers(runner.output("y1")), ElementsAre(310, 1240));
  runner.set_input("x0", runner.output("y0"));
  EXPECT_THAT(numbers(runner.invoke()[0]), ElementsAre(51, 102));
}

TEST_F(RunnerTest, BoundMemoryIsUsedInPlace) {
  Session session = resizable_model().session();
  runner = session.runner();
  Tensor x(DType::kFloat32, {10'000, 2});
  std::vector<float> sum(20'001, -1);
  std::vector<float> product(20'000);
  runner.bind_input("x0", x);
  runner.bind_input("x1", x);
  runner.bind_output("y0", memory_of(sum));
  runner.bind_output("y1", memory_of(product));
  x.mutable_values<float>().back() = 3;
  EXPECT_EQ(runner.invoke()[0].values<float>().data(), sum.data());
  EXPECT_THAT(std::vector(sum.end() - 3, sum.end()), ElementsAre(0, 6, -1));
  EXPECT_EQ(product.back(), 9);
  EXPECT_LT(session.memory_usage().peak, std::ssize(x.bytes())) << "no tensor was copied";
  runner.unbind_output("y1");
  x.mutable_values<float>().back() = 4;
  EXPECT_EQ(numbers(runner.invoke()[1]).back(), 16);
  EXPECT_EQ(product.back(), 9);
}

TEST_F(RunnerTest, MisalignedMemoryGivesTheSameResult) {
  alignas(float) std::array<std::byte, 18> memory = {};
  const std::span input = std::span(memory).subspan(1, 8);
  const std::span output = std::span(memory).subspan(10, 8);
  runner.bind_input("x0", TensorView(DType::kFloat32, {1, 2}, input));
  runner.bind_output("y0", output);
  std::ranges::copy(a.bytes(), input.begin());
  runner.invoke({{"x1", b}});
  EXPECT_TRUE(std::ranges::equal(output, rows({11, 22}).bytes()));
}

TEST_F(RunnerTest, AnOutputMayOverlapAnInput) {
  std::array<float, 3> memory = {1, 2, 0};
  runner.bind_input("x0", TensorView(memory.data(), {1, 2}));
  runner.set_input("x1", b);
  runner.bind_output("y0", memory_of(std::span(memory).last(2)));
  EXPECT_THAT(numbers(runner.invoke()[1]), ElementsAre(10, 40));
  EXPECT_THAT(memory, ElementsAre(1, 11, 22));
  runner.bind_output("y0", memory_of(memory));
  EXPECT_THAT(numbers(runner.invoke()[1]), ElementsAre(10, 220));
  EXPECT_THAT(memory, ElementsAre(11, 31, 22));
  EXPECT_EQ(error_from([&] { runner.bind_output("y1", memory_of(memory)); }), kInvalidArgument);
}

TEST_F(RunnerTest, BoundMemoryThatIsTooShortIsNotPassed) {
  std::array<float, 2> memory = {};
  give_both();
  runner.bind_output("y0", memory_of(memory).first(4));
  EXPECT_EQ(invoke_error(), kWrongByteCount);
  EXPECT_EQ(memory[1], 0);
}

TEST_F(RunnerTest, AnOutputThatIsAnInputIsCopied) {
  runner = echo({}, {1, 2});
  runner.bind_input("x0", a);
  const Tensor result = runner.invoke()[0];
  a.mutable_values<float>()[0] = -1;
  EXPECT_THAT(numbers(result), ElementsAre(1, 2));
}

TEST_F(RunnerTest, StringsArePackedOrPlain) {
  runner = echo({DType::kString}, {2});
  std::array<std::int32_t, 5> packed = {2, 16, 17, 20};
  std::memcpy(&packed[4], "abcd", 4);
  runner.set_input("x0", std::as_bytes(std::span(packed)));
  const auto strings = [&] {
    const std::span<const std::string> values = runner.invoke()[0].values<std::string>();
    return std::vector(values.begin(), values.end());
  };
  EXPECT_THAT(strings(), ElementsAre("a", "bcd"));
  packed[3] = 21;
  EXPECT_EQ(error_from([&] { runner.set_input("x0", std::as_bytes(std::span(packed))); }),
            kWrongByteCount);
  runner.set_input("x0", make_tensor<std::string>({"", std::string(100, 'x')}, {2}));
  EXPECT_THAT(strings(), ElementsAre("", std::string(100, 'x')));
  EXPECT_EQ(error_from([&] { runner.bind_output("y0", a.mutable_bytes()); }), kWrongType);
}

}  // namespace
}  // namespace sanderling::test
