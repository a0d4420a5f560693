#include "kernels/elementwise.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/unary.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"
#include "kernels/math-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

/// Makes a kernel of a function of x, or of x, alpha and beta.
template <auto kFunction>
void apply(const MapCall& call, float alpha, float beta) {
  map_vectors<float, float>(
      call, [&](const float* from, float* to, std::int64_t count) SANDERLING_LAMBDA {
        const Floats x = load_first(kFloats, from, count);
        if constexpr (std::is_same_v<decltype(kFunction), Floats (*)(Floats)>) {
          store_first(kFunction(x), kFloats, to, count);
        } else {
          store_first(kFunction(x, splat(alpha), splat(beta)), kFloats, to, count);
        }
      });
}

HWY_INLINE Floats abs(Floats x) { return Abs(x); }
HWY_INLINE Floats ceil(Floats x) { return Ceil(x); }
HWY_INLINE Floats floor(Floats x) { return Floor(x); }
HWY_INLINE Floats negate(Floats x) { return Neg(x); }
HWY_INLINE Floats reciprocal(Floats x) { return splat(1) / x; }
HWY_INLINE Floats round(Floats x) { return Round(x); }
HWY_INLINE Floats rsqrt(Floats x) { return splat(1) / Sqrt(x); }
HWY_INLINE Floats sigmoid(Floats x) { return gated(splat(1), x); }
HWY_INLINE Floats sqrt(Floats x) { return Sqrt(x); }
HWY_INLINE Floats swish(Floats x) { return gated(x, x); }

HWY_INLINE Floats elu(Floats x, Floats alpha, Floats /*beta*/) {
  return IfThenElse(x < Zero(kFloats), alpha * (exp(x) - splat(1)), x);
}

HWY_INLINE Floats hard_sigmoid(Floats x, Floats alpha, Floats beta) {
  return clamp(MulAdd(alpha, x, beta), Zero(kFloats), splat(1));
}

HWY_INLINE Floats hard_swish(Floats x) { return x * hard_sigmoid(x, splat(1.0F / 6), splat(0.5F)); }

HWY_INLINE Floats leaky_relu(Floats x, Floats alpha, Floats /*beta*/) {
  return IfThenElse(x < Zero(kFloats), alpha * x, x);
}

HWY_INLINE Floats softplus(Floats x) {
  // The second term makes up for what rounding the sum lost, which is all of a tiny tail.
  const Floats tail = exp(Neg(Abs(x)));
  const Floats sum = splat(1) + tail;
  return max_or_second(Zero(kFloats), x) + (log(sum) + (tail - (sum - splat(1))) / sum);
}

HWY_INLINE Floats mish(Floats x) { return x * tanh(softplus(x)); }

UnaryKernel find(std::string_view function) {
  static constexpr auto kKernels = std::to_array<std::pair<std::string_view, UnaryKernel>>({
      {"abs", &apply<abs>},
      {"ceil", &apply<ceil>},
      {"clamp", &apply<clamp>},
      {"elu", &apply<elu>},
      {"erf", &apply<erf>},
      {"exp", &apply<exp>},
      {"floor", &apply<floor>},
      {"gelu", &apply<gelu>},
      {"gelu_tanh", &apply<gelu_tanh>},
      {"hard_sigmoid", &apply<hard_sigmoid>},
      {"hard_swish", &apply<hard_swish>},
      {"leaky_relu", &apply<leaky_relu>},
      {"log", &apply<log>},
      {"mish", &apply<mish>},
      {"negate", &apply<negate>},
      {"reciprocal", &apply<reciprocal>},
      {"round", &apply<round>},
      {"rsqrt", &apply<rsqrt>},
      {"sigmoid", &apply<sigmoid>},
      {"softplus", &apply<softplus>},
      {"sqrt", &apply<sqrt>},
      {"swish", &apply<swish>},
      {"tanh", &apply<tanh>},
  });
  for (const auto& [name, kernel] : kKernels) {
    if (name == function) return kernel;
  }
  return nullptr;
}

}  // namespace

UnaryKernels unary_kernels(InstructionSet /*set*/) { return {&find}; }

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(UnaryKernels, unary_kernels)
}  // namespace sanderling::kernels
#endif
