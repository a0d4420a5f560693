#include "ops/indexed.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "ops/walk.h"

namespace sanderling::ops {
namespace {

/// The shape of the blocks that the operands from `first` on name.
Dims infer_blocks(const InferContext& context, int first) {
  const Dims& x = context.input(0).shape;
  const int count = context.input_count() - first;
  context.require(count >= 0 && count <= std::ssize(x), "there are more indices than axes");
  Dims shape;
  for (int i = first; i < context.input_count(); ++i) {
    context.require(is_integer(context.input(i).dtype()), "the indices are not integers");
    shape = broadcast_shapes(context, shape, context.input(i).shape);
  }
  shape.insert(shape.end(), x.begin() + count, x.end());
  return shape;
}

/// The blocks of operand 0 that the operands from `first` on name.
class NamedBlocks {
 public:
  NamedBlocks(EvalContext& context, int first, Bounds bounds)
      : context_(context),
        bounds_(bounds),
        indices_(context.inputs().subspan(first)),
        block_size_(elements_after(indices_.size())) {
    sizes_.fill(1);
    for (const Tensor& operand : indices_) widen(operand.shape());
  }

  std::int64_t block_size() const { return block_size_; }

  /// Calls visit(place in the list of blocks, place in operand 0), both in elements.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    std::array<std::optional<IndexedAxis>, kMaxRank> axes;
    for (std::size_t i = 0; i < indices_.size(); ++i) {
      axes[i] = {Reader(indices_[i]), StridedWalk::broadcasting(indices_[i].shape(), sizes_),
                 context_.input(0).shape()[i], elements_after(i + 1)};
    }
    const std::int64_t count = element_count(sizes_);
    for (std::int64_t done = 0; done < count; done += kChunk) {
      std::array<std::int64_t, kChunk> storage = {};
      const std::span places(storage.data(), std::min(kChunk, count - done));
      for (std::optional<IndexedAxis>& axis : axes) {
        if (axis) advance(*axis, places);
      }
      for (std::int64_t i = 0; i < std::ssize(places); ++i) {
        if (places[i] >= 0) visit((done + i) * block_size_, places[i]);
      }
      context_.poll(std::ssize(places));
    }
  }

 private:
  static constexpr std::int64_t kChunk = 256;

  struct IndexedAxis {
    Reader indices;
    StridedWalk walk;
    std::int64_t length;
    std::int64_t stride;
  };

  std::int64_t elements_after(std::size_t axes) const {
    return element_count(std::span(context_.input(0).shape()).subspan(axes));
  }

  void widen(const Shape& shape) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 1) sizes_[kMaxRank - shape.size() + axis] = shape[axis];
    }
  }

  /// Moves each place by the next index along one axis. A skipped one becomes -1.
  void advance(IndexedAxis& axis, std::span<std::int64_t> places) const {
    for (std::int64_t& place : places) {
      const std::int64_t index =
          resolve_index(axis.indices.integer(axis.walk.next()), axis.length, bounds_);
      place = index < 0 || place < 0 ? -1 : place + index * axis.stride;
    }
  }

  EvalContext& context_;
  Bounds bounds_;
  std::span<const Tensor> indices_;
  std::int64_t block_size_;
  std::array<std::int64_t, kMaxRank> sizes_ = {};  // What the indices broadcast to, after ones.
};

template <typename Number>
Number updated(Put::Function function, Number old, Number update) {
  switch (function) {
    case Put::Function::kAdd: return old + update;
    case Put::Function::kMultiply: return old * update;
    case Put::Function::kMaximum: return std::isnan(update) ? update : std::max(old, update);
    case Put::Function::kMinimum: return std::isnan(update) ? update : std::min(old, update);
    case Put::Function::kReplace: break;
  }
  return update;
}

std::int64_t updated_integer(Put::Function function, DType dtype, std::int64_t old,
                             std::int64_t update) {
  const bool compares = function == Put::Function::kMaximum || function == Put::Function::kMinimum;
  if (compares && dtype != DType::kUInt64) return updated(function, old, update);
  return static_cast<std::int64_t>(updated<std::uint64_t>(function, old, update));
}

void replace_blocks(EvalContext& context, const NamedBlocks& blocks) {
  const Tensor& updates = context.input(1);
  blocks.for_each([&](std::int64_t from, std::int64_t to) {
    if (!updates.shape().empty()) {
      return copy_polling(context, updates, from, to, blocks.block_size());
    }
    for (std::int64_t i = 0; i < blocks.block_size(); ++i) {
      copy_polling(context, updates, 0, to + i, 1);
    }
  });
}

void combine_blocks(EvalContext& context, const NamedBlocks& blocks, Put::Function function) {
  const Encoding& encoding = context.encoding(0);
  const bool is_real = is_float(encoding.dtype) || encoding.quantization;
  const Reader updates = context.reader(1);
  const Reader old(context.output(), encoding.quantization.get());
  Writer y(context.output(), encoding.quantization.get());
  blocks.for_each([&](std::int64_t from, std::int64_t first) {
    for (std::int64_t i = 0; i < blocks.block_size(); ++i) {
      const std::int64_t at = updates.size() == 1 ? 0 : from + i;
      const std::int64_t to = first + i;
      if (is_real) {
        y.set_real(to, updated(function, old.real(to), updates.real(at)));
      } else {
        y.set_integer(
            to, updated_integer(function, encoding.dtype, old.integer(to), updates.integer(at)));
      }
      context.poll();
    }
  });
}

}  // namespace

std::int64_t resolve_index(std::int64_t index, std::int64_t length, Bounds bounds) {
  if (index >= 0 && index < length) return index;
  if (bounds == Bounds::kSkip) return -1;
  if (bounds == Bounds::kCountBack && index < 0 && index >= -length) return index + length;
  if (bounds == Bounds::kWrap && length > 0) return (index % length + length) % length;
  fail(ErrorCode::kInvalidArgument, "index {} is outside an axis of size {}", index, length);
}

void Take::infer(InferContext& context) const {
  ensure(bounds != Bounds::kSkip, "every element that is taken has a source");
  context.add_output({context.movable_encoding(0), infer_blocks(context, 1)});
}

void Take::reference(EvalContext& context) const {
  const NamedBlocks blocks(context, 1, bounds);
  blocks.for_each([&](std::int64_t to, std::int64_t from) {
    copy_polling(context, context.input(0), from, to, blocks.block_size());
  });
}

void Put::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Type& updates = context.input(1);
  context.require(updates.encoding == x.encoding, "the updates' type is not the operand's");
  context.support(function == Function::kReplace || x.dtype() != DType::kString,
                  "strings can only be replaced");
  const Dims shape = infer_blocks(context, 2);
  context.require(updates.rank() == 0 || may_be_equal(updates.shape, shape),
                  "the updates must have shape {}", to_string(shape));
  context.add_output({context.movable_encoding(0), x.shape});
}

void Put::reference(EvalContext& context) const {
  copy_tensor(context.input(0), context.output(), context.stop());
  const NamedBlocks blocks(context, 2, bounds);
  if (function == Function::kReplace) return replace_blocks(context, blocks);
  combine_blocks(context, blocks, function);
}

}  // namespace sanderling::ops
