// Elementwise operators on integers and booleans, and the rarer ones on floats. Each is a typed
// loop that the compiler vectorises, and gives exactly what its reference does, or within a
// rounding for a function of the C library.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "backends/cpu/loop_nest.h"
#include "backends/cpu/lowerings.h"
#include "base/half.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/logic.h"

namespace sanderling::cpu {
namespace {

using Boolean = std::uint8_t;  // A caller's true may be any byte but 0.
constexpr std::size_t kMostOperands = 3;
constexpr std::int64_t kRowPiece = 256;
constexpr std::int64_t kLargestElement = 8;

/// Computes `count` results from as many adjacent elements of each operand.
using RowLoop = void (*)(const std::byte* const* operands, std::byte* output, std::int64_t count);

template <auto kFunction, typename... Operands>
void row_loop(const std::byte* const* operands, std::byte* output, std::int64_t count) {
  using Result = decltype(kFunction(Operands()...));
  const auto loop = [&](Result* __restrict results, const Operands* __restrict... elements) {
    for (std::int64_t i = 0; i < count; ++i) results[i] = kFunction(elements[i]...);
  };
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    loop(reinterpret_cast<Result*>(output), reinterpret_cast<const Operands*>(operands[kIndex])...);
  }(std::index_sequence_for<Operands...>());
}

/// Broadcasts the operands. One that is the same all along a row is spread out in the scratch.
class LoopTask {
 public:
  LoopTask(RowLoop loop, double cycles, const StepShapes& shapes)
      : loop_(loop),
        nest_(shapes.output(), strides(shapes)),
        grid_(nest_.sizes(),
              {cycles + 20.0 / static_cast<double>(nest_.sizes()[2]), shapes.threads, kRowPiece}),
        sizes_{static_cast<std::int64_t>(element_size(shapes.result.type.dtype()))} {
    for (const Fact* input : shapes.inputs)
      sizes_.push_back(static_cast<std::int64_t>(element_size(input->type.dtype())));
  }

  Task task() const { return {grid_.tiles(), *this, kMostOperands * kRowPiece * kLargestElement}; }

  void operator()(std::int64_t tile, const StepMemory& memory) const {
    const Box box = grid_[tile];
    for (std::int64_t plane = box.planes.first; plane < box.planes.end(); ++plane) {
      for (std::int64_t row = box.rows.first; row < box.rows.end(); ++row) {
        run_row(memory, plane, {box.planes, {row, 1}, box.columns});
      }
    }
  }

 private:
  static std::vector<Integers> strides(const StepShapes& shapes) {
    std::vector<Integers> lists = {strides_of(shapes.output())};
    for (int i = 0; i < std::ssize(shapes.inputs); ++i)
      lists.push_back(ops::broadcast_strides(shapes.input(i), lists[0].size()));
    return lists;
  }

  void run_row(const StepMemory& memory, std::int64_t plane, const Box& row) const {
    const int count = static_cast<int>(sizes_.size()) - 1;
    std::array<const std::byte*, kMostOperands> operands = {};
    for (int i = 0; i < count; ++i) {
      operands[i] = memory.inputs[i] + nest_.offset(i + 1, plane, row) * sizes_[i + 1];
      if (nest_.column_stride(i + 1) != 0) continue;
      std::byte* spread = memory.scratch + i * kRowPiece * kLargestElement;
      std::memcpy(spread, operands[i], sizes_[i + 1]);
      const std::int64_t bytes = std::min(row.columns.count, kRowPiece) * sizes_[i + 1];
      for (std::int64_t done = sizes_[i + 1]; done < bytes; done *= 2)
        std::memcpy(spread + done, spread, done);
      operands[i] = spread;
    }
    std::byte* output = memory.output + nest_.offset(0, plane, row) * sizes_[0];
    for (std::int64_t done = 0; done < row.columns.count; done += kRowPiece) {
      const std::int64_t piece = std::min(kRowPiece, row.columns.count - done);
      loop_(operands.data(), output + done * sizes_[0], piece);
      for (int i = 0; i < count; ++i)
        operands[i] += piece * nest_.column_stride(i + 1) * sizes_[i + 1];
    }
  }

  RowLoop loop_;
  LoopNest nest_;
  Grid grid_;
  Integers sizes_;  // Of an element of the output, and of each operand.
};

Step loop_step(std::string_view name, const Node& node, RowLoop loop, double cycles = 1) {
  const auto is_quantized = [](const Value* x) { return x->type().is_quantized(); };
  if (!loop || std::ranges::any_of(node.inputs, is_quantized) || is_quantized(node.output()))
    return {};
  return {fmt::format("{}_loop", name),
          [=](const StepShapes& shapes) { return LoopTask(loop, cycles, shapes).task(); }};
}

/// What `choose` gives for a zero of the C++ type, if the dtype is one of the three common ones.
template <typename Choose>
RowLoop for_common_type(DType dtype, const Choose& choose) {
  if (dtype == DType::kFloat32) return choose(float{});
  if (dtype == DType::kInt32) return choose(std::int32_t{});
  return dtype == DType::kInt64 ? choose(std::int64_t{}) : nullptr;
}

template <typename Function, typename Result, typename T>
constexpr RowLoop kPairLoop =
    row_loop<[](T a, T b) { return static_cast<Result>(Function()(a, b)); }, T, T>;

template <typename From, typename To>
constexpr RowLoop kCastLoop = row_loop<[](From x) { return static_cast<To>(x); }, From>;

template <typename T>
constexpr RowLoop kSelectLoop =
    row_loop<[](Boolean holds, T a, T b) { return holds != 0 ? a : b; }, Boolean, T, T>;

/// Unsigned, so that they wrap around.
template <typename T>
RowLoop integer_loop(ops::Binary::Function function) {
  using enum ops::Binary::Function;
  if (function == kAdd) return kPairLoop<std::plus<>, T, T>;
  if (function == kSubtract) return kPairLoop<std::minus<>, T, T>;
  return function == kMultiply ? kPairLoop<std::multiplies<>, T, T> : nullptr;
}

RowLoop boolean_loop(ops::Binary::Function function) {
  using enum ops::Binary::Function;
  if (function == kBitwiseAnd) return kPairLoop<std::logical_and<>, Boolean, Boolean>;
  return function == kBitwiseOr ? kPairLoop<std::logical_or<>, Boolean, Boolean> : nullptr;
}

RowLoop cast_loop(DType from, DType to) {
  using enum DType;
  if (from == kFloat16 && to == kFloat32) return row_loop<from_float16, std::uint16_t>;
  if (from == kBFloat16 && to == kFloat32) return row_loop<from_bfloat16, std::uint16_t>;
  if (from == kFloat32 && to == kFloat16) return row_loop<to_float16, float>;
  if (from == kFloat32 && to == kBFloat16) return row_loop<to_bfloat16, float>;
  if (from == kInt32 && to == kFloat32) return kCastLoop<std::int32_t, float>;
  if (from == kInt32 && to == kInt64) return kCastLoop<std::int32_t, std::int64_t>;
  if (from == kInt64 && to == kInt32) return kCastLoop<std::int64_t, std::int32_t>;
  if (from == kBool) {
    return for_common_type(to, []<typename T>(T) -> RowLoop {
      return row_loop<[](Boolean x) { return static_cast<T>(x != 0); }, Boolean>;
    });
  }
  if (to != kBool) return nullptr;
  return for_common_type(from, []<typename T>(T) -> RowLoop {
    return row_loop<[](T x) { return static_cast<Boolean>(x != 0); }, T>;
  });
}

constexpr double kLibraryCycles = 25;

}  // namespace

Step lower_compare(const Node& node, const Target& /*target*/) {
  using enum ops::Compare::Relation;
  const auto choose = [&]<typename T>(T) -> RowLoop {
    switch (node.op.as<ops::Compare>()->relation) {
      case kEqual: return kPairLoop<std::equal_to<>, Boolean, T>;
      case kNotEqual: return kPairLoop<std::not_equal_to<>, Boolean, T>;
      case kLess: return kPairLoop<std::less<>, Boolean, T>;
      case kLessOrEqual: return kPairLoop<std::less_equal<>, Boolean, T>;
      case kGreater: return kPairLoop<std::greater<>, Boolean, T>;
      case kGreaterOrEqual: return kPairLoop<std::greater_equal<>, Boolean, T>;
    }
    return nullptr;
  };
  return loop_step("compare", node, for_common_type(node.input(0)->dtype(), choose));
}

Step lower_select(const Node& node, const Target& /*target*/) {
  const auto choose = []<typename T>(T) -> RowLoop { return kSelectLoop<T>; };
  return loop_step("select", node, for_common_type(node.output()->dtype(), choose));
}

Step lower_plain_binary(const Node& node, const Target& /*target*/) {
  const ops::Binary& op = *node.op.as<ops::Binary>();
  const DType dtype = node.input(0)->dtype();
  if (node.output()->dtype() != dtype) return {};
  if (dtype == DType::kFloat32 && op.function == ops::Binary::Function::kPower) {
    return loop_step(op.function_name(), node,
                     row_loop<[](float a, float b) { return std::pow(a, b); }, float, float>,
                     kLibraryCycles);
  }
  RowLoop loop = dtype == DType::kBool ? boolean_loop(op.function) : nullptr;
  if (dtype == DType::kInt32) loop = integer_loop<std::uint32_t>(op.function);
  if (dtype == DType::kInt64) loop = integer_loop<std::uint64_t>(op.function);
  return loop_step(op.function_name(), node, loop);
}

Step lower_plain_cast(const Node& node, const Target& /*target*/) {
  const DType to = node.output()->dtype();
  return loop_step("cast", node, cast_loop(node.input(0)->dtype(), to),
                   to == DType::kFloat16 ? kLibraryCycles : 1);
}

Step lower_plain_unary(const Node& node, const Target& /*target*/) {
  const ops::Unary& op = *node.op.as<ops::Unary>();
  if (node.input(0)->dtype() != DType::kFloat32 || node.output()->dtype() != DType::kFloat32)
    return {};
  RowLoop loop = nullptr;
  if (op.function == ops::Unary::Function::kSin)
    loop = row_loop<[](float x) { return std::sin(x); }, float>;
  if (op.function == ops::Unary::Function::kCos)
    loop = row_loop<[](float x) { return std::cos(x); }, float>;
  return loop_step(op.function_name(), node, loop, kLibraryCycles);
}

}  // namespace sanderling::cpu
