#include "kernels/depthwise.h"

#include <fmt/core.h>

#include <bit>
#include <memory>
#include <ranges>

#include "backends/cpu/encodings.h"
#include "backends/cpu/filter.h"
#include "backends/cpu/lowerings.h"
#include "backends/cpu/tile_epilogue.h"
#include "backends/cpu/window_lines.h"
#include "base/buffer.h"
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

/// The words of one lane, or none if its sums might overflow.
std::vector<std::uint32_t> lane_words(const Filter& filter, std::int64_t index) {
  std::vector<std::uint32_t> words;
  if (is_float32(filter.input_encoding())) {
    FloatChannel channel;
    filter.read(index, channel);
    words = {std::bit_cast<std::uint32_t>(channel.bias)};
    for (const float weight : channel.weights)
      words.push_back(std::bit_cast<std::uint32_t>(weight));
  } else if (IntegerChannel channel; filter.read(index, channel)) {
    const std::int32_t bias = bias_for_stored_inputs(channel, filter.input_encoding().zero_point());
    words = {std::bit_cast<std::uint32_t>(bias), std::bit_cast<std::uint32_t>(channel.scale)};
    for (const std::int16_t weight : channel.weights)
      words.push_back(static_cast<std::uint16_t>(weight));
  }
  return words;
}

std::optional<Buffer> pack(const Filter& filter, std::int64_t lanes, const Stop& stop) {
  const std::int64_t vectors = divide_up(filter.channels(), lanes);
  Buffer blob;
  for (std::int64_t vector = 0; vector < vectors; ++vector) {
    stop.check();
    const std::int64_t first = std::min(vector * lanes, filter.channels() - lanes);
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::vector<std::uint32_t> words = lane_words(filter, first + lane);
      if (words.empty()) return std::nullopt;
      const std::int64_t count = std::ssize(words);
      blob.reserve(vectors * count * lanes * 4);
      for (std::int64_t i = 0; i < count; ++i) {
        blob.as<std::uint32_t>()[(vector * count + i) * lanes + lane] = words[i];
      }
    }
  }
  return blob;
}

}  // namespace

Step lower_depthwise(const Node& node, const Target& target) {
  const ops::Conv& conv = *node.op.as<ops::Conv>();
  const std::optional<Filter> filter = Filter::of_conv(node);
  if (!filter || filter->inputs() != 1 || filter->channels() != conv.groups) return {};
  const auto epilogue = TileEpilogue::of(node, conv.epilogue, target.set, /*kernel_adds=*/false);
  const auto family = choose_kernels(*filter, target.set);
  std::optional<Buffer> blob;
  if (epilogue && family) blob = pack(*filter, family->lanes, target.stop);
  if (!blob) return {};

  const ops::WindowAxis& across = conv.window.axes[1];
  const auto sliding = across.dilation == 1 ? family->sliding(across.size, across.stride) : nullptr;
  const LineWork work = [kernel = sliding ? sliding : family->general, epilogue = *epilogue,
                         weights = std::make_shared<const Buffer>(std::move(*blob))](
                            const kernels::WindowLine& line, const LinePlace& place,
                            const StepMemory& memory) {
    kernel(line, weights->data(), epilogue.range());
    epilogue.finish(memory, place.offset, {line.pixels, line.channels}, line.channels);
  };
  const Encoding& input = filter->input_encoding();
  const auto cycles =
      static_cast<double>(divide_up(filter->channels(), family->lanes) * (filter->depth() + 3));
  const WindowLineOptions options = {real_zero(input), sliding != nullptr, cycles};
  const auto bind = [=, window = conv.window](const StepShapes& shapes) {
    return window_line_task({window, shapes.input(0), shapes.output()}, options, shapes.threads,
                            work);
  };
  return {fmt::format("depthwise_{}{}", type_name(input), epilogue->name()), bind, {1, 2}};
}

}  // namespace sanderling::cpu
