#include "formats/random.h"

#include <random>

#include "formats/decompose.h"
#include "ops/along_axis.h"
#include "ops/movement.h"

namespace sanderling::formats {

Value* random(Builder& builder, Distribution distribution, DType dtype, Value* sizes, Seed seed) {
  if (!seed) {
    std::random_device device;
    seed = std::uniform_int_distribution<std::uint64_t>()(device);
  }
  return builder.add(ops::Random{distribution, dtype, *seed}, {sizes});
}

Value* multinomial(Builder& builder, Value* logits, Value* count, Seed seed) {
  using Binary = ops::Binary::Function;
  using Reduce = ops::Reduce::Function;
  require_rank(logits, 2, "log-probabilities");
  logits = cast(builder, logits, DType::kFloat64);
  Value* greatest = reduce(builder, Reduce::kMaximum, logits, {1});
  Value* weights = unary(builder, ops::Unary::Function::kExp,
                         ops::binary(builder, Binary::kSubtract, logits, greatest));
  // Each class has a stretch of the line from 0 to its row's total. Leaving out the last one's end
  // keeps every draw among the classes.
  Value* ends = builder.add(ops::Accumulate{Reduce::kSum, 1}, {weights});
  Value* total = reduce(builder, Reduce::kMaximum, ends, {1});
  const Dims shape = ops::axis_sizes(ends);
  Value* sizes = builder.add(ops::Concat{0},
                             {ops::sizes(builder, ends, {shape[0]}),
                              ops::reshape(builder, cast(builder, count, DType::kInt64), {1})});
  Value* draws = random(builder, Distribution::kUniform, DType::kFloat64, sizes, seed);
  return builder.add(ops::Bucketize{}, {ops::binary(builder, Binary::kMultiply, draws, total),
                                        ops::slice(builder, ends, 1, 0, -1)});
}

}  // namespace sanderling::formats
