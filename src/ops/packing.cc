#include "ops/packing.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/limits.h"
#include "base/narrow.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

/// The bits of one group's number, or 0 if it is beyond int64.
int group_bits(const CodeLayout& layout) {
  std::int64_t numbers = 1;
  for (std::int64_t i = 0; i < layout.group_size; ++i) {
    if (__builtin_mul_overflow(numbers, layout.radix, &numbers)) return 0;
  }
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(numbers - 1)));
}

/// Checks the layout, and gives the words that hold `count` codes.
Dim word_count(const InferContext& context, const CodeLayout& layout, const Dim& count,
               DType word) {
  context.require(layout.axis >= 0 && layout.axis < context.input(0).rank(),
                  "axis {} is outside the operand", layout.axis);
  context.require(word == DType::kUInt8 || word == DType::kUInt32,
                  "the words must be uint8 or uint32");
  context.require(layout.radix >= 2 && layout.radix <= 256 && group_bits(layout) > 0,
                  "codes cannot be grouped by {} in radix {}", layout.group_size, layout.radix);
  return ceil_divide(ceil_divide(count, layout.group_size) * group_bits(layout), bit_count(word));
}

/// Where the elements of one row lie in a tensor.
struct PackedRow {
  PackedRow(const AxisSplit& split, std::int64_t row)
      : first(row / split.inner * split.length * split.inner + row % split.inner),
        step(split.inner) {}
  std::int64_t operator[](std::int64_t i) const { return first + i * step; }

  std::int64_t first;
  std::int64_t step;
};

}  // namespace

void Pack::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(x.encoding == Encoding{DType::kUInt8}, "the codes must be plain uint8");
  context.require(layout.axis >= 0 && layout.axis < x.rank(), "axis {} is outside the operand",
                  layout.axis);
  Dims shape = x.shape;
  shape[layout.axis] = word_count(context, layout, shape[layout.axis], word);
  context.add_output({{word}, std::move(shape)});
}

void Pack::reference(EvalContext& context) const {
  const AxisSplit from(context.input(0).shape(), layout.axis);
  const AxisSplit to(context.output().shape(), layout.axis);
  const Reader codes = context.reader(0);
  Writer words(context.output());
  const int bits = group_bits(layout);
  const int word_bits = bit_count(word);
  for (std::int64_t row = 0; row < from.outer * from.inner; ++row) {
    const PackedRow source(from, row);
    const PackedRow target(to, row);
    std::int64_t position = 0;
    std::int64_t pending = 0;
    for (std::int64_t first = 0; first < from.length; first += layout.group_size) {
      std::int64_t number = 0;
      for (std::int64_t i = std::min(first + layout.group_size, from.length); i-- > first;) {
        number = number * layout.radix + codes.integer(source[i]) % layout.radix;
      }
      for (int bit = 0; bit < bits; ++bit, ++position) {
        if (position % word_bits == 0) pending = 0;
        pending |= (number >> bit & 1) << position % word_bits;
        words.set_integer(target[position / word_bits], pending);
      }
      context.poll(bits);
    }
  }
}

void Unpack::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Dims counts = context.list(1);
  context.require(!x.is_quantized() && is_integer(code) && element_size(code) == 1,
                  "the words must be plain, and the codes integers of one byte");
  context.require(counts.size() == 1, "the count must be one number");
  const Dim& count = counts[0];
  context.require(!count.is_constant() || (count.value() >= 0 && count.value() <= kMaxElements),
                  "the count is negative or beyond the limit on sizes");
  const Dim needed = word_count(context, layout, count, x.dtype());
  Dims shape = x.shape;
  const Dim spare = shape[layout.axis] - needed;
  context.require(!spare.is_constant() || spare.value() >= 0,
                  "the rows are too short for that many codes");
  shape[layout.axis] = count;
  context.add_output({{code}, std::move(shape)});
}

void Unpack::reference(EvalContext& context) const {
  const Tensor& packed = context.input(0);
  const AxisSplit from(packed.shape(), layout.axis);
  const AxisSplit to(context.output().shape(), layout.axis);
  const Reader words(packed);
  const std::span<std::byte> codes = context.output().mutable_bytes();
  const int bits = group_bits(layout);
  const int word_bits = bit_count(packed.dtype());
  // Weights of language models are unpacked here as they load.
  const bool is_plain = from.inner == 1 && 8 % bits == 0 && layout.radix == 1 << bits;
  for (std::int64_t row = 0; row < from.outer * from.inner; ++row) {
    const PackedRow source(from, row);
    const PackedRow target(to, row);
    if (is_plain) {
      unpack_bits(packed.bytes().data() + source.first * word_bits / 8, bits,
                  codes.subspan(target.first, to.length));
      context.poll(to.length);
      continue;
    }
    std::int64_t position = 0;
    for (std::int64_t first = 0; first < to.length; first += layout.group_size) {
      std::int64_t number = 0;
      for (int bit = 0; bit < bits; ++bit, ++position) {
        number |= (words.integer(source[position / word_bits]) >> position % word_bits & 1) << bit;
      }
      for (std::int64_t i = first; i < std::min(first + layout.group_size, to.length); ++i) {
        codes[target[i]] = static_cast<std::byte>(number % layout.radix);
        number /= layout.radix;
      }
      context.poll(bits);
    }
  }
}

}  // namespace sanderling::ops
