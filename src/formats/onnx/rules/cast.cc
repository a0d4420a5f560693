#include "formats/onnx/rules.h"

namespace sanderling::onnx {
namespace {

Value* cast_to(Operator& op, DType dtype) {
  op.ignore({"saturate", "round_mode"});  // They apply to 8-bit floats alone.
  return formats::cast(op.builder(), op.input(0), dtype);
}

Results cast(Operator& op) { return cast_to(op, to_dtype(op.integer("to"))); }
Results cast_like(Operator& op) { return cast_to(op, op.encoded_input(1)->dtype()); }

constexpr Rule kRules[] = {
    {"Cast", cast},
    {"CastLike", cast_like},
};

}  // namespace

std::span<const Rule> cast_rules() { return kRules; }

}  // namespace sanderling::onnx
