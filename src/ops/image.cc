#include "ops/image.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/image_taps.h"

namespace sanderling::ops {
namespace {

constexpr std::int64_t kLongestImageSide = 1 << 20;

const Dims& image_shape(const InferContext& context) {
  const Type& x = context.input(0);
  context.require(x.dtype() == DType::kUInt8 && x.rank() == 4 && x.shape[3] == kColours,
                  "images must be uint8 [batch, height, width, 3]");
  return x.shape;
}

/// Resamples the middle axis of [outer, length, inner]. `read` takes a position in that tensor.
template <typename Read>
std::vector<std::int32_t> resample_axis(EvalContext& context, const AxisTaps& axis,
                                        const std::array<std::int64_t, 3>& sizes,
                                        const Read& read) {
  const auto [outer, length, inner] = sizes;
  std::vector<std::int32_t> result;
  result.reserve(outer * axis.count() * inner);
  for (std::int64_t i = 0; i < outer * axis.count() * inner; ++i) {
    std::int32_t sum = axis.rounding.bias;
    for (const ImageTap& tap : axis.taps_of(i / inner % axis.count())) {
      const std::int64_t line = i / inner / axis.count() * length + tap.position;
      sum += (tap.weight * read(line * inner + i % inner)) >> axis.rounding.term_shift;
      context.poll();
    }
    sum >>= axis.rounding.shift;
    result.push_back(axis.rounding.gives_bytes ? std::clamp(sum, 0, 255) : sum);
  }
  return result;
}

}  // namespace

void ResizeImage::infer(InferContext& context) const {
  const Dims& shape = image_shape(context);
  for (const Dim& side : {shape[1], shape[2]}) {
    context.require(!side.is_constant() || (side.value() > 0 && side.value() <= kLongestImageSide),
                    "an image's sides must be from 1 to {} pixels", kLongestImageSide);
  }
  context.add_output({Encoding{DType::kUInt8}, {shape[0], size[0], size[1], kColours}});
}

void ResizeImage::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  const ResizePlan plan = plan_resize(*this, shape[1], shape[2]);
  const auto& [down, across] = plan.axes;
  const auto pixel = [x = context.input(0).values<std::uint8_t>()](std::int64_t i) { return x[i]; };
  const auto go_down = [&](std::int64_t width, const auto& read) {
    return resample_axis(context, down, {shape[0], shape[1], width * kColours}, read);
  };
  const auto go_across = [&](std::int64_t height, const auto& read) {
    return resample_axis(context, across, {shape[0] * height, shape[2], kColours}, read);
  };
  const auto half = plan.goes_down_first ? go_down(shape[2], pixel) : go_across(shape[1], pixel);
  const auto partial = [&](std::int64_t i) { return half[i]; };
  const auto whole =
      plan.goes_down_first ? go_across(down.count(), partial) : go_down(across.count(), partial);

  const std::span<std::uint8_t> result = context.output().mutable_values<std::uint8_t>();
  std::ranges::fill(result, pad_value);
  const std::int64_t length = across.count() * kColours;
  for (std::int64_t row = 0; row < shape[0] * down.count(); ++row) {
    const std::int64_t y = row / down.count() * size[0] + down.padding + row % down.count();
    std::copy_n(&whole[row * length], length, &result[(y * size[1] + across.padding) * kColours]);
    context.poll(length);
  }
}

void MapPixels::infer(InferContext& context) const {
  Dims shape = image_shape(context);
  const Type& table = context.input(1);
  context.require(table.shape == Dims{1, kLevels} || table.shape == Dims{kColours, kLevels},
                  "the table must have a row for each channel");
  shape[3] = table.shape[0];
  context.add_output({table.encoding, std::move(shape)});
}

void MapPixels::reference(EvalContext& context) const {
  const std::span<const std::uint8_t> x = context.input(0).values<std::uint8_t>();
  const std::int64_t channels = context.input(1).shape()[0];
  for (std::int64_t i = 0; i < std::ssize(context.output()); ++i) {
    const std::uint8_t* pixel = &x[i / channels * kColours];
    const std::int64_t channel = i % channels;
    const int level = channels == 1 ? luma(pixel) : pixel[reverses_colours ? 2 - channel : channel];
    copy_elements(context.input(1), channel * kLevels + level, context.output(), i, 1);
    context.poll();
  }
}

}  // namespace sanderling::ops
