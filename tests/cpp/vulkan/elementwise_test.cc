// elementwise.comp and logic.comp.
#include <limits>

#include "gpu.h"
#include "graph/elements.h"
#include "ops/elementwise.h"
#include "ops/logic.h"

namespace sanderling::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

std::vector<float> awkward_floats() {
  std::vector<float> values = {0, kNan};
  for (const float size :
       {1e-20F, 1e-4F, 0.1F, 0.24F, 0.26F, 0.5F, 1.0F, 1.5F, 2.0F, 2.5F, 3.0F, 7.0F, 30.0F})
    values.insert(values.end(), {size, -size});
  return values;
}

/// Some of the shape's axes are 1, and some of the first are left out.
Shape broadcastable(ShaderCase& c, Shape shape) {
  for (std::int64_t& size : shape) size = c.chance(0.3F) ? 1 : size;
  shape.erase(shape.begin(), shape.begin() + c.between(0, std::ssize(shape)));
  return shape;
}

TEST(Shaders, Unary) {
  using enum ops::Unary::Function;
  std::vector<float> values = awkward_floats();
  values.insert(values.end(), {200, -200, 1e30F, -1e30F});
  for (int step = -600; step <= 600; ++step) values.push_back(static_cast<float>(step) / 97);
  for (const auto function : {kAbs,      kCeil,        kCelu,      kClamp,          kElu,
                              kErf,      kExp,         kExpm1,     kFloor,          kGelu,
                              kGeluTanh, kHardSigmoid, kHardSwish, kLeakyRelu,      kLog,
                              kLog1p,    kMish,        kNegate,    kReciprocal,     kRound,
                              kRsqrt,    kSigmoid,     kSign,      kSoftplus,       kSoftsign,
                              kSqrt,     kSwish,       kTanh,      kThresholdedRelu}) {
    ShaderCase c(0);
    const ops::Unary unary = {function, 0.3F, 0.6F};
    c.expect_shader(c.add(unary, {c.input({}, floats(values))}), unary.function_name(), 5e-6);
  }
}

TEST(Shaders, BinaryOnEachPairOfAwkwardNumbers) {
  using enum ops::Binary::Function;
  std::vector<float> values = awkward_floats();
  values.insert(values.end(), {kInfinity, -kInfinity});
  for (const auto function :
       {kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum, kPower, kPrelu, kLogAddExp}) {
    ShaderCase c(0);
    const ops::Binary binary = {function};
    Value* column = c.input({}, make_tensor(values, {std::ssize(values), 1}));
    c.expect_shader(c.add(binary, {column, c.input({}, floats(values))}), binary.function_name(),
                    2e-5);
  }
}

TEST(Shaders, WholeResultsAreExact) {
  using enum ops::Binary::Function;
  std::vector<float> numbers;
  std::vector<float> squares;
  for (int n = 1; n <= 250; ++n) {
    numbers.push_back(static_cast<float>(n));
    squares.push_back(static_cast<float>(n * n));
  }
  const auto check = [](ops::Binary binary, const std::vector<float>& a,
                        const std::vector<float>& b) {
    ShaderCase c(0);
    c.expect_shader(c.add(binary, {c.input({}, floats(a)), c.input({}, floats(b))}),
                    binary.function_name());
  };
  check({kDivide}, squares, numbers);
  check({kPower}, squares, {0.5});
  check({kPower}, numbers, {3});
  check({kPower}, {10, 10, 3, -3, 2}, {4, 7, 15, 5, 31});
}

TEST(Shaders, BinaryBroadcasts) {
  for_each_case(40, [](ShaderCase& c) {
    const Shape shape = c.shape();
    Value* a = c.floats(broadcastable(c, shape));
    const Tensor b = c.tensor(DType::kFloat32, broadcastable(c, shape));
    c.expect_shader(c.add(ops::Binary{ops::Binary::Function::kSubtract},
                          {a, c.chance() ? c.input({}, b) : c.builder().constant(b)}),
                    "subtract_f32");
  });
}

/// A row or a column of numbers at the edges of words, as far as the type holds them.
Value* awkward_numbers(ShaderCase& c, DType dtype, bool is_column) {
  const Integers values = {0,
                           1,
                           -1,
                           7,
                           INT32_MAX,
                           INT32_MIN,
                           0xFFFFFFFF,
                           1LL << 32,
                           -(1LL << 32),
                           0x123456789AB,
                           INT64_MAX,
                           INT64_MIN};
  Tensor tensor(dtype, is_column ? Shape{std::ssize(values), 1} : Shape{std::ssize(values)});
  Writer writer(tensor);
  for (int i = 0; i < std::ssize(values); ++i) {
    if (dtype == DType::kFloat32) {
      writer.set_real(i, i == 3 ? kNan : static_cast<double>(values[i]));
    } else {
      writer.set_integer(i, dtype == DType::kBool ? i % 2 : values[i]);
    }
  }
  return c.input({dtype}, tensor);
}

void check_pairs(const Op& op, DType dtype, std::string_view kernel) {
  SCOPED_TRACE(to_string(dtype));
  ShaderCase c(0);
  c.expect_shader(c.add(op, {awkward_numbers(c, dtype, true), awkward_numbers(c, dtype, false)}),
                  kernel);
}

TEST(Shaders, IntegerArithmeticWrapsAround) {
  using enum ops::Binary::Function;
  for (const auto function :
       {kAdd, kSubtract, kMultiply, kMaximum, kMinimum, kBitwiseAnd, kBitwiseOr, kBitwiseXor}) {
    const ops::Binary binary = {function};
    for (const DType dtype : {DType::kInt32, DType::kInt64})
      check_pairs(binary, dtype, binary.function_name());
  }
  check_pairs(ops::Binary{kBitwiseXor}, DType::kBool, "bitwise_xor");
}

TEST(Shaders, Compare) {
  using enum ops::Compare::Relation;
  for (const auto relation : {kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual}) {
    for (const DType dtype : {DType::kFloat32, DType::kInt32, DType::kInt64})
      check_pairs(ops::Compare{relation}, dtype, "compare");
  }
}

TEST(Shaders, Cast) {
  constexpr std::array kTypes = {DType::kFloat32, DType::kInt32, DType::kInt64, DType::kBool};
  for (const DType from : kTypes) {
    for (const DType to : kTypes) {
      if (from == DType::kFloat32 && to != DType::kBool) continue;
      ShaderCase c(0);
      c.expect_shader(c.add(ops::Cast{to}, {awkward_numbers(c, from, false)}), "cast", 2e-7);
    }
  }
}

TEST(Shaders, Select) {
  for_each_case(20, [](ShaderCase& c) {
    const Shape shape = c.shape();
    const Encoding type = {c.pick({DType::kFloat32, DType::kInt64, DType::kBool})};
    c.expect_shader(
        c.add(ops::Select{}, {c.input({DType::kBool}, broadcastable(c, shape)),
                              c.input(type, broadcastable(c, shape)), c.input(type, shape)}),
        "select");
  });
}

}  // namespace
}  // namespace sanderling::test
