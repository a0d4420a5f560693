#include "kernels/depthwise.h"

#include <fmt/core.h>

#include <bit>
#include <memory>
#include <ranges>
#include <utility>

#include "backends/cpu/encodings.h"
#include "backends/cpu/filter.h"
#include "backends/cpu/lowerings.h"
#include "backends/cpu/tile_epilogue.h"
#include "backends/cpu/window_lines.h"
#include "base/checked.h"
#include "ops/conv.h"

namespace sanderling::cpu {
namespace {

/// The widest kernels whose vector the channels fill.
std::optional<kernels::DepthwiseKernels> choose_kernels(const Filter& filter,
                                                        kernels::InstructionSet best) {
  for (const auto set : std::views::reverse(kernels::available_instruction_sets())) {
    if (set > best || set == kernels::InstructionSet::kNone) continue;
    const kernels::DepthwiseKernels family =
        is_float32(filter.input_encoding()) ? float_depthwise(set) : byte_depthwise(set);
    if (family.lanes <= filter.channels()) return family;
  }
  return std::nullopt;
}

/// Writes one channel's words, `lanes` apart. False if its sums might overflow.
class LanePacker {
 public:
  LanePacker(const Filter& filter, std::int64_t lanes) : filter_(filter), lanes_(lanes) {}

  bool operator()(std::int64_t index, std::uint32_t* next) {
    const auto put = [&](auto word) {
      *std::exchange(next, next + lanes_) = std::bit_cast<std::uint32_t>(word);
    };
    if (is_float32(filter_.input_encoding())) {
      filter_.read(index, floats_);
      put(floats_.bias);
      std::ranges::for_each(floats_.weights, put);
      return true;
    }
    if (!filter_.read(index, integers_)) return false;
    put(bias_for_stored_inputs(integers_, filter_.input_encoding().zero_point()));
    put(integers_.scale);
    for (const std::int16_t weight : integers_.weights) put(weight & 0xFFFF);
    return true;
  }

 private:
  const Filter& filter_;
  std::int64_t lanes_;
  FloatChannel floats_;
  IntegerChannel integers_;
};

std::optional<Blob> pack(const Filter& filter, std::int64_t lanes, const Target& target) {
  const std::int64_t vectors = divide_up(filter.channels(), lanes);
  const std::int64_t words =
      (filter.depth() + (is_float32(filter.input_encoding()) ? 1 : 2)) * lanes;
  return target.packer.pack(vectors * words * 4, [&](std::byte* blob) {
    LanePacker pack_lane(filter, lanes);
    for (std::int64_t vector = 0; vector < vectors; ++vector) {
      target.stop.check();
      const std::int64_t first = std::min(vector * lanes, filter.channels() - lanes);
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        if (!pack_lane(first + lane,
                       reinterpret_cast<std::uint32_t*>(blob) + vector * words + lane))
          return false;
      }
    }
    return true;
  });
}

/// Null if there is none, or too few outputs lie a dilation apart to repay it.
kernels::DepthwiseKernel sliding_kernel(const kernels::DepthwiseKernels& family,
                                        const WindowGeometry& geometry) {
  const ops::WindowAxis& across = geometry.columns;
  if (across.dilation == 1) return family.sliding(across.size, across.stride);
  const bool suits = across.size == 3 && across.stride == 1 && across.dilation <= kLineGranule &&
                     geometry.output[2] >= 4 * across.dilation;
  return suits ? family.dilated : nullptr;
}

struct DepthwiseLayer {
  Blob weights;
  TileEpilogue epilogue;
};

}  // namespace

Step lower_depthwise(const Node& node, const Target& target) {
  const ops::Conv& conv = *node.op.as<ops::Conv>();
  const std::optional<Filter> filter = Filter::of_conv(node);
  if (!filter || filter->inputs() != 1 || filter->channels() != conv.groups) return {};
  const auto epilogue = TileEpilogue::of(node, conv.epilogue, target.set, /*kernel_adds=*/false);
  const auto family = choose_kernels(*filter, target.set);
  std::optional<Blob> blob;
  if (epilogue && family) blob = pack(*filter, family->lanes, target);
  if (!blob) return {};

  const Encoding& input = filter->input_encoding();
  const auto cycles =
      static_cast<double>(divide_up(filter->channels(), family->lanes) * (filter->depth() + 3));
  const auto bind = [window = conv.window, family = *family, padding = real_zero(input), cycles,
                     layer = std::make_shared<const DepthwiseLayer>(
                         DepthwiseLayer{*blob, *epilogue})](const StepShapes& shapes) {
    const WindowGeometry geometry(window, shapes);
    const kernels::DepthwiseKernel sliding = sliding_kernel(family, geometry);
    const LineWork work = [kernel = sliding ? sliding : family.general, layer](
                              const kernels::WindowLine& line, const LinePlace& place,
                              const StepMemory& memory) {
      kernel(line, layer->weights.data(), layer->epilogue.range());
      layer->epilogue.finish(memory, place.offset, {line.pixels, line.channels}, line.channels);
    };
    return window_line_task(geometry, {padding, sliding != nullptr, cycles}, shapes.threads, work);
  };
  return {fmt::format("depthwise_{}{}", type_name(input), epilogue->name()), bind, {1, 2}};
}

}  // namespace sanderling::cpu
