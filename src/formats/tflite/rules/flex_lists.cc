// Flex operators on lists of tensors, which loops of dynamic size keep their steps in.
#include "formats/indexing.h"
#include "formats/tflite/flex.h"
#include "ops/movement.h"
#include "ops/sequence.h"

namespace sanderling::tflite {
namespace {

Value* list_of(const Operator& op) {
  Value* list = op.operand(0).value;
  require(list->type().kind == ValueKind::kSequence, "input 0 must be a list");
  return list;
}

DType item_dtype(const Operator& op) {
  // By TensorFlow's numbers.
  switch (const std::int64_t number = node_of(op).integer("element_dtype", 0)) {
    case 1: return DType::kFloat32;
    case 2: return DType::kFloat64;
    case 3: return DType::kInt32;
    case 7: return DType::kString;
    case 9: return DType::kInt64;
    case 10: return DType::kBool;
    default: fail(ErrorCode::kUnsupported, "a list of TensorFlow's type number {}", number);
  }
}

Value* rows_as_list(Builder& builder, Value* x) {
  return builder.add(ops::SplitToSequence{.axis = 0, .drops_axis = true}, {x});
}

Results list_from_tensor(Operator& op) { return rows_as_list(op.builder(), op.input(0)); }

/// An item that is never set is zeros. Where its size is unknown it is empty, and see filled().
Results reserve_list(Operator& op) {
  Builder& builder = op.builder();
  support(op.input(0)->rank() == 1, "items of unknown rank");
  const auto as_sizes = [&](Value* x) {
    return formats::cast(builder, formats::flatten(builder, x), DType::kInt64);
  };
  Value* item = formats::with_number(builder, BinaryFunction::kMaximum, as_sizes(op.input(0)), 0);
  Value* sizes = builder.add(ops::Concat{0}, {as_sizes(op.input(1)), item});
  Value* zero = formats::zero_element(builder, {item_dtype(op)});
  return rows_as_list(builder, builder.add(ops::Expand{}, {zero, sizes}));
}

/// x, through a reshape that fails if it is empty from `first_axis` on. TensorFlow would take the
/// size of an item that was never set from the others.
Value* filled(Builder& builder, Value* x, int first_axis) {
  support(x->type().has_rank, "items of unknown or differing ranks");
  Dims sizes = ops::axis_sizes(x);
  for (int axis = first_axis; axis < x->rank(); ++axis) sizes[axis] = maximum(sizes[axis], 1);
  return ops::reshape(builder, x, sizes);
}

Results get_item(Operator& op) {
  return filled(op.builder(), op.builder().add(ops::SequenceAt{}, {list_of(op), op.input(1)}), 0);
}

Results set_item(Operator& op) {
  Value* others = op.builder().add(ops::SequenceErase{}, {list_of(op), op.input(1)});
  return op.builder().add(ops::SequenceInsert{}, {others, op.input(2), op.input(1)});
}

Results stack_list(Operator& op) {
  return filled(op.builder(), op.builder().add(ops::JoinSequence{.adds_axis = true}, {list_of(op)}),
                1);
}

constexpr Rule kRules[] = {
    {"custom:FlexTensorListFromTensor", list_from_tensor},
    {"custom:FlexTensorListGetItem", get_item},
    {"custom:FlexTensorListReserve", reserve_list},
    {"custom:FlexTensorListSetItem", set_item},
    {"custom:FlexTensorListStack", stack_list},
};

}  // namespace

std::span<const Rule> flex_lists_rules() { return kRules; }

}  // namespace sanderling::tflite
