#include "ops/cast.h"

#include "formats/logic.h"
#include "formats/onnx/quantization.h"
#include "formats/onnx/rules.h"

namespace sanderling::onnx {
namespace {

/// ONNX leaves a float beyond a 4- or 2-bit integer undefined, but its own tests expect 0.
Value* zero_unless_it_fits(Builder& builder, Value* x, DType dtype) {
  Value* wrapped = formats::cast(builder, formats::cast(builder, x, dtype), x->dtype());
  return formats::select(builder, formats::compare(builder, formats::Relation::kEqual, x, wrapped),
                         x, ops::scalar(builder, 0, x->encoding()));
}

Value* cast_to(Operator& op, DType dtype) {
  using enum PowerRounding;
  Builder& builder = op.builder();
  const bool saturate = op.flag("saturate", true);
  const auto rounding =
      op.choice<PowerRounding>("round_mode", {{"up", kUp}, {"down", kDown}, {"nearest", kNearest}});
  Value* x = op.input(0);
  if (x->dtype() == DType::kString && is_narrow_float(dtype)) {
    x = formats::cast(builder, x, DType::kFloat64);
  }
  if (dtype == DType::kFloat8E8M0FNU) return builder.add(ops::CastToPower{rounding, saturate}, {x});
  if (is_narrow_float(dtype) && saturate) return saturating_cast(builder, x, dtype);
  if (is_float(x->dtype()) && is_integer(dtype) && is_sub_byte(dtype)) {
    x = zero_unless_it_fits(builder, formats::cast(builder, x, DType::kInt32), dtype);
  }
  return formats::cast(builder, x, dtype);
}

Results cast(Operator& op) { return cast_to(op, to_dtype(op.integer("to"))); }
Results cast_like(Operator& op) { return cast_to(op, op.encoded_input(1)->dtype()); }

Results bit_cast(Operator& op) {
  Value* x = op.input(0);
  const DType dtype = to_dtype(op.integer("to"));
  require(bit_count(x->dtype()) == bit_count(dtype), "{} and {} differ in width",
          to_string(x->dtype()), to_string(dtype));
  const ops::BitCast bits{dtype == DType::kBool ? DType::kUInt8 : dtype};
  return formats::cast(op.builder(), op.builder().add(bits, {x}), dtype);
}

constexpr Rule kRules[] = {
    {"BitCast", bit_cast},
    {"Cast", cast},
    {"CastLike", cast_like},
};

}  // namespace

std::span<const Rule> cast_rules() { return kRules; }

}  // namespace sanderling::onnx
