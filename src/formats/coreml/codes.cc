#include "formats/coreml/codes.h"

#include "base/checked.h"
#include "formats/refusals.h"

namespace sanderling::coreml {

Tensor unpack_codes(std::span<const std::byte> packed, std::int64_t bits, const Shape& shape,
                    BitOrder order, const Stop& stop) {
  formats::require(bits >= 1 && bits <= 8, "its codes have {} bits", bits);
  const std::int64_t count = element_count(shape);
  formats::require(std::ssize(packed) == divide_up(count * bits, 8),
                   "{} bytes do not fit {} codes of {} bits", packed.size(), count, bits);
  Tensor codes = allocate_tensor(DType::kUInt8, shape);
  const std::span<std::byte> out = codes.mutable_bytes();
  for_each_index(count, stop, [&](std::int64_t i) {
    const std::int64_t place = i * bits / 8;
    const std::int64_t skipped = i * bits % 8;
    const auto first = std::to_integer<unsigned>(packed[place]);
    const auto second = skipped + bits > 8 ? std::to_integer<unsigned>(packed[place + 1]) : 0U;
    const unsigned code = order == BitOrder::kLowestFirst
                              ? (second << 8 | first) >> skipped
                              : (first << 8 | second) >> (16 - skipped - bits);
    out[i] = static_cast<std::byte>(code & ((1U << bits) - 1));
  });
  return codes;
}

BlockWalk::BlockWalk(Shape shape, Shape counts)
    : shape_(std::move(shape)), counts_(std::move(counts)), index_(shape_.size()) {
  bool divides = counts_.size() == shape_.size();
  for (std::size_t axis = 0; divides && axis < shape_.size(); ++axis)
    divides = counts_[axis] > 0 && shape_[axis] % counts_[axis] == 0;
  formats::require(divides, "parameters for {} blocks do not fit shape {}", to_string(counts_),
                   to_string(shape_));
  if (!shape_.empty()) run_ = shape_.back() / counts_.back();
}

std::int64_t BlockWalk::next() {
  if (left_-- > 0) return block_;
  left_ = run_ - 1;
  block_ = 0;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis)
    block_ = block_ * counts_[axis] + index_[axis] / (shape_[axis] / counts_[axis]);
  std::int64_t step = run_;
  for (std::int64_t axis = std::ssize(shape_) - 1; axis >= 0; --axis) {
    index_[axis] += std::exchange(step, 1);
    if (index_[axis] < shape_[axis]) break;
    index_[axis] = 0;
  }
  return block_;
}

}  // namespace sanderling::coreml
