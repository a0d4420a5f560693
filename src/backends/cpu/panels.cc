#include "backends/cpu/panels.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/encodings.h"
#include "base/checked.h"

namespace sanderling::cpu {
namespace {

using enum PackedWeights::Arithmetic;
constexpr std::int64_t kWordBytes = 4;

PackedWeights choose_arithmetic(const Filter& filter, std::int64_t segments,
                                kernels::InstructionSet set) {
  const std::int64_t length = filter.depth() / segments;
  if (is_float32(filter.input_encoding())) return {kFloats, float_gemm(set), segments, length};
  if (has_dot_product(set) && filter.has_byte_weights()) {
    return {kBytes, byte_gemm(set), segments, length};
  }
  return {kWords, word_gemm(set), segments, length};
}

void lay_out(PackedWeights& packed, const Filter& filter, std::int64_t groups) {
  packed.segment_words = divide_up(packed.segment_length * packed.element_size(), kWordBytes);
  const std::int64_t words =
      (packed.arithmetic == kFloats ? 1 : 2) + packed.segments * packed.segment_words;
  const std::int64_t group_columns = filter.channels() / groups;
  const std::vector<Range> cuts = cut_into_panels(group_columns, packed.gemm);
  std::int64_t size = 0;
  for (std::int64_t group = 0; group < groups; ++group) {
    for (const Range& cut : cuts) {
      const std::int64_t vectors = divide_up(cut.count, packed.gemm.lanes);
      packed.panels.push_back({{group * group_columns + cut.first, cut.count},
                               group * filter.inputs(),
                               static_cast<int>(vectors),
                               {size, words * vectors * packed.gemm.lanes * kWordBytes}});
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

bool pack_panel(const PackedWeights& packed, const Panel& panel, const Filter& filter,
                const Stop& stop) {
  std::memset(packed.blob.data() + panel.bytes.first, 0, panel.bytes.count);
  FloatChannel floats;
  IntegerChannel integers;
  for (std::int64_t lane = 0; lane < panel.columns.count; ++lane) {
    stop.check();
    LaneWriter writer(packed, panel, lane);
    if (packed.arithmetic == kFloats) {
      filter.read(panel.columns.first + lane, floats);
      writer.put(floats.bias);
      writer.put_weights<float>(floats.weights);
      continue;
    }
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
  const std::int64_t count = divide_up(vectors, gemm.widest_panel);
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
  PackedWeights packed = choose_arithmetic(filter, segments, target.set);
  lay_out(packed, filter, groups);
  for (const Panel& panel : packed.panels) {
    if (!pack_panel(packed, panel, filter, target.stop)) return std::nullopt;
  }
  return packed;
}

std::int64_t PackedWeights::element_size() const {
  if (arithmetic == kFloats) return sizeof(float);
  return arithmetic == kWords ? sizeof(std::int16_t) : 1;
}

}  // namespace sanderling::cpu
