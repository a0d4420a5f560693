#include "vision/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "vision/pixels.h"

namespace sanderling::vision {
namespace {

// Matching Pillow takes its fixed point, its order of passes, and rounding after each.
constexpr int kFractionBits = 22;
constexpr std::int32_t kHalf = 1 << (kFractionBits - 1);

std::uint8_t to_byte(std::int32_t sum) {
  return static_cast<std::uint8_t>(std::min((sum + kHalf) >> kFractionBits, 255));
}

/// The source pixels along one axis that make one target pixel.
struct Taps {
  int first = 0;
  std::vector<std::int32_t> weights;

  int end() const { return first + static_cast<int>(weights.size()); }
};

/// A triangle around `center`, one target pixel wide on each side but never under one source pixel.
Taps triangle_taps(double center, double scale, int source_size) {
  const double radius = std::max(scale, 1.0);
  const double slope = 1 / radius;
  Taps taps{std::max(static_cast<int>(std::floor(center - radius + 0.5)), 0)};
  const int end = std::min(static_cast<int>(std::floor(center + radius + 0.5)), source_size);
  std::vector<double> heights;
  for (int i = taps.first; i < end; ++i) {
    heights.push_back(std::max(1 - std::abs((i - center + 0.5) * slope), 0.0));
  }
  const double total = std::accumulate(heights.begin(), heights.end(), 0.0);
  for (const double height : heights) {
    const double weight = height / total * (1 << kFractionBits);
    taps.weights.push_back(static_cast<std::int32_t>(std::lround(weight)));
  }
  return taps;
}

/// How one axis of the image lands in the target.
struct Axis {
  int size = 0;
  int padding = 0;  ///< Black pixels before the first taps.
  std::vector<Taps> taps;
};

/// The size to scale an axis to, when the other goes from `other_source` to `other_target`.
std::int64_t scaled_size(std::int64_t source, std::int64_t target, std::int64_t other_source,
                         std::int64_t other_target, ResizeMode mode) {
  if (mode == ResizeMode::kStretch) return target;
  if (mode == ResizeMode::kCrop) return std::max(source * other_target / other_source, target);
  const std::int64_t nearest = (2 * source * other_target + other_source) / (2 * other_source);
  return std::clamp<std::int64_t>(nearest, 1, target);
}

Axis plan_axis(int source, int target, std::int64_t scaled, ResizeMode mode) {
  const std::int64_t count = std::min<std::int64_t>(scaled, target);
  // Halves go to even, as in torchvision's centre crop.
  const double cropped = std::nearbyint(static_cast<double>(scaled - count) / 2);
  const double scale = source / static_cast<double>(scaled);
  Axis axis{target, mode == ResizeMode::kLetterbox ? static_cast<int>(target - count) / 2 : 0};
  for (int i = 0; i < count; ++i) {
    axis.taps.push_back(triangle_taps((cropped + i + 0.5) * scale, scale, source));
  }
  return axis;
}

Axis unchanged_axis(int size) { return plan_axis(size, size, size, ResizeMode::kStretch); }

void resample_row(const std::uint8_t* source, const Axis& columns, std::uint8_t* target) {
  for (const Taps& taps : columns.taps) {
    std::array<std::int32_t, kPixelBytes> sums = {};
    const std::uint8_t* pixel = source + taps.first * kPixelBytes;
    for (const std::int32_t weight : taps.weights) {
      sums[0] += weight * pixel[0];
      sums[1] += weight * pixel[1];
      sums[2] += weight * pixel[2];
      pixel += kPixelBytes;
    }
    target = std::ranges::transform(sums, target, to_byte).out;
  }
}

/// Resamples source rows on demand, and keeps only those that the next target row may share.
class RowCache {
 public:
  RowCache(const ImageView& image, const Axis& columns, const Axis& rows)
      : image_(image), columns_(columns), row_bytes_(columns.taps.size() * kPixelBytes) {
    for (const Taps& taps : rows.taps) capacity_ = std::max(capacity_, taps.weights.size());
    bytes_.resize(capacity_ * row_bytes_);
  }

  /// A row must not be further above the lowest one yet read than one target row's taps reach.
  std::span<const std::uint8_t> row(int y) {
    std::uint8_t* slot = &bytes_[y % capacity_ * row_bytes_];
    if (y > lowest_) resample_row(row_of(image_, y), columns_, slot);
    lowest_ = std::max(lowest_, y);
    return {slot, row_bytes_};
  }

 private:
  const ImageView& image_;
  const Axis& columns_;
  std::size_t row_bytes_;
  std::size_t capacity_ = 0;
  int lowest_ = -1;
  std::vector<std::uint8_t> bytes_;
};

/// Across, then down.
Image resample(const ImageView& image, const Axis& columns, const Axis& rows,
               const Deadline& deadline) {
  Image result = reserve_image(columns.size, rows.size);
  grow_to_row(result, rows.size - 1);
  RowCache cache(image, columns, rows);
  std::vector<std::int32_t> sums(columns.taps.size() * kPixelBytes);
  int target_y = rows.padding;
  for (const Taps& taps : rows.taps) {
    std::ranges::fill(sums, 0);
    for (int y = taps.first; y < taps.end(); ++y) {
      deadline.check();
      const std::span<const std::uint8_t> row = cache.row(y);
      const std::int32_t weight = taps.weights[y - taps.first];
      for (std::size_t i = 0; i < row.size(); ++i) sums[i] += weight * row[i];
    }
    std::uint8_t* target = grow_to_row(result, target_y++) + columns.padding * kPixelBytes;
    std::ranges::transform(sums, target, to_byte);
  }
  return result;
}

}  // namespace

Image resize(const ImageView& image, int width, int height, ResizeMode mode,
             const Deadline& deadline) {
  const std::int64_t scaled_width = scaled_size(image.width, width, image.height, height, mode);
  const std::int64_t scaled_height = scaled_size(image.height, height, image.width, width, mode);
  const Axis columns = plan_axis(image.width, width, scaled_width, mode);
  const Axis rows = plan_axis(image.height, height, scaled_height, mode);
  // Pillow goes down first when it loses more than twice as many rows as columns.
  const std::int64_t lost_columns = std::max<std::int64_t>(image.width - scaled_width, 0);
  if (image.height - scaled_height <= 2 * lost_columns)
    return resample(image, columns, rows, deadline);
  const Image shorter = resample(image, unchanged_axis(image.width), rows, deadline);
  return resample(shorter.view(), columns, unchanged_axis(height), deadline);
}

}  // namespace sanderling::vision
