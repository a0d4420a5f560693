/// The constant weights and bias of a product, read an output channel at a time for packing.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "graph/graph.h"
#include "kernels/matrix_vector.h"

namespace sanderling::cpu {

template <typename Weight, typename Bias>
struct Channel {
  std::vector<Weight> weights;  ///< By row of the window, column, and input channel.
  Bias bias = 0;
  float scale = 1;
};
using FloatChannel = Channel<float, float>;
/// Its weights are less their zero point, and its scale takes a sum to steps of the result.
using IntegerChannel = Channel<std::int16_t, std::int32_t>;

/// Stored integers and their zero points, moved up so that the type's lowest is 0.
struct NarrowChannel {
  std::vector<std::uint8_t> weights;
  std::vector<float> scales;  ///< These two have one for each block.
  std::vector<std::uint8_t> zero_points;
  float bias = 0;
};

/// The node must outlive it.
class Filter {
 public:
  /// Null if the weights or the bias are not constant, or there are no weights.
  static std::optional<Filter> of_conv(const Node& node);
  /// Null too if the weights hold more than one matrix.
  static std::optional<Filter> of_matmul(const Node& node);
  /// For any node whose operand 1 has a row for each channel, and whose operand 2 is the bias.
  static std::optional<Filter> of_rows(const Node& node);

  std::int64_t channels() const { return sizes_.output; }
  std::int64_t height() const { return sizes_.height; }
  std::int64_t width() const { return sizes_.width; }
  /// The input channels of one group.
  std::int64_t inputs() const { return sizes_.input; }
  std::int64_t depth() const { return height() * width() * inputs(); }
  const Encoding& input_encoding() const { return node_->input(0)->encoding(); }
  /// Whether every weight, less its zero point, is sure to fit in int8.
  bool has_byte_weights() const;
  /// How a float product's weights can stay quantised, if they can.
  std::optional<kernels::NarrowFormat> narrow_format() const;

  float float_bias(std::int64_t channel) const;
  /// Writes a float panel of kernels/gemm.h, which is `width` lanes wide, for these channels.
  void read_panel(Range columns, std::int64_t width, float* panel, const Target& target) const;
  void read(std::int64_t index, FloatChannel& channel) const;
  void read(std::int64_t index, const kernels::NarrowFormat& format, NarrowChannel& channel) const;
  /// False if a sum, or a sum times the scale, might not fit in int32.
  [[nodiscard]] bool read(std::int64_t index, IntegerChannel& channel) const;

 private:
  struct PerAxis {
    std::int64_t output;
    std::int64_t height;
    std::int64_t width;
    std::int64_t input;
  };
  Filter(const Node& node, const PerAxis& sizes, const PerAxis& strides)
      : node_(&node), sizes_(sizes), strides_(strides) {}

  /// Fills `weights` with `convert(position in the tensor)`.
  template <typename Weight, typename Convert>
  void gather(std::int64_t channel, std::vector<Weight>& weights, const Convert& convert) const;
  void transpose_floats(Range columns, std::int64_t width, float* rows, const Target& target) const;
  bool keep_within_int32(IntegerChannel& channel) const;

  const Node* node_;
  PerAxis sizes_;
  PerAxis strides_;
};

/// The bias for a kernel that multiplies stored inputs, without taking off their zero point. It may
/// wrap around, as the kernel's sum then does on its way back.
std::int32_t bias_for_stored_inputs(const IntegerChannel& channel, std::int32_t zero_point);

}  // namespace sanderling::cpu
