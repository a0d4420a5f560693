/// Element access for any numeric type, quantised or not. It lets one plain loop serve as an
/// operator's reference for every type.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <vector>

#include "base/tensor.h"

namespace sanderling {

/// The rounding rule: to the nearest integer, ties to even; then add the zero point and saturate.
/// NaN becomes the lowest value.
std::int64_t round_and_saturate(float steps, std::int64_t zero_point, IntegerRange range);

/// Finds the scale and zero point that serve an element.
class ParameterIndex {
 public:
  ParameterIndex(const Shape& shape, const Quantization* quantization);
  std::int64_t operator()(std::int64_t element) const;

 private:
  std::int64_t length_ = 0;  // Of the quantised axis; 0 for a single scale.
  std::int64_t stride_ = 1;
  std::int64_t block_size_ = 0;
};

/// The tensor's memory and the quantisation must outlive the Reader.
class Reader {
 public:
  explicit Reader(const TensorView& tensor, const Quantization* quantization = nullptr);

  std::int64_t size() const { return size_; }
  /// The stored integer. Only for integer types and bool.
  std::int64_t integer(std::int64_t index) const;
  /// The stored integer less its zero point.
  std::int64_t centered(std::int64_t index) const;
  /// The number that the element stands for. Dequantising multiplies in float32.
  double real(std::int64_t index) const;

  /// Every element. Only for small tensors: these do not poll.
  Integers integers() const;
  std::vector<double> reals() const;

 private:
  const std::byte* data_;
  DType dtype_;
  std::int64_t size_;
  const Quantization* quantization_;
  ParameterIndex parameter_;
};

class Writer {
 public:
  explicit Writer(Tensor& tensor, const Quantization* quantization = nullptr);

  std::int64_t size() const { return size_; }
  /// Stores the low bits of `value`. Only for integer types and bool.
  void set_integer(std::int64_t index, std::int64_t value);
  /// Rounds to a float type, truncates and saturates to an integer type, or quantises: the value is
  /// rounded to float32 and divided by the scale, and round_and_saturate() follows.
  void set_real(std::int64_t index, double value);
  /// Stores a value already divided by its scale. Only for a tensor with one scale.
  void set_steps(std::int64_t index, float steps);

 private:
  std::byte* data_;
  DType dtype_;
  std::int64_t size_;
  IntegerRange range_;
  const Quantization* quantization_;
  ParameterIndex parameter_;
};

}  // namespace sanderling
