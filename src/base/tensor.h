/// Helpers for tensors, shapes and types that are not part of the public interface.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace sanderling {

class Stop;

using Integers = std::vector<std::int64_t>;

bool is_float(DType dtype);
/// True for the signed and unsigned integer types, but not for bool.
bool is_integer(DType dtype);
inline bool is_8_bit(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUInt8; }

struct IntegerRange {
  std::int64_t lowest;
  std::int64_t highest;
};
/// For integer types and bool. The range of uint64 is cut to what int64 holds.
IntegerRange integer_range(DType dtype);

/// Throws for a negative dimension, or a rank or size beyond the limits.
std::int64_t element_count(std::span<const std::int64_t> shape);
std::int64_t byte_count(DType dtype, std::span<const std::int64_t> shape);
/// Row-major strides, in elements.
Integers strides_of(std::span<const std::int64_t> shape);
/// Such as "[1, 224, 224, 3]".
std::string to_string(std::span<const std::int64_t> shape);

/// A tensor whose numbers are left unset.
Tensor allocate_tensor(DType dtype, Shape shape);
/// The same memory under another shape of the same size.
Tensor reshaped(const Tensor& tensor, Shape shape);

/// Makes a tensor refer to other memory. Like clear() and copying a Tensor over another, it reuses
/// the room for the shape, and so allocates nothing in a repeated run.
void point(Tensor& tensor, DType dtype, std::span<const std::int64_t> shape, const std::byte* data,
           std::shared_ptr<const void> owner);
/// Lets go of the tensor's memory.
void clear(Tensor& tensor);
bool overlap(std::span<const std::byte> a, std::span<const std::byte> b);
/// Whether elements of this type can be read in place at `data`.
bool is_aligned(DType dtype, const std::byte* data);

template <typename T>
Tensor make_tensor(const std::vector<T>& values, Shape shape) {
  return Tensor::copy_of(TensorView(values, std::move(shape)));
}

/// Copies `count` elements of any type, strings too. Positions are in elements.
void copy_elements(const TensorView& from, std::int64_t from_position, Tensor& to,
                   std::int64_t to_position, std::int64_t count);

/// Copies every element to a tensor of the same type and size, and polls as it goes.
void copy_tensor(const TensorView& from, Tensor& to, const Stop& stop);
Tensor copy_of(const TensorView& tensor, const Stop& stop);

/// Reads element `index` of an array of T. Weights in a mapped file need not be aligned.
template <typename T>
T load_unaligned(const std::byte* array, std::int64_t index = 0) {
  T value;
  std::memcpy(&value, array + index * sizeof(T), sizeof(T));
  return value;
}

}  // namespace sanderling
