#include "vision/scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "vision/elements.h"
#include "vision/text.h"

namespace sanderling::vision {
namespace {

void apply_softmax(std::vector<double>& scores) {
  const double highest = std::ranges::max(scores);
  for (double& score : scores) score = std::exp(score - highest);
  const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
  for (double& score : scores) score /= total;
}

}  // namespace

bool can_hold_scores(const TensorInfo& output) {
  if (is_float(output.dtype)) return true;
  return integer_range(output.dtype) && (output.quantization || element_size(output.dtype) == 1);
}

std::int64_t count_classes(const Shape& shape) {
  if (shape.empty() || (shape.size() > 1 && shape[0] != 1)) return 0;
  const std::int64_t longest = std::ranges::max(shape);
  const bool is_row = std::ranges::count(shape, 1) + (longest > 1 ? 1 : 0) == std::ssize(shape);
  return is_row ? longest : 0;
}

Activation choose_activation(const TensorInfo& output, std::int64_t classes,
                             std::string_view requested, Notices& notices) {
  const bool is_activated = output.producer == "softmax" || output.producer == "sigmoid";
  if (!requested.empty()) {
    const auto activation =
        static_cast<Activation>(choose("activation", requested, {"softmax", "sigmoid", "none"}));
    if (is_activated && activation != Activation::kNone) {
      notices.push_back(
          fmt::format("the model already ends in a {}; {} is applied after it, as asked",
                      output.producer, requested));
    }
    return activation;
  }
  if (is_activated) return Activation::kNone;
  if (classes == 1) {
    fail(ErrorCode::kInvalidArgument,
         "the model gives one score, whose softmax is always 1; set activation to sigmoid or none");
  }
  notices.emplace_back("the model does not end in a softmax, so one is applied to its output");
  return Activation::kSoftmax;
}

std::vector<double> read_scores(const TensorInfo& info, const TensorView& output,
                                Activation activation) {
  std::vector<double> scores(output.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    scores[i] = read_element(output, i);
    if (const std::optional<Quantization>& quantization = info.quantization) {
      const std::size_t pair =
          i / std::max<std::int64_t>(quantization->block_size, 1) % quantization->scales.size();
      scores[i] = quantization->scales[pair] * (scores[i] - quantization->zero_points[pair]);
    }
    if (activation == Activation::kSigmoid) scores[i] = 1 / (1 + std::exp(-scores[i]));
  }
  if (activation == Activation::kSoftmax) apply_softmax(scores);
  if (!std::ranges::all_of(scores, [](double score) { return std::isfinite(score); })) {
    fail(ErrorCode::kInvalidModel,
         "the model gave infinity or NaN; check its weights, mean and std");
  }
  return scores;
}

std::vector<Prediction> best_classes(const std::vector<double>& scores, std::int64_t count) {
  std::vector<std::int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + count, {},
                            [&](std::int64_t index) { return std::pair(-scores[index], index); });
  order.resize(count);
  std::vector<Prediction> predictions;
  predictions.reserve(count);
  for (const std::int64_t index : order) {
    predictions.push_back({index, {}, static_cast<float>(scores[index])});
  }
  return predictions;
}

}  // namespace sanderling::vision
