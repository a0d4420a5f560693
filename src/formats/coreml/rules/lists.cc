// A list is one tensor, with its items along the first axis. It grows as items are written.
#include "formats/coreml/rules.h"
#include "formats/indexing.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::coreml {
namespace {

using enum BinaryFunction;

/// A size that is open is given as a name. It is 0 until the first item is written.
Results make_list(Operator& op) {
  Builder& builder = op.builder();
  op.ignore({"dynamic_length"});
  const auto dtype = op.choice<DType>("dtype", {{"fp32", DType::kFloat32},
                                                {"fp16", DType::kFloat32},
                                                {"int32", DType::kInt32},
                                                {"bool", DType::kBool}});
  Values sizes = op.has("elem_shape") ? op.inputs("elem_shape") : Values();
  sizes.insert(sizes.begin(),
               op.has("init_length") ? op.input("init_length") : ops::integers(builder, {1}));
  for (Value*& size : sizes) {
    size = size->dtype() == DType::kString
               ? ops::integers(builder, {0})
               : formats::flatten(builder, formats::cast(builder, size, DType::kInt64));
  }
  return builder.add(ops::Expand{},
                     {formats::zero_element(builder, {dtype}), builder.add(ops::Concat{0}, sizes)});
}

Value* read_list(Operator& op) {
  require(op.input("ls")->rank() > 0, "'ls' is not a list");
  return op.input("ls");
}

/// Whether the places are 0, 1, 2 and so on, to the end of the list or beyond.
bool replaces_all(const Value* list, const Value* places, const Value* items) {
  if (!places->fact.contents || !list->shape()[0].is_constant()) return false;
  const std::int64_t count = std::ssize(*places->fact.contents);
  return list->shape()[0].value() <= count && items->shape()[0] == count &&
         *places->fact.contents == to_dims(formats::count_up(0, count));
}

/// `places` and `items` have one entry for each item along their first axis.
Value* write_items(Operator& op, Value* places, Value* items) {
  Builder& builder = op.builder();
  Value* list = read_list(op);
  formats::require_rank(items, list->rank(), "items");
  places = formats::flatten(builder, formats::cast(builder, places, DType::kInt64));
  items = formats::cast(builder, items, list->dtype());
  if (replaces_all(list, places, items)) return items;
  Value* sizes = ops::sizes(builder, list, ops::axis_sizes(list));
  Value* length = formats::with_number(
      builder, kAdd, formats::reduce(builder, ReduceFunction::kMaximum, places, {0}), 1);
  length = ops::binary(builder, kMaximum, length, ops::slice(builder, sizes, 0, 0, 1));
  const Dims item_sizes = ops::axis_sizes(items);
  Value* wanted = builder.add(
      ops::Concat{0},
      {length, ops::sizes(builder, items, Dims(item_sizes.begin() + 1, item_sizes.end()))});
  Value* pads = builder.add(ops::Concat{0}, {ops::integers(builder, Integers(list->rank(), 0)),
                                             ops::binary(builder, kSubtract, wanted, sizes)});
  list = builder.add(ops::Reshape{}, {builder.add(ops::Pad{}, {list, pads}), wanted});
  return formats::put(builder, list, {places}, items, {.bounds = ops::Bounds::kStrict});
}

Results list_write(Operator& op) {
  return write_items(op, op.input("index"), ops::unsqueeze(op.builder(), op.input("value"), {0}));
}

Results list_scatter(Operator& op) {
  return write_items(op, op.input("indices"), op.input("value"));
}

Results list_read(Operator& op) {
  return op.builder().add(ops::Gather{0, ops::Bounds::kStrict},
                          {read_list(op), ops::reshape(op.builder(), op.input("index"), {})});
}

Results list_gather(Operator& op) {
  return op.builder().add(ops::Gather{0, ops::Bounds::kStrict},
                          {read_list(op), op.input("indices")});
}

Results list_length(Operator& op) {
  Value* list = read_list(op);
  return op.builder().add(ops::ShapeOf{{ops::axis_sizes(list)[0]}, {}, DType::kInt32}, {list});
}

constexpr Rule kRules[] = {
    {"list_gather", list_gather},   {"list_length", list_length}, {"list_read", list_read},
    {"list_scatter", list_scatter}, {"list_write", list_write},   {"make_list", make_list},
};

}  // namespace

std::span<const Rule> lists_rules() { return kRules; }

}  // namespace sanderling::coreml
