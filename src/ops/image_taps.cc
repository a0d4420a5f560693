#include "ops/image_taps.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/resample.h"

namespace sanderling::ops {
namespace {

constexpr int kPillowBits = 22;
constexpr int kOpenCvBits = 11;

/// One axis, from `source` pixels to `scaled`.
class TapMaker {
 public:
  TapMaker(const ResizeImage& op, std::int64_t source, std::int64_t scaled)
      : is_pillow_(op.like == ResizeImage::Library::kPillow),
        is_nearest_(op.interpolation == ResizeImage::Interpolation::kNearest),
        is_cubic_(op.interpolation == ResizeImage::Interpolation::kBicubic),
        source_(source),
        scale_(is_pillow_ ? static_cast<double>(source) / static_cast<double>(scaled)
                          : 1 / (static_cast<double>(scaled) / static_cast<double>(source))) {}

  /// For the scaled pixels [first, first + count).
  AxisTaps make(std::int64_t first, std::int64_t count, bool is_down) {
    // Pillow finds the nearest pixel by repeated addition, which rounds unlike a product. No image
    // that it can hold is longer than this.
    constexpr std::int64_t kMostAdditions = 1 << 22;
    double added =
        (static_cast<double>(std::max<std::int64_t>(first - kMostAdditions, 0)) + 0.5) * scale_;
    for (std::int64_t i = 0; is_nearest_ && i < std::min(first, kMostAdditions); ++i)
      added += scale_;
    for (std::int64_t pixel = first; pixel < first + count; ++pixel, added += scale_) {
      const auto place = static_cast<double>(pixel);
      if (is_nearest_) {
        add(static_cast<std::int64_t>(is_pillow_ ? added : place * scale_), 1);
      } else if (is_pillow_) {
        add_pillow_taps((place + 0.5) * scale_);
      } else {
        add_opencv_taps(static_cast<float>((place + 0.5) * scale_ - 0.5));
      }
      axis_.starts.push_back(static_cast<std::int32_t>(axis_.taps.size()));
    }
    axis_.rounding = rounding(is_down);
    return std::move(axis_);
  }

 private:
  void add(std::int64_t position, std::int64_t weight) {
    if (weight == 0) return;
    axis_.taps.push_back(
        {static_cast<std::int32_t>(std::clamp<std::int64_t>(position, 0, source_ - 1)),
         static_cast<std::int32_t>(weight)});
  }

  double height_at(double distance) const {
    if (is_cubic_) return cubic_weight(distance, is_pillow_ ? -0.5 : -0.75);
    return std::max(1 - std::abs(distance), 0.0);
  }

  /// The filter widens as the image shrinks, and leaves out what lies beyond it.
  void add_pillow_taps(double center) {
    const double stretch = std::max(scale_, 1.0);
    const double radius = is_cubic_ ? 2 * stretch : stretch;
    const auto nearest = [](double x) { return static_cast<std::int64_t>(std::floor(x + 0.5)); };
    const auto first = std::max<std::int64_t>(nearest(center - radius), 0);
    const auto end = std::min(nearest(center + radius), source_);
    heights_.clear();
    for (std::int64_t i = first; i < end; ++i)
      heights_.push_back(height_at((static_cast<double>(i) - center + 0.5) * (1 / stretch)));
    const double total = std::accumulate(heights_.begin(), heights_.end(), 0.0);
    for (std::int64_t i = first; i < end; ++i)
      add(i, std::lround(heights_[i - first] / total * (1 << kPillowBits)));
  }

  /// The filter keeps its width, and the edge repeats.
  void add_opencv_taps(float center) {
    const int radius = is_cubic_ ? 2 : 1;
    const float before = std::floor(center);
    for (int i = 1 - radius; i <= radius; ++i) {
      const auto height = static_cast<float>(height_at(static_cast<float>(i) - (center - before)));
      add(static_cast<std::int64_t>(before) + i, std::lrint(height * (1 << kOpenCvBits)));
    }
  }

  TapRounding rounding(bool is_down) const {
    constexpr TapRounding kToNearest = {.bias = 1 << (kPillowBits - 1), .shift = kPillowBits};
    if (is_nearest_) return {};
    if (is_pillow_) return kToNearest;
    // OpenCV keeps wide numbers between its passes, and drops low bits to fit 16-bit products.
    if (!is_down) return {.shift = is_cubic_ ? 0 : 4, .gives_bytes = false};
    return is_cubic_ ? kToNearest : TapRounding{.bias = 2, .shift = 2, .term_shift = 16};
  }

  bool is_pillow_;
  bool is_nearest_;
  bool is_cubic_;
  std::int64_t source_;
  double scale_;
  AxisTaps axis_;
  std::vector<double> heights_;
};

std::int64_t scaled_side(const ResizeImage& op, const std::array<std::int64_t, 2>& source,
                         int axis) {
  const std::int64_t frame = op.frame[axis];
  if (op.mode == ResizeImage::Mode::kStretch) return frame;
  // What it would be if the other axis filled the frame.
  const std::int64_t numerator = source[axis] * op.frame[1 - axis];
  const std::int64_t denominator = source[1 - axis];
  if (op.mode == ResizeImage::Mode::kCrop) return std::max(numerator / denominator, frame);
  return std::clamp<std::int64_t>((2 * numerator + denominator) / (2 * denominator), 1, frame);
}

}  // namespace

ResizePlan plan_resize(const ResizeImage& op, std::int64_t height, std::int64_t width) {
  const std::array source = {height, width};
  const std::array scaled = {scaled_side(op, source, 0), scaled_side(op, source, 1)};
  ResizePlan plan;
  for (const int axis : {0, 1}) {
    const std::int64_t count = std::min(scaled[axis], op.size[axis]);
    const double excess = static_cast<double>(scaled[axis] - count) / 2;
    const auto first =
        static_cast<std::int64_t>(op.floors_offset ? excess : std::nearbyint(excess));
    plan.axes[axis] = TapMaker(op, source[axis], scaled[axis]).make(first, count, axis == 0);
    if (op.mode == ResizeImage::Mode::kLetterbox)
      plan.axes[axis].padding = (op.size[axis] - count) / 2;
  }
  // Pillow goes down first when it loses more than twice as many rows as columns.
  plan.goes_down_first = op.like == ResizeImage::Library::kPillow &&
                         height - scaled[0] > 2 * std::max<std::int64_t>(width - scaled[1], 0);
  return plan;
}

}  // namespace sanderling::ops
