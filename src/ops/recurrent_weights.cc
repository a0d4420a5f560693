#include "ops/recurrent_weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

namespace sanderling::ops {
namespace {

/// Keeps separate partial sums, so that the compiler may use vectors.
float dot_of_floats(std::span<const float> x, const float* row) {
  constexpr std::size_t kLanes = 16;
  std::array<float, kLanes> sums = {};
  std::size_t i = 0;
  for (; i + kLanes <= x.size(); i += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += x[i + lane] * row[i + lane];
  }
  float sum = std::reduce(sums.begin(), sums.end());
  for (; i < x.size(); ++i) sum += x[i] * row[i];
  return sum;
}

/// A product is below 2^15, so a sum of this many fits 32 bits.
constexpr std::int64_t kLongestByteRow = 1 << 16;

}  // namespace

AlignedOperand::AlignedOperand(const EvalContext& context, int operand)
    : original_(&context.input(operand)) {
  if (!is_aligned(original_->dtype(), original_->bytes().data())) {
    copy_ = copy_of(*original_, context.stop());
  }
}

void RecurrentWeights::check(const InferContext& context, int operand) {
  const Type& type = context.input(operand);
  if (type.dtype() == DType::kFloat32) return;
  const Quantization* quantization = type.encoding.quantization.get();
  context.support(type.dtype() == DType::kInt8 && quantization && quantization->axis == 0 &&
                      quantization->block_size == 0 &&
                      std::ranges::all_of(quantization->zero_points, std::logical_not()),
                  "recurrent weights must be float32, or int8 with scales for whole rows");
  context.support(!type.shape[1].is_constant() || type.shape[1].value() <= kLongestByteRow,
                  "rows of more than {} quantised recurrent weights", kLongestByteRow);
}

RecurrentWeights::RecurrentWeights(EvalContext& context, int operand, bool asymmetric,
                                   CellMemory& memory)
    : context_(context),
      matrix_(context, operand),
      quantization_(context.encoding(operand).quantization.get()),
      asymmetric_(asymmetric),
      steps_(memory.resource()) {}

float RecurrentWeights::round_to_steps(std::span<const float> x) {
  steps_.assign(x.size(), 0);
  const auto [least, greatest] = std::ranges::minmax(x);
  const double low = std::min(least, 0.0F);
  const double high = std::max(greatest, 0.0F);
  if (low == high) return 0;
  const double range = asymmetric_ ? high - low : std::max(high, -low);
  const double levels = asymmetric_ ? 255 : 127;
  const auto inverse = static_cast<float>(levels / range);
  const auto zero = static_cast<float>(asymmetric_ ? std::round(-128 - low * levels / range) : 0);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const float steps = std::clamp(std::round(x[i] * inverse + zero), -128.0F, 127.0F) - zero;
    if (std::isnan(steps)) return steps;
    steps_[i] = static_cast<std::int16_t>(steps);
  }
  return static_cast<float>(range / levels);
}

void RecurrentWeights::accumulate(std::span<const float> x, std::int64_t first_row,
                                  std::span<float> sums) {
  const std::int64_t depth = std::ssize(x);
  if (quantization_ == nullptr) {
    const float* row = matrix_.values<float>().data() + first_row * depth;
    for (float& sum : sums) {
      sum += dot_of_floats(x, row);
      row += depth;
      context_.poll(depth);
    }
    return;
  }
  const float step = round_to_steps(x);
  const std::vector<float>& scales = quantization_->scales;
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
    const std::int8_t* row = matrix_.values<std::int8_t>().data() + (first_row + i) * depth;
    const std::int32_t sum = std::inner_product(steps_.begin(), steps_.end(), row, 0);
    sums[i] += static_cast<float>(sum) * (step * scales[scales.size() == 1 ? 0 : first_row + i]);
    context_.poll(depth);
  }
}

}  // namespace sanderling::ops
