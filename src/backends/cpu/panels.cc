#include "backends/cpu/panels.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/encodings.h"
#include "base/checked.h"
#include "base/half.h"

namespace sanderling::cpu {
namespace {

using enum PackedWeights::Arithmetic;
constexpr std::int64_t kWordBytes = 4;

PackedWeights choose_for_floats(const Filter& filter, std::int64_t columns, std::int64_t segments,
                                const Target& target) {
  // Fewer weights take little room either way, and would be widened again for every tile.
  constexpr std::int64_t kFewestNarrowWeights = 1 << 15;
  // Each costs about as much as this many steps of depth: adding up a dot product's lanes, adding
  // a vector's pairs, and rounding the input to bfloat16.
  constexpr std::int64_t kDotOverhead = 8;
  constexpr std::int64_t kPairOverhead = 2;
  constexpr std::int64_t kFewestForBFloats = 16;
  const std::int64_t depth = filter.depth();
  const std::int64_t length = depth / segments;
  const kernels::GemmKernels gemm = float_gemm(target.set);
  if (const auto narrow = filter.narrow_format();
      narrow && depth * filter.channels() > kFewestNarrowWeights) {
    return {kFloats, gemm, segments, length, 0, narrow};
  }
  // What lies beyond an odd segment may be infinite, and spoils the sum even with a weight of zero.
  // That is accepted for bfloat16 within an image, where it is a neighbouring pixel.
  const bool has_pairs = length % 2 == 0;
  if (target.has_bfloat16() && (has_pairs || (length > 1 && filter.width() > 1)) &&
      std::min(columns, depth) >= kFewestForBFloats) {
    return {kBFloats, bfloat16_gemm(target.set), segments, length};
  }
  const std::int64_t plain = divide_up(columns, gemm.lanes) * depth;
  const std::int64_t paired =
      has_pairs ? divide_up(2 * columns, gemm.lanes) * (depth / 2 + kPairOverhead) : plain;
  const std::int64_t dots = columns * (segments * divide_up(length, gemm.lanes) + kDotOverhead);
  if (dots < std::min({plain, paired, depth}) * 3 / 4)
    return {kFloats, float_dots(target.set), segments, length};
  if (paired < plain * 15 / 16) return {kFloatPairs, float_pair_gemm(target.set), segments, length};
  return {kFloats, gemm, segments, length};
}

PackedWeights choose_arithmetic(const Filter& filter, std::int64_t groups, std::int64_t segments,
                                const Target& target) {
  if (is_float32(filter.input_encoding())) {
    return choose_for_floats(filter, filter.channels() / groups, segments, target);
  }
  const std::int64_t length = filter.depth() / segments;
  if (has_dot_product(target.set) && filter.has_byte_weights()) {
    return {kBytes, byte_gemm(target.set), segments, length};
  }
  return {kWords, word_gemm(target.set), segments, length};
}

std::int64_t wide_lane_bytes(const PackedWeights& packed) {
  return ((packed.has_integers() ? 2 : 1) + packed.segments * packed.segment_words) *
         packed.word_bytes();
}

std::int64_t narrow_lane_bytes(const kernels::NarrowFormat& format) {
  const std::int64_t rest = format.depth % format.block;
  return kWordBytes + format.depth / format.block * format.block_bytes(format.block) +
         (rest > 0 ? format.block_bytes(rest) : 0);
}

/// Returns the size of the blob.
std::int64_t lay_out(PackedWeights& packed, const Filter& filter, std::int64_t groups) {
  packed.segment_words =
      divide_up(packed.segment_length * packed.element_size(), packed.word_bytes());
  const std::int64_t lane_bytes =
      packed.narrow ? narrow_lane_bytes(*packed.narrow) : wide_lane_bytes(packed);
  const std::int64_t group_columns = filter.channels() / groups;
  const std::vector<Range> cuts = cut_into_panels(group_columns, packed.gemm);
  std::int64_t size = 0;
  for (std::int64_t group = 0; group < groups; ++group) {
    for (const Range& cut : cuts) {
      const std::int64_t vectors = divide_up(cut.count, packed.gemm.lanes);
      packed.panels.push_back({{group * group_columns + cut.first, cut.count},
                               group * filter.inputs(),
                               static_cast<int>(vectors),
                               {size, lane_bytes * vectors * packed.gemm.lanes}});
      size = packed.panels.back().bytes.end();
    }
  }
  return size;
}

/// Writes the words of one lane of a panel, from the top down.
class LaneWriter {
 public:
  LaneWriter(const PackedWeights& packed, const Panel& panel, std::byte* first)
      : packed_(packed), next_(first), stride_(kWordBytes * panel.vectors * packed.gemm.lanes) {}

  template <typename Word>
  void put(Word word) {
    static_assert(sizeof(word) == kWordBytes);
    std::memcpy(next_, &word, sizeof(word));
    next_ += stride_;
  }

  template <typename Stored, typename Weight>
  void put_weights(const std::vector<Weight>& weights) {
    constexpr std::int64_t kPerWord = kWordBytes / sizeof(Stored);
    const std::int64_t length = packed_.segment_length;
    LaneWriter writer = *this;  // A local, which the stores cannot change.
    for (std::int64_t segment = 0; segment < std::ssize(weights); segment += length) {
      const Weight* from = &weights[segment];
      for (std::int64_t first = 0; first < length; first += kPerWord) {
        std::array<Stored, kPerWord> word;
        for (std::int64_t i = 0; i < kPerWord; ++i) {
          word[i] = first + i < length ? static_cast<Stored>(from[first + i]) : 0;
        }
        writer.put(word);
      }
    }
  }

 private:
  const PackedWeights& packed_;
  std::byte* next_;
  std::int64_t stride_;
};

void put_narrow_lane(const NarrowChannel& channel, const kernels::NarrowFormat& format,
                     std::byte* row, std::int64_t width, std::int64_t lane) {
  const auto put = [&](auto value) {
    std::memcpy(row + lane * sizeof(value), &value, sizeof(value));
    row += width * sizeof(value);
  };
  const std::uint8_t* weights = channel.weights.data();
  put(channel.bias);
  for (std::int64_t block = 0, step = 0; step < format.depth; ++block) {
    put(channel.scales[block]);
    put(channel.zero_points[block]);
    for (const std::int64_t end = std::min(step + format.block, format.depth); step < end;) {
      std::uint8_t byte = weights[step++];
      if (format.has_nibbles && step < end) byte |= weights[step++] << 4;
      put(byte);
    }
  }
}

/// Turns a float panel into one whose words each hold two steps of depth.
template <typename Half>
void pair_up(const PackedWeights& packed, const float* plain, std::int64_t width, Half* words) {
  const auto convert = [](float x) -> Half {
    if constexpr (std::is_same_v<Half, float>) return x;
    return to_bfloat16(x);
  };
  for (std::int64_t segment = 0; segment < packed.segments; ++segment) {
    for (std::int64_t left = packed.segment_length; left > 0; left -= 2) {
      for (std::int64_t lane = 0; lane < width; ++lane) {
        *words++ = convert(plain[lane]);
        *words++ = convert(left > 1 ? plain[width + lane] : 0);
      }
      plain += std::min<std::int64_t>(left, 2) * width;
    }
  }
}

void pack_paired_panel(const PackedWeights& packed, const Panel& panel, const Filter& filter,
                       const Target& target, float* first) {
  const std::int64_t width = std::int64_t{panel.vectors} * packed.gemm.lanes;
  std::vector<float> plain((filter.depth() + 1) * width);
  filter.read_panel(panel.columns, width, plain.data(), target);
  if (packed.arithmetic == kBFloats) {
    first = std::copy_n(plain.data(), width, first);
    return pair_up(packed, &plain[width], width, reinterpret_cast<std::uint16_t*>(first));
  }
  for (const float bias : std::span(plain).first(width)) {
    *first++ = bias;
    *first++ = 0;
  }
  pair_up(packed, &plain[width], width, first);
}

void pack_float_panel(const PackedWeights& packed, const Panel& panel, const Filter& filter,
                      const Target& target, std::byte* first) {
  const std::int64_t width = std::int64_t{panel.vectors} * packed.gemm.lanes;
  auto* floats = reinterpret_cast<float*>(first);
  if (packed.arithmetic != kFloats) return pack_paired_panel(packed, panel, filter, target, floats);
  if (!packed.narrow) return filter.read_panel(panel.columns, width, floats, target);
  std::memset(first, 0, panel.bytes.count);
  NarrowChannel channel;
  for (std::int64_t lane = 0; lane < panel.columns.count; ++lane) {
    target.stop.check();
    filter.read(panel.columns.first + lane, *packed.narrow, channel);
    put_narrow_lane(channel, *packed.narrow, first, width, lane);
  }
}

bool pack_integer_panel(const PackedWeights& packed, const Panel& panel, const Filter& filter,
                        const Stop& stop, std::byte* first) {
  std::memset(first, 0, panel.bytes.count);
  IntegerChannel integers;
  for (std::int64_t lane = 0; lane < panel.columns.count; ++lane) {
    stop.check();
    LaneWriter writer(packed, panel, first + lane * kWordBytes);
    if (!filter.read(panel.columns.first + lane, integers)) return false;
    const bool has_bytes = packed.arithmetic == kBytes;
    const std::int32_t zero_point =
        filter.input_encoding().zero_point() - kernels::kByteInputOffset;
    writer.put(bias_for_stored_inputs(integers, has_bytes ? zero_point : 0));
    writer.put(integers.scale);
    has_bytes ? writer.put_weights<std::int8_t>(integers.weights)
              : writer.put_weights<std::int16_t>(integers.weights);
  }
  const std::int64_t header_bytes = 2 * kWordBytes * panel.vectors * packed.gemm.lanes;
  if (packed.arithmetic == kWords)
    kernels::arrange_word_weights({first + header_bytes, first + panel.bytes.count});
  return true;
}

}  // namespace

std::vector<Range> cut_into_panels(std::int64_t columns, const kernels::GemmKernels& gemm) {
  const std::int64_t vectors = divide_up(columns, gemm.lanes);
  std::int64_t count = divide_up(vectors, gemm.usual_panel);
  if (vectors < 2 * count && vectors <= (count - 1) * gemm.widest_panel) --count;
  std::vector<Range> panels;
  for (std::int64_t index = 0; index < count; ++index) {
    const Range piece = Range::piece(vectors, count, index);
    const std::int64_t first = piece.first * gemm.lanes;
    panels.push_back({first, std::min(piece.count * gemm.lanes, columns - first)});
  }
  return panels;
}

std::optional<PackedWeights> PackedWeights::pack(const Filter& filter, std::int64_t groups,
                                                 std::int64_t segments, const Target& target) {
  PackedWeights packed = choose_arithmetic(filter, groups, segments, target);
  const auto fill = [&](std::byte* blob) {
    return std::ranges::all_of(packed.panels, [&](const Panel& panel) {
      std::byte* first = blob + panel.bytes.first;
      if (packed.has_integers())
        return pack_integer_panel(packed, panel, filter, target.stop, first);
      pack_float_panel(packed, panel, filter, target, first);
      return true;
    });
  };
  const std::optional<Blob> blob = target.packer.pack(lay_out(packed, filter, groups), fill);
  if (!blob) return std::nullopt;
  packed.blob = *blob;
  return packed;
}

std::int64_t PackedWeights::wide_bytes() const {
  return narrow ? blob.size() / narrow_lane_bytes(*narrow) * wide_lane_bytes(*this) : blob.size();
}

std::int64_t PackedWeights::element_size() const {
  if (arithmetic == kWords || arithmetic == kBFloats) return 2;
  return arithmetic == kBytes ? 1 : sizeof(float);
}

}  // namespace sanderling::cpu
