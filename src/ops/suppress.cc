#include "ops/suppress.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>

#include "base/limits.h"
#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

struct Box {
  Box(const Tensor& boxes, std::int64_t index) {
    const auto corner = [&](int i) {
      return load_unaligned<float>(boxes.bytes().data(), index * 4 + i);
    };
    top = std::min(corner(0), corner(2));
    bottom = std::max(corner(0), corner(2));
    left = std::min(corner(1), corner(3));
    right = std::max(corner(1), corner(3));
  }

  float area() const { return (bottom - top) * (right - left); }

  float overlap(const Box& other) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    if (height <= 0 || width <= 0) return 0;
    return height * width / (area() + other.area() - height * width);
  }

  float top;
  float bottom;
  float left;
  float right;
};

struct Candidate {
  float score;
  std::int64_t place;
  std::size_t compared = 0;  ///< With this many of the picked boxes.

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && place > other.place);
  }
};

class Picker {
 public:
  Picker(const Suppress& op, EvalContext& context)
      : op_(op),
        context_(context),
        count_(context.input(Suppress::kBoxes).shape()[1]),
        overlap_bound_(number(Suppress::kOverlapBound, 0)),
        score_bound_(number(Suppress::kScoreBound, -std::numeric_limits<float>::infinity())),
        sigma_(number(Suppress::kSigma, 0)) {
    if (!(overlap_bound_ >= 0 && overlap_bound_ <= 1 && sigma_ >= 0)) {
      fail(ErrorCode::kInvalidArgument,
           "the overlap threshold {} must be from 0 to 1, and sigma {} not negative",
           overlap_bound_, sigma_);
    }
  }

  /// Picks from one row of the scores, whose boxes are those of `item`.
  std::vector<Candidate> pick(std::int64_t item, std::int64_t row, std::size_t most) {
    std::priority_queue<Candidate> waiting;
    const std::byte* scores = context_.input(Suppress::kScores).bytes().data();
    for (std::int64_t place = 0; place < count_; ++place) {
      const auto score = load_unaligned<float>(scores, row * count_ + place);
      if (is_good(score)) waiting.push({score, place});
      context_.poll();
    }
    std::vector<Candidate> picked;
    std::vector<Box> boxes;
    while (picked.size() < most && !waiting.empty()) {
      const Candidate next = waiting.top();
      waiting.pop();
      const Box box(context_.input(Suppress::kBoxes), item * count_ + next.place);
      const float score = score_beside(box, next.score, std::span(boxes).subspan(next.compared));
      if (score == next.score) {
        picked.push_back(next);
        boxes.push_back(box);
      } else if (is_good(score)) {
        waiting.push({score, next.place, boxes.size()});
      }
    }
    return picked;
  }

 private:
  float number(int operand, float fallback) const {
    if (!context_.has_input(operand)) return fallback;
    return static_cast<float>(context_.reader(operand).real(0));
  }

  bool is_good(float score) const {
    const bool keeps_equal = op_.keeps_equal_score || !context_.has_input(Suppress::kScoreBound);
    return score > score_bound_ || (keeps_equal && score == score_bound_);
  }

  /// What is left of a score beside picked boxes. NaN if one of them suppresses the box.
  float score_beside(const Box& box, float score, std::span<const Box> picked) {
    for (auto other = picked.rbegin(); other != picked.rend(); ++other) {
      context_.poll();
      const float overlap = box.overlap(*other);
      if (op_.keeps_equal_overlap ? overlap > overlap_bound_ : overlap >= overlap_bound_) {
        return std::numeric_limits<float>::quiet_NaN();
      }
      if (sigma_ > 0) score *= std::exp(-0.5F / sigma_ * overlap * overlap);
    }
    return score;
  }

  const Suppress& op_;
  EvalContext& context_;
  const std::int64_t count_;
  const float overlap_bound_;
  const float score_bound_;
  const float sigma_;
};

}  // namespace

void Suppress::infer(InferContext& context) const {
  const Dims& boxes = context.input(kBoxes).shape;
  const Dims& scores = context.input(kScores).shape;
  context.require(scores.size() == 3 && may_be_equal(boxes, Dims{scores[0], scores[2], 4}),
                  "there must be four coordinates for each box that has a score");
  for (int i = 0; i < context.input_count(); ++i) {
    if (!context.has_input(i)) continue;
    context.require(i == kMost || context.input(i).dtype() == DType::kFloat32,
                    "operand {} must be float32", i);
    context.require(i < kMost || !provably_differ(product(context.input(i).shape), 1),
                    "operand {} must be one number", i);
  }
  const Dim most = context.list(kMost)[0];
  const Dim length =
      most.is_constant()
          ? minimum(std::clamp<std::int64_t>(most.value(), 0, kMaxElements), scores[2])
          : Dim::unknown();
  context.add_output({Encoding{DType::kInt64}, {scores[0], scores[1], length}});
  context.add_output({Encoding{DType::kFloat32}, {scores[0], scores[1], length}});
}

void Suppress::reference(EvalContext& context) const {
  const Shape& shape = context.output().shape();
  const std::span<std::int64_t> places = context.output(0).mutable_values<std::int64_t>();
  const std::span<float> scores = context.output(1).mutable_values<float>();
  Picker picker(*this, context);
  for (std::int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    std::vector<Candidate> picked = picker.pick(row / shape[1], row, shape[2]);
    picked.resize(shape[2], {-std::numeric_limits<float>::infinity(), -1});
    for (std::int64_t i = 0; i < shape[2]; ++i) {
      places[row * shape[2] + i] = picked[i].place;
      scores[row * shape[2] + i] = picked[i].score;
    }
  }
}

}  // namespace sanderling::ops
