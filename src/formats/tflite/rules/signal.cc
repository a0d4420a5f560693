// The Fourier transform, and the parts of complex numbers.
#include <limits>

#include "formats/indexing.h"
#include "formats/rearrange.h"
#include "formats/tflite/rules.h"
#include "ops/fourier.h"

namespace sanderling::tflite {
namespace {

Results rfft_2d(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const int rows = ops::resolve_axis(-2, x->rank());
  Value* lengths = formats::integer_list(builder, op.plain_input(1), 2, "lengths");
  Value* height = formats::part_at(builder, lengths, 0, 0);
  Value* spectra = builder.add(
      ops::Fourier{.axis = rows + 1, .one_sided = true},
      {formats::with_trailing_axes(builder, x, 1), formats::part_at(builder, lengths, 0, 1)});
  // A transform along one axis is stored as one of a single row.
  const bool is_one_row = x->shape()[rows] == 1 && height->fact.contents == Dims{1};
  return is_one_row ? spectra : builder.add(ops::Fourier{rows}, {spectra, height});
}

Value* complex_part(const Operator& op, int part) {
  Value* pairs = op.complex_input(0);
  const int last = ops::resolve_axis(-1, pairs->rank());
  return ops::squeeze(op.builder(), ops::slice(op.builder(), pairs, last, part, part + 1), {last});
}

Results real_part(Operator& op) { return complex_part(op, 0); }
Results imaginary_part(Operator& op) { return complex_part(op, 1); }

/// The parts are scaled by the greater one, so that their squares stay within float32.
Results complex_abs(Operator& op) {
  using enum BinaryFunction;
  using Limits = std::numeric_limits<float>;
  Builder& builder = op.builder();
  Value* real = formats::unary(builder, UnaryFunction::kAbs, complex_part(op, 0));
  Value* imaginary = formats::unary(builder, UnaryFunction::kAbs, complex_part(op, 1));
  Value* scale = ops::clamp(builder, ops::binary(builder, kMaximum, real, imaginary), Limits::min(),
                            Limits::max());
  const auto scaled_square = [&](Value* part) {
    Value* scaled = ops::binary(builder, kDivide, part, scale);
    return ops::binary(builder, kMultiply, scaled, scaled);
  };
  Value* real_square = scaled_square(real);
  Value* sum = ops::binary(builder, kAdd, real_square, scaled_square(imaginary));
  return ops::binary(builder, kMultiply, formats::unary(builder, UnaryFunction::kSqrt, sum), scale);
}

constexpr Rule kRules[] = {
    {"COMPLEX_ABS", complex_abs},
    {"IMAG", imaginary_part},
    {"REAL", real_part},
    {"RFFT2D", rfft_2d},
};

}  // namespace

std::span<const Rule> signal_rules() { return kRules; }

}  // namespace sanderling::tflite
