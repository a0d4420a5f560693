/// The constant weights and bias of a product, read an output channel at a time for packing.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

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

/// The node must outlive it.
class Filter {
 public:
  /// Null if the weights or the bias are not constant, or there are no weights.
  static std::optional<Filter> of_conv(const Node& node);
  /// Null too if the weights hold more than one matrix.
  static std::optional<Filter> of_matmul(const Node& node);

  std::int64_t channels() const { return sizes_.output; }
  std::int64_t height() const { return sizes_.height; }
  std::int64_t width() const { return sizes_.width; }
  /// The input channels of one group.
  std::int64_t inputs() const { return sizes_.input; }
  std::int64_t depth() const { return height() * width() * inputs(); }
  const Encoding& input_encoding() const { return node_->input(0)->encoding(); }
  /// Whether every weight, less its zero point, is sure to fit in int8.
  bool has_byte_weights() const;

  void read(std::int64_t index, FloatChannel& channel) const;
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
  bool keep_within_int32(IntegerChannel& channel) const;

  const Node* node_;
  PerAxis sizes_;
  PerAxis strides_;
};

/// The bias for a kernel that multiplies stored inputs, without taking off their zero point. It may
/// wrap around, as the kernel's sum then does on its way back.
std::int32_t bias_for_stored_inputs(const IntegerChannel& channel, std::int32_t zero_point);

}  // namespace sanderling::cpu
