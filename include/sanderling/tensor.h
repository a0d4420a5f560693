#pragma once

#include <sanderling/error.h>
#include <sanderling/export.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace sanderling {

struct TensorAccess;

/// Element types. A type keeps its number; new ones are appended.
enum class DType {
  kFloat32 = 1,
  kFloat16,
  kBFloat16,
  kFloat64,
  kInt8,
  kUInt8,
  kInt16,
  kUInt16,
  kInt32,
  kUInt32,
  kInt64,
  kUInt64,
  kBool,
  kString,  ///< Each element is a std::string.
  kFloat8E4M3FN,
  kFloat8E4M3FNUZ,
  kFloat8E5M2,
  kFloat8E5M2FNUZ,
  kFloat8E8M0FNU,
  // An element of these takes a byte, and lies in its low bits, as in the ml_dtypes package.
  kFloat4E2M1FN,
  kInt4,
  kUInt4,
  kInt2,
  kUInt2,
};

/// NumPy's name for the type, such as "float32".
SANDERLING_API std::string_view to_string(DType dtype);
/// Bytes in one element.
SANDERLING_API std::size_t element_size(DType dtype);

/// The DType of a C++ type.
template <typename T>
consteval DType dtype_of() {
  if (std::is_same_v<T, float>) return DType::kFloat32;
  if (std::is_same_v<T, double>) return DType::kFloat64;
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_same_v<T, std::string>) return DType::kString;
  static_assert(std::is_arithmetic_v<T> || std::is_same_v<T, std::string>);
  static_assert(!std::is_same_v<T, long double> && !std::is_same_v<T, char>);
  constexpr bool kSigned = std::is_signed_v<T>;
  if (sizeof(T) == 1) return kSigned ? DType::kInt8 : DType::kUInt8;
  if (sizeof(T) == 2) return kSigned ? DType::kInt16 : DType::kUInt16;
  if (sizeof(T) == 4) return kSigned ? DType::kInt32 : DType::kUInt32;
  return kSigned ? DType::kInt64 : DType::kUInt64;
}

/// Dimensions, outermost first. Elements are dense and in row-major order.
using Shape = std::vector<std::int64_t>;

/// A read-only tensor over memory that someone else keeps alive.
class SANDERLING_API TensorView {
 public:
  /// An empty float32 tensor of shape [0].
  TensorView() = default;
  /// Throws kWrongByteCount unless `bytes` is exactly what the shape and type need.
  TensorView(DType dtype, Shape shape, std::span<const std::byte> bytes);
  /// Over a vector, array or span, whose size must match the shape.
  template <std::ranges::contiguous_range Range>
  TensorView(const Range& values, Shape shape)
      : TensorView(dtype_of<std::ranges::range_value_t<Range>>(), std::move(shape),
                   std::as_bytes(std::span(values))) {}
  /// Over a pointer to as many elements as the shape holds.
  template <typename Pointer>
    requires std::is_pointer_v<Pointer>
  TensorView(const Pointer& values, const Shape& shape)
      : TensorView(std::span(values, count_elements(shape)), shape) {}

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// The number of elements.
  std::size_t size() const { return bytes_.size() / element_size(dtype_); }
  std::span<const std::byte> bytes() const { return bytes_; }

  /// Throws kWrongType unless T is the element type.
  template <typename T>
  std::span<const T> values() const {
    require_dtype(dtype_of<T>());
    return {reinterpret_cast<const T*>(bytes_.data()), size()};
  }

 private:
  friend TensorAccess;
  static std::size_t count_elements(const Shape& shape);
  void require_dtype(DType dtype) const;

  DType dtype_ = DType::kFloat32;
  Shape shape_ = {0};
  std::span<const std::byte> bytes_;
};

/// A tensor that keeps its memory alive. Copies share that memory.
class SANDERLING_API Tensor : public TensorView {
 public:
  Tensor() = default;
  /// Allocates zeros, or empty strings.
  Tensor(DType dtype, Shape shape);
  /// Shares memory that lives as long as `owner`.
  Tensor(TensorView view, std::shared_ptr<const void> owner)
      : TensorView(std::move(view)), owner_(std::move(owner)) {}

  /// A tensor with its own copy of the elements.
  static Tensor copy_of(const TensorView& view);

  const std::shared_ptr<const void>& owner() const { return owner_; }

  std::span<std::byte> mutable_bytes() {
    return {const_cast<std::byte*>(bytes().data()), bytes().size()};
  }
  template <typename T>
  std::span<T> mutable_values() {
    return {const_cast<T*>(values<T>().data()), size()};
  }

 private:
  friend TensorAccess;
  std::shared_ptr<const void> owner_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape = {};
};

/// real = scale * (stored - zero_point). One pair serves the whole tensor, or each index along
/// `axis`, or each run of `block_size` indices along `axis` at every index of the other axes.
struct Quantization {
  std::vector<float> scales = {};
  std::vector<std::int32_t> zero_points = {};  ///< As many as `scales`.
  int axis = 0;                                ///< 0 when there is one scale.
  std::int64_t block_size = 0;                 ///< 0 unless quantised in blocks.

  bool operator==(const Quantization&) const = default;
};

}  // namespace sanderling
