#include <cmath>
#include <limits>

#include "ops/quantize.h"
#include "support/kernel_case.h"
#include "support/run_graph.h"

namespace sanderling::test {
namespace {

using ops::Binary;
using ops::Unary;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::vector<Unary> tuned_unaries() {
  using enum Unary::Function;
  std::vector<Unary> functions = {{kClamp, -1, 6},
                                  {kClamp, 2, 1},
                                  {kClamp, std::nanf(""), 1},
                                  {kClamp, -1, std::nanf("")},
                                  {kHardSigmoid, 0.2F, 0.5F}};
  for (const auto function :
       {kAbs,        kCeil,      kElu,       kErf,     kExp,  kFloor,    kGelu,
        kGeluTanh,   kHardSwish, kLeakyRelu, kLog,     kMish, kSoftplus, kNegate,
        kReciprocal, kRound,     kRsqrt,     kSigmoid, kSqrt, kSwish,    kTanh}) {
    functions.push_back({function, 0.3F});
  }
  return functions;
}

/// Floats of every size, ties for rounding, and the special values.
std::vector<float> hard_floats() {
  std::vector<float> values = {0, kInfinity, std::nanf(""), 88.7F, 88.8F, 3e38F};
  for (int step = -400; step < 400; ++step)
    values.push_back(std::exp2(static_cast<float>(step) / 13));
  for (int step = 1; step < 800; ++step) values.push_back(static_cast<float>(step) / 128);
  for (std::size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
  return values;
}

Encoding any_bytes(KernelCase& c) { return c.bytes(c.pick({DType::kInt8, DType::kUInt8})); }

TEST(Kernels, FloatFunctionsAreAccurateEverywhere) {
  const std::vector<float> values = hard_floats();
  const Tensor x = make_tensor(values, {std::ssize(values)});
  for (const Unary& op : tuned_unaries()) {
    const auto graph = new_graph();
    Builder builder(*graph);
    builder.output(builder.add(op, {builder.input({}, x.shape())}));
    const std::vector<double> expected = numbers(run_reference(*graph, {x})[0]);
    for (const kernels::InstructionSet set : kernels::available_instruction_sets()) {
      const std::vector<double> actual = numbers(run_program(lower_graph(*graph, set), {x})[0]);
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i])))
          continue;
        ASSERT_LE(std::abs(actual[i] - expected[i]) / std::max(std::abs(expected[i]), 1.0), 5e-7)
            << op.function_name() << " of " << values[i] << " on " << to_string(set);
      }
    }
  }
}

TEST(Kernels, Unary) {
  for_each_seed(100, [](KernelCase& c) {
    const std::vector<Unary> functions = tuned_unaries();
    const Unary op = functions[c.between(0, std::ssize(functions) - 1)];
    const Shape shape = {c.awkward_size(c.chance(0.1F) ? 70000 : 200)};
    const bool is_quantized = c.chance() || op.function == Unary::Function::kReciprocal ||
                              op.function == Unary::Function::kRsqrt;
    Value* x = c.input(is_quantized ? any_bytes(c) : Encoding(), shape);
    c.expect_agreement(c.builder().add(op, {x}, is_quantized ? any_bytes(c) : Encoding()), "",
                       is_quantized ? 0 : 1e-6);
  });
}

TEST(Kernels, BinaryWithOneShortRow) {
  for_each_seed(30, [](KernelCase& c) {
    const bool is_quantized = c.chance();
    const auto encoding = [&] { return is_quantized ? any_bytes(c) : Encoding(); };
    const std::int64_t length = c.between(2, 33);
    Value* x = c.input(encoding(), {c.between(60, 2000), length});
    c.expect_agreement(c.builder().add(Binary{Binary::Function::kSubtract},
                                       {x, c.input(encoding(), {length})}, encoding()),
                       "subtract");
  });
}

TEST(Kernels, BinaryWithBroadcasting) {
  for_each_seed(300, [](KernelCase& c) {
    using enum Binary::Function;
    const Binary op = {c.pick({kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum, kPrelu})};
    Shape shape = {c.between(1, 3), c.between(1, 4), c.awkward_size(40), c.awkward_size(130)};
    const bool is_quantized = c.chance();
    const auto encoding = [&] { return is_quantized ? any_bytes(c) : Encoding(); };
    const auto operand = [&] {
      Shape own(shape.begin() + c.pick({0, 0, 0, 1, 3, 4}), shape.end());
      for (std::int64_t& size : own) size = c.chance(0.25F) ? 1 : size;
      return c.input(encoding(), own);
    };
    c.expect_agreement(c.builder().add(op, {operand(), operand()}, encoding()), op.function_name());
  });
}

TEST(Kernels, MaximumAndMinimumKeepNanFromEitherSide) {
  for_each_seed(6, [](KernelCase& c) {
    const Binary op = {c.pick({Binary::Function::kMaximum, Binary::Function::kMinimum})};
    const std::vector<float> values = {std::nanf(""), 1, -kInfinity};
    Value* a = c.input({}, make_tensor(values, {3, 1}));
    c.expect_agreement(c.builder().add(op, {a, c.input({}, make_tensor(values, {3}))}), "m");
  });
}

TEST(Kernels, QuantizeRoundsTiesAndSpecialValuesByTheRule) {
  for_each_seed(20, [](KernelCase& c) {
    const std::vector<float> values = hard_floats();
    Value* x = c.input({}, make_tensor(values, {std::ssize(values)}));
    c.expect_agreement(c.builder().add(ops::Quantize{}, {x}, any_bytes(c)), "quantize");
  });
}

TEST(Kernels, ConversionsFromBytes) {
  for_each_seed(80, [](KernelCase& c) {
    const Shape shape = {c.awkward_size(700)};
    Builder& builder = c.builder();
    switch (c.between(0, 3)) {
      case 0:
        return c.expect_agreement(builder.add(ops::Dequantize{}, {c.input(any_bytes(c), shape)}),
                                  "dequantize");
      case 1:
        return c.expect_agreement(builder.add(ops::FlipSign{}, {c.input(any_bytes(c), shape)}),
                                  "flip_sign");
      case 2:
        return c.expect_agreement(
            builder.add(ops::Quantize{}, {c.input(any_bytes(c), shape)}, any_bytes(c)), "");
      default:
        Value* x = c.input({c.pick({DType::kInt8, DType::kUInt8})}, shape);
        return c.expect_agreement(builder.add(ops::Cast{DType::kFloat32}, {x}), "dequantize");
    }
  });
}

}  // namespace
}  // namespace sanderling::test
