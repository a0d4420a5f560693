/// Weights stored as small integers.
#pragma once

#include <span>

#include "base/stop.h"
#include "base/tensor.h"

namespace sanderling::coreml {

/// An ML Program fills bytes from their lowest bit, and a NeuralNetwork from their highest.
enum class BitOrder { kLowestFirst, kHighestFirst };

/// Gives uint8. A code has 1 to 8 bits, and may span two bytes. Throws unless `packed` is just long
/// enough.
Tensor unpack_codes(std::span<const std::byte> packed, std::int64_t bits, const Shape& shape,
                    BitOrder order, const Stop& stop);

/// Cuts a shape into equal blocks, and walks its elements in row-major order.
class BlockWalk {
 public:
  /// `counts` has the number of blocks along each axis. Throws unless they divide the shape.
  BlockWalk(Shape shape, Shape counts);

  /// The number of the block that holds the next element.
  std::int64_t next();

 private:
  Shape shape_;
  Shape counts_;
  Integers index_;
  std::int64_t block_ = 0;
  std::int64_t run_ = 1;   // A block's length along the last axis.
  std::int64_t left_ = 0;  // Of that run.
};

/// Calls `work` for each index below `count`, and polls as it goes.
template <typename Work>
void for_each_index(std::int64_t count, const Stop& stop, const Work& work) {
  constexpr std::int64_t kPollEvery = 1 << 14;
  for (std::int64_t i = 0; i < count; ++i) {
    if (i % kPollEvery == 0) stop.check();
    work(i);
  }
}

}  // namespace sanderling::coreml
