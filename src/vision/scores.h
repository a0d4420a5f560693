/// From a model's output to its best classes.
#pragma once

#include <sanderling/classifier.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "vision/messages.h"

namespace sanderling::vision {

enum class Activation : std::uint8_t { kSoftmax, kSigmoid, kNone };

/// Whether the type could hold scores. Plain wide integers are class numbers or counts.
bool can_hold_scores(const TensorInfo& output);

/// The class count of [C], [1, C], [1, C, 1, 1], [1, 1, 1, C] and the like, or else 0.
std::int64_t count_classes(const Shape& shape);

/// `requested` is ClassifierOptions::activation.
Activation choose_activation(const TensorInfo& output, std::int64_t classes,
                             std::string_view requested, Notices& notices);

/// Dequantises and activates. Throws if a score is not finite.
std::vector<double> read_scores(const TensorInfo& info, const TensorView& output,
                                Activation activation);

/// Highest first, and of equal scores the lowest index first. The labels are left empty.
std::vector<Prediction> best_classes(const std::vector<double>& scores, std::int64_t count);

}  // namespace sanderling::vision
