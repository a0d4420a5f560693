#include "ops/quantize.h"

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

void copy_reals(EvalContext& context, Writer y) {
  const Reader x = context.reader(0);
  for (std::int64_t i = 0; i < y.size(); ++i) {
    y.set_real(i, x.real(i));
    context.poll();
  }
}

void copy_integers(EvalContext& context, std::int64_t shift) {
  const Reader x = context.reader(0);
  Writer y(context.output());
  for (std::int64_t i = 0; i < y.size(); ++i) {
    y.set_integer(i, x.integer(i) + shift);
    context.poll();
  }
}

int sign_shift(DType from) { return from == DType::kInt8 ? 128 : -128; }

}  // namespace

void Quantize::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(is_float(x.dtype()) || x.is_quantized(),
                  "the operand is neither float nor quantised");
  const Encoding result = context.result_encoding();
  context.require(result.quantization != nullptr, "the result has no quantisation");
  context.add_output({result, x.shape});
}

void Quantize::reference(EvalContext& context) const { copy_reals(context, context.writer()); }

void Dequantize::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(x.is_quantized(), "the operand is not quantised");
  context.add_output({Encoding(), x.shape});
}

void Dequantize::reference(EvalContext& context) const {
  copy_reals(context, Writer(context.output()));
}

void Reinterpret::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(is_integer(x.dtype()), "the operand does not hold integers");
  context.add_output({{x.dtype(), quantization}, x.shape});
}

void Reinterpret::reference(EvalContext& context) const { copy_integers(context, 0); }

Encoding FlipSign::flipped(const Encoding& encoding) {
  return Encoding::quantized(encoding.dtype == DType::kInt8 ? DType::kUInt8 : DType::kInt8,
                             encoding.scale(), encoding.zero_point() + sign_shift(encoding.dtype));
}

void FlipSign::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(is_8_bit(x.dtype()) && x.encoding.is_per_tensor(),
                  "the operand is not 8-bit with one scale");
  context.add_output({flipped(x.encoding), x.shape});
}

void FlipSign::reference(EvalContext& context) const {
  copy_integers(context, sign_shift(context.encoding(0).dtype));
}

}  // namespace sanderling::ops
