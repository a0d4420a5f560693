// Operators that reshape, join, pad or repeat tensors.
#include "ops/movement.h"

#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/rearrange.h"
#include "formats/tflite/rules.h"
#include "ops/shape.h"

namespace sanderling::tflite {
namespace {

using formats::constant_integer;
using formats::constant_integers;

Results shape(Operator& op) {
  Value* x = op.input(0);
  return op.builder().add(ops::ShapeOf{ops::axis_sizes(x), {x->rank()}, op.result().dtype}, {x});
}

Results rank(Operator& op) {
  return ops::scalar(op.builder(), op.input(0)->rank(), {DType::kInt32});
}

Results broadcast_args(Operator& op) {
  Builder& builder = op.builder();
  const std::int64_t count = std::max(formats::fixed_size(op.input(0), 0, "a shape"),
                                      formats::fixed_size(op.input(1), 0, "a shape"));
  const auto with_leading_ones = [&](Value* sizes) {
    Value* pads = ops::integers(builder, {count - sizes->shape()[0].value(), 0});
    return builder.add(ops::Pad{}, {sizes, pads, ops::scalar(builder, 1, sizes->encoding())});
  };
  Value* a = with_leading_ones(op.plain_input(0));
  Value* b = with_leading_ones(op.plain_input(1));
  return formats::select(
      builder, formats::compare_with_number(builder, formats::Relation::kEqual, a, 1), b, a);
}

Results reshape(Operator& op) {
  Value* x = op.moved_input(0);
  if (op.has_input(1) && op.input(1)->rank() == 1 && is_integer(op.input(1)->dtype())) {
    return op.builder().add(ops::Reshape{}, {x, op.plain_input(1)});
  }
  // Older files have the sizes in the options, where [0] stands for a scalar.
  Integers sizes = op.file().integers(op.options<schema::ReshapeOptions>().sizes());
  if (sizes == Integers{0}) sizes.clear();
  return ops::reshape(op.builder(), x, to_dims(sizes));
}

Results squeeze(Operator& op) {
  return formats::squeeze(op.builder(), op.moved_input(0),
                          op.file().integers(op.options<schema::SqueezeOptions>().axes()));
}

Results expand_dims(Operator& op) {
  return ops::unsqueeze(op.builder(), op.moved_input(0), {constant_integer(op.input(1), "axis")});
}

Results transpose(Operator& op) {
  return formats::transpose(op.builder(), op.moved_input(0),
                            constant_integers(op.input(1), "permutation"));
}

Results concatenation(Operator& op) {
  const auto& options = op.options<schema::ConcatenationOptions>();
  support(options.activation() == schema::Activation::kNone, "a fused activation");
  const int axis = ops::resolve_axis(options.axis(), op.input(0)->rank());
  std::vector<Value*> parts(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) {
    parts[i] = op.input(i)->type().is_quantized() ? op.encode(op.input(i)) : op.moved_input(i);
  }
  return op.builder().add(ops::Concat{axis}, parts);
}

Results pack(Operator& op) {
  const int axis =
      ops::resolve_axis(op.options<schema::PackOptions>().axis(), op.input(0)->rank() + 1);
  std::vector<Value*> parts(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) {
    parts[i] = ops::unsqueeze(op.builder(), op.moved_input(i), {axis});
  }
  return op.builder().add(ops::Concat{axis}, parts);
}

/// TFLite has a row of two pads for each axis.
Value* add_pad(const Operator& op, ops::Pad::Mode mode) {
  Builder& builder = op.builder();
  Value* x = op.moved_input(0);
  Value* rows = op.plain_input(1);
  require(may_be_equal(rows->shape(), Dims{x->rank(), 2}), "pads of shape {} do not fit shape {}",
          to_string(rows->shape()), to_string(x->shape()));
  if (!all_constant(rows->shape())) rows = ops::reshape(builder, rows, {x->rank(), 2});
  Value* pads = formats::flatten(builder, formats::transpose_matrix(builder, rows));
  return builder.add(ops::Pad{mode}, {x, pads, op.has_input(2) ? op.moved_input(2) : nullptr});
}

Results pad(Operator& op) { return add_pad(op, ops::Pad::Mode::kConstant); }

Results mirror_pad(Operator& op) {
  const schema::Mirror mode = op.options<schema::MirrorPadOptions>().mode();
  if (mode == schema::Mirror::kReflect) return add_pad(op, ops::Pad::Mode::kReflect);
  support(mode == schema::Mirror::kSymmetric, "mode {}", static_cast<int>(mode));
  return add_pad(op, ops::Pad::Mode::kSymmetric);
}

Results tile(Operator& op) {
  return formats::tile_by(op.builder(), op.moved_input(0), op.plain_input(1));
}

Results dilate(Operator& op) {
  return formats::dilate(op.builder(), op.moved_input(0),
                         constant_integers(op.input(1), "dilations"), op.moved_input(2));
}

Results reverse(Operator& op) {
  return formats::reverse(op.builder(), op.moved_input(0), constant_integers(op.input(1), "axes"));
}

Results broadcast_to(Operator& op) {
  return op.builder().add(ops::Expand{}, {op.moved_input(0), op.plain_input(1)});
}

Results fill(Operator& op) {
  return op.builder().add(ops::Expand{}, {op.moved_input(1), op.plain_input(0)});
}

constexpr Rule kRules[] = {
    {"BROADCAST_ARGS", broadcast_args},
    {"BROADCAST_TO", broadcast_to},
    {"CONCATENATION", concatenation},
    {"DILATE", dilate},
    {"EXPAND_DIMS", expand_dims},
    {"FILL", fill},
    {"MIRROR_PAD", mirror_pad},
    {"PACK", pack},
    {"PAD", pad},
    {"PADV2", pad},
    {"RANK", rank},
    {"RESHAPE", reshape},
    {"REVERSE_V2", reverse},
    {"SHAPE", shape},
    {"SQUEEZE", squeeze},
    {"TILE", tile},
    {"TRANSPOSE", transpose},
};

}  // namespace

std::span<const Rule> movement_rules() { return kRules; }

}  // namespace sanderling::tflite
