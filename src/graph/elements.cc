#include "graph/elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/checked.h"
#include "base/half.h"
#include "base/narrow.h"

namespace sanderling {
namespace {

template <typename T>
void store(std::byte* array, std::int64_t index, T value) {
  std::memcpy(array + index * sizeof(T), &value, sizeof(T));
}

std::int64_t truncate_and_saturate(double value, IntegerRange range) {
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(range.lowest)) return range.lowest;
  if (value >= static_cast<double>(range.highest)) return range.highest;
  return static_cast<std::int64_t>(value);
}

}  // namespace

std::int64_t round_and_saturate(float steps, std::int64_t zero_point, IntegerRange range) {
  if (std::isnan(steps)) return range.lowest;
  return truncate_and_saturate(std::nearbyint(steps) + static_cast<double>(zero_point), range);
}

ParameterIndex::ParameterIndex(const Shape& shape, const Quantization* quantization) {
  if (quantization == nullptr || quantization->scales.size() == 1) return;
  length_ = shape[quantization->axis];
  stride_ = strides_of(shape)[quantization->axis];
  block_size_ = quantization->block_size;
}

std::int64_t ParameterIndex::operator()(std::int64_t element) const {
  if (length_ == 0) return 0;
  const std::int64_t position = element / stride_ % length_;
  if (block_size_ == 0) return position;
  const std::int64_t outer = element / stride_ / length_;
  const std::int64_t block = outer * divide_up(length_, block_size_) + position / block_size_;
  return block * stride_ + element % stride_;
}

Reader::Reader(const TensorView& tensor, const Quantization* quantization)
    : data_(tensor.bytes().data()),
      dtype_(tensor.dtype()),
      size_(static_cast<std::int64_t>(tensor.size())),
      quantization_(quantization),
      parameter_(tensor.shape(), quantization) {}

std::int64_t Reader::integer(std::int64_t index) const {
  switch (dtype_) {
    case DType::kBool: return load_unaligned<std::uint8_t>(data_, index) != 0 ? 1 : 0;
    case DType::kInt8: return load_unaligned<std::int8_t>(data_, index);
    case DType::kUInt8: return load_unaligned<std::uint8_t>(data_, index);
    case DType::kInt16: return load_unaligned<std::int16_t>(data_, index);
    case DType::kUInt16: return load_unaligned<std::uint16_t>(data_, index);
    case DType::kInt32: return load_unaligned<std::int32_t>(data_, index);
    case DType::kUInt32: return load_unaligned<std::uint32_t>(data_, index);
    case DType::kInt64:
    case DType::kUInt64: return load_unaligned<std::int64_t>(data_, index);
    case DType::kInt4: return ((load_unaligned<std::uint8_t>(data_, index) & 0xF) ^ 8) - 8;
    case DType::kUInt4: return load_unaligned<std::uint8_t>(data_, index) & 0xF;
    case DType::kInt2: return ((load_unaligned<std::uint8_t>(data_, index) & 0x3) ^ 2) - 2;
    case DType::kUInt2: return load_unaligned<std::uint8_t>(data_, index) & 0x3;
    default: fail(ErrorCode::kWrongType, "expected integers, not {}", to_string(dtype_));
  }
}

std::int64_t Reader::centered(std::int64_t index) const {
  return integer(index) - (quantization_ ? quantization_->zero_points[parameter_(index)] : 0);
}

double Reader::real(std::int64_t index) const {
  switch (dtype_) {
    case DType::kFloat32: return load_unaligned<float>(data_, index);
    case DType::kFloat64: return load_unaligned<double>(data_, index);
    case DType::kFloat16: return from_float16(load_unaligned<std::uint16_t>(data_, index));
    case DType::kBFloat16: return from_bfloat16(load_unaligned<std::uint16_t>(data_, index));
    case DType::kFloat8E4M3FN:
    case DType::kFloat8E4M3FNUZ:
    case DType::kFloat8E5M2:
    case DType::kFloat8E5M2FNUZ:
    case DType::kFloat8E8M0FNU:
    case DType::kFloat4E2M1FN:
      return from_narrow_float(dtype_, load_unaligned<std::uint8_t>(data_, index));
    case DType::kUInt64: return static_cast<double>(load_unaligned<std::uint64_t>(data_, index));
    default: break;
  }
  if (quantization_ == nullptr) return static_cast<double>(integer(index));
  const std::int64_t parameter = parameter_(index);
  return static_cast<float>(integer(index) - quantization_->zero_points[parameter]) *
         quantization_->scales[parameter];
}

Integers Reader::integers() const {
  Integers values(size_);
  for (std::int64_t i = 0; i < size_; ++i) values[i] = integer(i);
  return values;
}

std::vector<double> Reader::reals() const {
  std::vector<double> values(size_);
  for (std::int64_t i = 0; i < size_; ++i) values[i] = real(i);
  return values;
}

Writer::Writer(Tensor& tensor, const Quantization* quantization)
    : data_(tensor.mutable_bytes().data()),
      dtype_(tensor.dtype()),
      size_(static_cast<std::int64_t>(tensor.size())),
      range_(integer_range(dtype_)),
      quantization_(quantization),
      parameter_(tensor.shape(), quantization) {}

void Writer::set_integer(std::int64_t index, std::int64_t value) {
  switch (dtype_) {
    case DType::kBool: return store<bool>(data_, index, value != 0);
    case DType::kInt8:
    case DType::kUInt8: return store<std::uint8_t>(data_, index, value);
    case DType::kInt16:
    case DType::kUInt16: return store<std::uint16_t>(data_, index, value);
    case DType::kInt32:
    case DType::kUInt32: return store<std::uint32_t>(data_, index, value);
    case DType::kInt64:
    case DType::kUInt64: return store(data_, index, value);
    case DType::kInt4:
    case DType::kUInt4: return store<std::uint8_t>(data_, index, value & 0xF);
    case DType::kInt2:
    case DType::kUInt2: return store<std::uint8_t>(data_, index, value & 0x3);
    default: fail(ErrorCode::kWrongType, "expected integers, not {}", to_string(dtype_));
  }
}

void Writer::set_real(std::int64_t index, double value) {
  switch (dtype_) {
    case DType::kFloat32: return store(data_, index, static_cast<float>(value));
    case DType::kFloat64: return store(data_, index, value);
    case DType::kFloat16: return store(data_, index, to_float16(value));
    case DType::kBFloat16: return store(data_, index, to_bfloat16(static_cast<float>(value)));
    case DType::kFloat8E4M3FN:
    case DType::kFloat8E4M3FNUZ:
    case DType::kFloat8E5M2:
    case DType::kFloat8E5M2FNUZ:
    case DType::kFloat8E8M0FNU:
    case DType::kFloat4E2M1FN: return store(data_, index, to_narrow_float(dtype_, value));
    case DType::kBool: return store(data_, index, value != 0);
    case DType::kUInt64:
      if (value < 0x1p63) break;
      return store(data_, index, value < 0x1p64 ? static_cast<std::uint64_t>(value) : UINT64_MAX);
    default: break;
  }
  if (quantization_ == nullptr) return set_integer(index, truncate_and_saturate(value, range_));
  const std::int64_t parameter = parameter_(index);
  const float steps = static_cast<float>(value) / quantization_->scales[parameter];
  set_integer(index, round_and_saturate(steps, quantization_->zero_points[parameter], range_));
}

void Writer::set_steps(std::int64_t index, float steps) {
  set_integer(index, round_and_saturate(steps, quantization_->zero_points[0], range_));
}

}  // namespace sanderling
