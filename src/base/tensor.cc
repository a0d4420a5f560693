#include "base/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>

#include "base/buffer.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/stop.h"
#include "base/strings.h"

namespace sanderling {
namespace {

struct TypeFacts {
  std::string_view name;
  std::size_t size;
  IntegerRange range = {0, 0};
};

template <typename T>
constexpr TypeFacts integer_facts(std::string_view name) {
  constexpr std::uint64_t kHighest = std::min<std::uint64_t>(
      std::numeric_limits<T>::max(), std::numeric_limits<std::int64_t>::max());
  return {name, sizeof(T), {std::numeric_limits<T>::min(), kHighest}};
}

// In the order of DType.
constexpr std::array kTypeFacts = {
    TypeFacts{"float32", 4},
    TypeFacts{"float16", 2},
    TypeFacts{"bfloat16", 2},
    TypeFacts{"float64", 8},
    integer_facts<std::int8_t>("int8"),
    integer_facts<std::uint8_t>("uint8"),
    integer_facts<std::int16_t>("int16"),
    integer_facts<std::uint16_t>("uint16"),
    integer_facts<std::int32_t>("int32"),
    integer_facts<std::uint32_t>("uint32"),
    integer_facts<std::int64_t>("int64"),
    integer_facts<std::uint64_t>("uint64"),
    integer_facts<bool>("bool"),
    TypeFacts{"string", sizeof(std::string)},
    TypeFacts{"float8_e4m3fn", 1},
    TypeFacts{"float8_e4m3fnuz", 1},
    TypeFacts{"float8_e5m2", 1},
    TypeFacts{"float8_e5m2fnuz", 1},
    TypeFacts{"float8_e8m0fnu", 1},
    TypeFacts{"float4_e2m1fn", 1},
    TypeFacts{"int4", 1, {-8, 7}},
    TypeFacts{"uint4", 1, {0, 15}},
    TypeFacts{"int2", 1, {-2, 1}},
    TypeFacts{"uint2", 1, {0, 3}},
};

const TypeFacts& facts_of(DType dtype) {
  const std::size_t index = static_cast<std::size_t>(dtype) - 1;
  if (index >= kTypeFacts.size()) {
    fail(ErrorCode::kInvalidArgument, "{} is not a DType", static_cast<int>(dtype));
  }
  return kTypeFacts[index];
}

}  // namespace

std::string_view to_string(DType dtype) { return facts_of(dtype).name; }
std::size_t element_size(DType dtype) { return facts_of(dtype).size; }
IntegerRange integer_range(DType dtype) { return facts_of(dtype).range; }
bool is_integer(DType dtype) { return integer_range(dtype).highest > 0 && dtype != DType::kBool; }
bool is_float(DType dtype) { return integer_range(dtype).highest == 0 && dtype != DType::kString; }

std::int64_t element_count(std::span<const std::int64_t> shape) {
  if (shape.size() > kMaxRank) {
    fail(ErrorCode::kLimitExceeded, "rank {} is above the limit of {}", shape.size(), kMaxRank);
  }
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t dimension : shape) {
    if (dimension < 0) {
      fail(ErrorCode::kWrongShape, "shape {} has a negative dimension", to_string(shape));
    }
    if (dimension > kMaxElements / count) {
      fail(ErrorCode::kLimitExceeded, "shape {} is above the limit of {} elements",
           to_string(shape), kMaxElements);
    }
    empty = empty || dimension == 0;
    count *= std::max<std::int64_t>(dimension, 1);
  }
  return empty ? 0 : count;
}

std::int64_t byte_count(DType dtype, std::span<const std::int64_t> shape) {
  return element_count(shape) * static_cast<std::int64_t>(element_size(dtype));
}

Integers strides_of(std::span<const std::int64_t> shape) {
  Integers strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

std::string to_string(std::span<const std::int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

TensorView::TensorView(DType dtype, Shape shape, std::span<const std::byte> bytes)
    : dtype_(dtype), shape_(std::move(shape)), bytes_(bytes) {
  const std::int64_t required = byte_count(dtype_, shape_);
  if (std::ssize(bytes) != required) {
    fail(ErrorCode::kWrongByteCount, "{}{} needs {} bytes, but {} were given", to_string(dtype_),
         to_string(shape_), required, bytes.size());
  }
  if (required > 0 && bytes.data() == nullptr) {
    fail(ErrorCode::kInvalidArgument, "a tensor's data is a null pointer");
  }
}

std::size_t TensorView::count_elements(const Shape& shape) { return element_count(shape); }

void TensorView::require_dtype(DType dtype) const {
  if (dtype == dtype_) return;
  fail(ErrorCode::kWrongType, "the tensor holds {}, not {}", to_string(dtype_), to_string(dtype));
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(allocate_tensor(dtype, std::move(shape))) {
  if (dtype != DType::kString) std::ranges::fill(mutable_bytes(), std::byte{0});
}

Tensor Tensor::copy_of(const TensorView& view) {
  Tensor copy = allocate_tensor(view.dtype(), view.shape());
  copy_elements(view, 0, copy, 0, static_cast<std::int64_t>(view.size()));
  return copy;
}

Tensor allocate_tensor(DType dtype, Shape shape) {
  if (dtype == DType::kString) return allocate_strings(std::move(shape));
  const Buffer buffer(byte_count(dtype, shape));
  return {TensorView(dtype, std::move(shape), std::span(buffer.data(), buffer.size())),
          buffer.owner()};
}

struct TensorAccess {
  static void point(Tensor& tensor, DType dtype, std::span<const std::int64_t> shape,
                    const std::byte* data, std::shared_ptr<const void> owner) {
    tensor.bytes_ = std::span(data, byte_count(dtype, shape));
    tensor.dtype_ = dtype;
    tensor.shape_.assign(shape.begin(), shape.end());
    tensor.owner_ = std::move(owner);
  }
};

void point(Tensor& tensor, DType dtype, std::span<const std::int64_t> shape, const std::byte* data,
           std::shared_ptr<const void> owner) {
  TensorAccess::point(tensor, dtype, shape, data, std::move(owner));
}

void clear(Tensor& tensor) {
  constexpr std::array<std::int64_t, 1> kEmpty = {0};
  point(tensor, DType::kFloat32, kEmpty, nullptr, nullptr);
}

Tensor reshaped(const Tensor& tensor, Shape shape) {
  return {TensorView(tensor.dtype(), std::move(shape), tensor.bytes()), tensor.owner()};
}

void copy_elements(const TensorView& from, std::int64_t from_position, Tensor& to,
                   std::int64_t to_position, std::int64_t count) {
  if (count == 0) return;
  if (from.dtype() == DType::kString) {
    const auto texts = from.values<std::string>().subspan(from_position, count);
    for (const std::string& text : texts) set_string(to, to_position++, text);
    return;
  }
  const std::size_t size = element_size(from.dtype());
  std::memcpy(to.mutable_bytes().data() + to_position * size,
              from.bytes().data() + from_position * size, count * size);
}

void copy_tensor(const TensorView& from, Tensor& to, const Stop& stop) {
  const std::int64_t piece = from.dtype() == DType::kString ? 1 << 8 : 1 << 15;
  const auto count = static_cast<std::int64_t>(from.size());
  for (std::int64_t done = 0; done < count; done += piece) {
    stop.check();
    copy_elements(from, done, to, done, std::min(piece, count - done));
  }
}

Tensor copy_of(const TensorView& tensor, const Stop& stop) {
  Tensor copy = allocate_tensor(tensor.dtype(), tensor.shape());
  copy_tensor(tensor, copy, stop);
  return copy;
}

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  constexpr std::less kBefore;
  return !a.empty() && !b.empty() && kBefore(a.data(), b.data() + b.size()) &&
         kBefore(b.data(), a.data() + a.size());
}

bool is_aligned(DType dtype, const std::byte* data) {
  const std::size_t alignment = std::min(element_size(dtype), alignof(std::int64_t));
  return reinterpret_cast<std::uintptr_t>(data) % alignment == 0;
}

}  // namespace sanderling
