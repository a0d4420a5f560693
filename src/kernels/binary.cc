#include "kernels/elementwise.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/binary.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"
#include "kernels/math-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

/// One operand, a row at a time.
template <typename Codec>
class RowReader {
 public:
  HWY_INLINE explicit RowReader(const BinaryOperand& operand)
      : codec_(operand.coding),
        data_(reinterpret_cast<const typename Codec::Element*>(operand.data)),
        stride_(operand.stride),
        is_scalar_(operand.is_scalar) {}

  HWY_INLINE Floats load(std::int64_t row, std::int64_t column, std::int64_t count) const {
    const auto* first = data_ + row * stride_;
    return is_scalar_ ? codec_.broadcast(*first) : codec_.load(first + column, count);
  }

 private:
  Codec codec_;
  const typename Codec::Element* data_;
  std::int64_t stride_;
  bool is_scalar_;
};

template <typename Codec, Floats (*kFunction)(Floats, Floats)>
void apply(const BinaryCall& call) {
  const RowReader<Codec> a(call.a);
  const RowReader<Codec> b(call.b);
  const Codec result(call.output_coding);
  const Extent extent = call.extent;
  auto* output = reinterpret_cast<typename Codec::Element*>(call.output);
  for (std::int64_t row = 0; row < extent.rows; ++row, output += call.output_stride) {
    for_each_vector(extent.columns, [&](std::int64_t column, std::int64_t count) SANDERLING_LAMBDA {
      result.store(kFunction(a.load(row, column, count), b.load(row, column, count)),
                   output + column, count);
    });
  }
}

HWY_INLINE Floats divide(Floats a, Floats b) { return a / b; }
HWY_INLINE Floats multiply(Floats a, Floats b) { return a * b; }
HWY_INLINE Floats prelu(Floats a, Floats b) { return IfThenElse(a < Zero(kFloats), a * b, a); }
HWY_INLINE Floats subtract(Floats a, Floats b) { return a - b; }

template <typename Codec>
BinaryKernel find(std::string_view function) {
  if (function == "add") return &apply<Codec, add>;
  if (function == "divide") return &apply<Codec, divide>;
  if (function == "maximum") return &apply<Codec, maximum>;
  if (function == "minimum") return &apply<Codec, minimum>;
  if (function == "multiply") return &apply<Codec, multiply>;
  if (function == "prelu") return &apply<Codec, prelu>;
  if (function == "subtract") return &apply<Codec, subtract>;
  return nullptr;
}

}  // namespace

BinaryKernels binary_kernels(InstructionSet /*set*/) {
  return {&find<FloatCodec>, &find<ByteCodec>};
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(BinaryKernels, binary_kernels)
}  // namespace sanderling::kernels
#endif
