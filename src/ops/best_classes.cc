#include "ops/best_classes.h"

#include <algorithm>
#include <numeric>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {

void BestClasses::infer(InferContext& context) const {
  const Type& ranks = context.input(0);
  const Type& scores = context.input(1);
  context.require(ranks.rank() == 2 && may_be_equal(ranks.shape, scores.shape) &&
                      ranks.encoding == Encoding() && scores.encoding == Encoding(),
                  "both operands must be float32 [batch, classes]");
  context.require(!ranks.shape[1].is_constant() || ranks.shape[1].value() >= count,
                  "there are fewer than {} classes", count);
  context.add_output({Encoding(), {ranks.shape[0], count}});
  context.add_output({Encoding{DType::kInt64}, {ranks.shape[0], count}});
}

void BestClasses::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  Integers places(shape[1]);
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    const float* ranks = &context.input(0).values<float>()[row * shape[1]];
    std::iota(places.begin(), places.end(), 0);
    std::ranges::sort(places, [&](std::int64_t a, std::int64_t b) {
      context.poll();
      return precedes(ranks, a, b);
    });
    for (std::int64_t i = 0; i < count; ++i) {
      copy_elements(context.input(1), row * shape[1] + places[i], context.output(), row * count + i,
                    1);
      context.output(1).mutable_values<std::int64_t>()[row * count + i] = places[i];
    }
  }
}

}  // namespace sanderling::ops
