#include "ops/detect.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

enum DetectOperand { kOffsets, kClassScores, kPriors };
constexpr std::int64_t kDetectionLength = 7;

/// Left, top, right and bottom.
using Corners = std::array<float, 4>;

struct Detection {
  float score;
  std::int64_t label;
  std::int64_t prior;
  Corners box = {};
};

std::int64_t prior_length(const Detect& op) { return op.priors_are_in_pixels ? 5 : 4; }

Corners clipped(Corners box) {
  for (float& corner : box) corner = std::max(0.0F, std::min(corner, 1.0F));
  return box;
}

float overlap_of(const Corners& a, const Corners& b) {
  const float width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (!(width > 0 && height > 0)) return 0;
  const auto area = [](const Corners& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  return width * height / (area(a) + area(b) - width * height);
}

/// Sorts from the best score down, and keeps `most`, unless that is negative.
void keep_best(std::vector<Detection>& list, std::int64_t most) {
  const std::int64_t kept = most < 0 ? std::ssize(list) : std::min(most, std::ssize(list));
  const auto rank = [](const Detection& each) {
    return std::tuple(-each.score, each.label, each.prior);
  };
  std::ranges::nth_element(list, list.begin() + kept, {}, rank);
  list.resize(kept);
  std::ranges::sort(list, {}, rank);
}

/// Finds the boxes of one image.
class Detector {
 public:
  Detector(const Detect& op, EvalContext& context, std::int64_t image)
      : op_(op),
        context_(context),
        image_(image),
        priors_(context.input(kPriors).shape()[2] / prior_length(op)),
        classes_(context.input(kClassScores).shape()[1] / priors_) {}

  std::vector<Detection> detect() {
    std::vector<Detection> found;
    if (op_.best_class_only) {
      suppress(best_of_each_prior(), found);
    } else {
      for (std::int64_t label = 0; label < classes_; ++label) {
        if (label != op_.background) suppress(candidates_for(label), found);
      }
    }
    keep_best(found, op_.most_kept);
    std::ranges::stable_sort(found, {}, &Detection::label);
    return found;
  }

 private:
  /// Element `index` of the image's own part of an operand.
  float element(int operand, std::int64_t index) const {
    const Tensor& tensor = context_.input(operand);
    const std::int64_t images = tensor.shape()[0];
    return load_unaligned<float>(tensor.bytes().data(),
                                 (images == 1 ? 0 : image_ * (tensor.size() / images)) + index);
  }

  std::vector<Detection> candidates_for(std::int64_t label) {
    const std::byte* scores = context_.input(kClassScores).bytes().data();
    std::vector<Detection> candidates;
    for (std::int64_t prior = 0; prior < priors_; ++prior) {
      const auto score =
          load_unaligned<float>(scores, (image_ * priors_ + prior) * classes_ + label);
      if (score > op_.least_score) candidates.push_back({score, label, prior});
      context_.poll();
    }
    return candidates;
  }

  std::vector<Detection> best_of_each_prior() {
    std::vector<Detection> candidates;
    for (std::int64_t prior = 0; prior < priors_; ++prior) {
      Detection best{-1, 0, prior};
      for (std::int64_t label = 1; label < classes_; ++label) {
        const float score = element(kClassScores, prior * classes_ + label);
        if (score > best.score) best = {score, label, prior};
        context_.poll();
      }
      if (best.label > 0 && best.score >= op_.least_score) candidates.push_back(best);
    }
    return candidates;
  }

  Corners decode(const Detection& candidate) const {
    const std::int64_t place =
        op_.shares_boxes ? candidate.prior : candidate.prior * classes_ + candidate.label;
    Corners prior;
    Corners offset;
    for (int i = 0; i < 4; ++i) {
      prior[i] = element(kPriors, (candidate.prior + 1) * prior_length(op_) - 4 + i);
      if (op_.priors_are_in_pixels) prior[i] /= op_.image_size[i % 2];
      offset[i] = element(kOffsets, place * 4 + i);
      if (op_.has_variances)
        offset[i] *= element(kPriors, priors_ * prior_length(op_) + candidate.prior * 4 + i);
    }
    Corners box;
    for (int i = 0; i < 4; ++i) box[i] = prior[i] + offset[i];
    for (int axis = 0; op_.offsets_centers && axis < 2; ++axis) {
      const float size = prior[axis + 2] - prior[axis];
      const float center = offset[axis] * size + (prior[axis] + prior[axis + 2]) / 2;
      const float half = std::exp(offset[axis + 2]) * size / 2;
      box[axis] = center - half;
      box[axis + 2] = center + half;
    }
    return op_.clips_before ? clipped(box) : box;
  }

  /// Appends the candidates that no better one of their class overlaps.
  void suppress(std::vector<Detection> candidates, std::vector<Detection>& found) {
    keep_best(candidates, op_.most_candidates);
    const std::int64_t first = std::ssize(found);
    for (Detection& candidate : candidates) {
      candidate.box = decode(candidate);
      const auto hides = [&](const Detection& better) {
        return better.label == candidate.label &&
               overlap_of(better.box, candidate.box) > op_.greatest_overlap;
      };
      if (std::none_of(found.begin() + first, found.end(), hides)) found.push_back(candidate);
      context_.poll(std::ssize(found) - first);
    }
  }

  const Detect& op_;
  EvalContext& context_;
  const std::int64_t image_;
  const std::int64_t priors_;
  const std::int64_t classes_;
};

}  // namespace

void Detect::infer(InferContext& context) const {
  for (const int operand : {kOffsets, kClassScores, kPriors}) {
    const Type& type = context.input(operand);
    context.require(type.encoding == Encoding{} && type.rank() == (operand == kPriors ? 3 : 2),
                    "operand {} has the wrong type or rank", operand);
  }
  const Dims& scores = context.input(kClassScores).shape;
  const Dims& priors = context.input(kPriors).shape;
  const Dim count = floor_divide(priors[2], prior_length(*this));
  context.require(count != 0 && !provably_differ(count * prior_length(*this), priors[2]) &&
                      !provably_differ(priors[1], has_variances ? 2 : 1) &&
                      !(provably_differ(priors[0], 1) && provably_differ(priors[0], scores[0])),
                  "the priors have the wrong shape");
  const Dim classes = floor_divide(scores[1], count);
  const Dims offsets = {scores[0], count * 4 * (shares_boxes ? 1 : classes)};
  context.require(!provably_differ(classes * count, scores[1]) &&
                      may_be_equal(context.input(kOffsets).shape, offsets),
                  "the offsets and scores do not fit the priors");
  context.require(std::max(most_kept, most_candidates) <= kMaxElements, "it keeps too many boxes");
  const Dim rows = most_kept > 0         ? most_kept
                   : most_candidates > 0 ? classes * most_candidates
                                         : scores[1];
  context.add_output({Encoding{}, {1, 1, scores[0] * rows, kDetectionLength}});
}

void Detect::reference(EvalContext& context) const {
  const std::span<float> numbers = context.output().mutable_values<float>();
  auto next = numbers.begin();
  for (std::int64_t image = 0; image < context.input(kOffsets).shape()[0]; ++image) {
    for (const Detection& found : Detector(*this, context, image).detect()) {
      *next++ = static_cast<float>(image);
      *next++ = static_cast<float>(found.label - (best_class_only ? 1 : 0));
      *next++ = found.score;
      next = std::ranges::copy(clips_after ? clipped(found.box) : found.box, next).out;
    }
  }
  if (next != numbers.end()) *next++ = -1;
  std::fill(next, numbers.end(), 0.0F);
}

}  // namespace sanderling::ops
