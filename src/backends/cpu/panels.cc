#include "backends/cpu/panels.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/encodings.h"
#include "base/checked.h"

namespace sanderling::cpu {
namespace {

using enum PackedWeights::Arithmetic;
constexpr std::int64_t kWordBytes = 4;

PackedWeights choose_arithmetic(const Filter& filter, std::int64_t groups, std::int64_t segments,
                                kernels::InstructionSet set) {
  const std::int64_t length = filter.depth() / segments;
  if (is_float32(filter.input_encoding())) {
    // Fewer weights take little room either way, and would be widened again for every tile.
    constexpr std::int64_t kFewestNarrowWeights = 1 << 15;
    const bool is_large = filter.depth() * filter.channels() > kFewestNarrowWeights;
    const auto narrow = is_large ? filter.narrow_format() : std::nullopt;
    const kernels::GemmKernels gemm = float_gemm(set);
    const std::int64_t columns = filter.channels() / groups;
    // Adding up a dot product's lanes costs about as much as this many steps of depth.
    constexpr std::int64_t kDotOverhead = 8;
    const bool suits_dots = columns * (segments * divide_up(length, gemm.lanes) + kDotOverhead) <
                            filter.depth() * 3 / 4;
    return {kFloats, suits_dots && !narrow ? float_dots(set) : gemm, segments, length, 0, narrow};
  }
  if (has_dot_product(set) && filter.has_byte_weights()) {
    return {kBytes, byte_gemm(set), segments, length};
  }
  return {kWords, word_gemm(set), segments, length};
}

std::int64_t wide_lane_bytes(const PackedWeights& packed) {
  return ((packed.arithmetic == kFloats ? 1 : 2) + packed.segments * packed.segment_words) *
         kWordBytes;
}

std::int64_t narrow_lane_bytes(const kernels::NarrowFormat& format) {
  const std::int64_t rest = format.depth % format.block;
  return kWordBytes + format.depth / format.block * format.block_bytes(format.block) +
         (rest > 0 ? format.block_bytes(rest) : 0);
}

void lay_out(PackedWeights& packed, const Filter& filter, std::int64_t groups) {
  packed.segment_words = divide_up(packed.segment_length * packed.element_size(), kWordBytes);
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
  packed.blob = Buffer(size);
}

/// Writes the words of one lane of a panel, from the top down.
class LaneWriter {
 public:
  LaneWriter(const PackedWeights& packed, const Panel& panel, std::int64_t lane)
      : packed_(packed),
        next_(packed.blob.data() + panel.bytes.first + lane * kWordBytes),
        stride_(kWordBytes * panel.vectors * packed.gemm.lanes) {}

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

void pack_float_panel(const PackedWeights& packed, const Panel& panel, const Filter& filter,
                      const Target& target) {
  std::byte* first = packed.blob.data() + panel.bytes.first;
  const std::int64_t width = std::int64_t{panel.vectors} * packed.gemm.lanes;
  if (!packed.narrow)
    return filter.read_panel(panel.columns, width, reinterpret_cast<float*>(first), target);
  std::memset(first, 0, panel.bytes.count);
  NarrowChannel channel;
  for (std::int64_t lane = 0; lane < panel.columns.count; ++lane) {
    target.stop.check();
    filter.read(panel.columns.first + lane, *packed.narrow, channel);
    put_narrow_lane(channel, *packed.narrow, first, width, lane);
  }
}

bool pack_integer_panel(const PackedWeights& packed, const Panel& panel, const Filter& filter,
                        const Stop& stop) {
  std::memset(packed.blob.data() + panel.bytes.first, 0, panel.bytes.count);
  IntegerChannel integers;
  for (std::int64_t lane = 0; lane < panel.columns.count; ++lane) {
    stop.check();
    LaneWriter writer(packed, panel, lane);
    if (!filter.read(panel.columns.first + lane, integers)) return false;
    const bool has_bytes = packed.arithmetic == kBytes;
    writer.put(
        bias_for_stored_inputs(integers, has_bytes ? filter.input_encoding().zero_point() : 0));
    writer.put(integers.scale);
    has_bytes ? writer.put_weights<std::int8_t>(integers.weights)
              : writer.put_weights<std::int16_t>(integers.weights);
  }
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
  PackedWeights packed = choose_arithmetic(filter, groups, segments, target.set);
  lay_out(packed, filter, groups);
  for (const Panel& panel : packed.panels) {
    if (packed.arithmetic == kFloats) {
      pack_float_panel(packed, panel, filter, target);
    } else if (!pack_integer_panel(packed, panel, filter, target.stop)) {
      return std::nullopt;
    }
  }
  return packed;
}

std::int64_t PackedWeights::wide_bytes() const {
  return narrow ? blob.size() / narrow_lane_bytes(*narrow) * wide_lane_bytes(*this) : blob.size();
}

std::int64_t PackedWeights::element_size() const {
  if (arithmetic == kFloats) return sizeof(float);
  return arithmetic == kWords ? sizeof(std::int16_t) : 1;
}

}  // namespace sanderling::cpu
