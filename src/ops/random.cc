#include "ops/random.h"

#include <cmath>
#include <random>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

/// The bits of a fraction that the type holds exactly, so that none rounds up to 1.
int fraction_bits(DType dtype) {
  switch (dtype) {
    case DType::kBFloat16: return 8;
    case DType::kFloat16: return 11;
    case DType::kFloat32: return 24;
    default: return 53;
  }
}

}  // namespace

void Random::infer(InferContext& context) const {
  context.support(is_float(dtype) && element_size(dtype) > 1, "random numbers of type {}",
                  to_string(dtype));
  context.add_output({{dtype}, context.list(0)});
}

void Random::reference(EvalContext& context) const {
  const std::uint64_t run = runs->fetch_add(1, std::memory_order_relaxed);
  std::seed_seq seeds = {seed, seed >> 32, run, run >> 32};
  std::mt19937_64 generator(seeds);
  std::normal_distribution<double> normal;
  const int bits = fraction_bits(dtype);
  const double unit = std::ldexp(1.0, -bits);

  Tensor result = allocate_tensor(dtype, context.reader(0).integers());
  Writer y(result);
  for (std::int64_t i = 0; i < y.size(); ++i) {
    y.set_real(i, distribution == Distribution::kNormal
                      ? normal(generator)
                      : static_cast<double>(generator() >> (64 - bits)) * unit);
    context.poll();
  }
  context.set_output(0, result);
}

}  // namespace sanderling::ops
