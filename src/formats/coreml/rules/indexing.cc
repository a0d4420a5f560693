// Operators that read and write at places that other tensors name.
#include "formats/indexing.h"
#include "formats/coreml/rules.h"
#include "formats/logic.h"
#include "ops/movement.h"
#include "ops/search.h"

namespace sanderling::coreml {
namespace {

/// Indices are always checked, and may count from the back.
Value* read_indices(Operator& op) {
  op.ignore({"validate_indices"});
  Value* indices = op.input("indices");
  require(is_integer(indices->dtype()), "the indices are {}", to_string(indices->dtype()));
  return indices->dtype() == DType::kInt64 ? indices
                                           : formats::cast(op.builder(), indices, DType::kInt32);
}

int read_batch_axes(Operator& op, int most) {
  const std::int64_t count = op.integer("batch_dims", 0);
  require(count >= 0 && count <= most, "batch_dims is {}", count);
  return static_cast<int>(count);
}

/// Indices for all axes of x up to `axis`, which take the earlier ones whole.
Values places_along(Builder& builder, Value* x, Value* indices, int axis, int batch_axes) {
  Values places = formats::index_grid(builder, x, axis);
  for (Value*& place : places)
    place = formats::with_trailing_axes(builder, place, indices->rank() - batch_axes);
  places.push_back(ops::unsqueeze(builder, indices, formats::count_up(batch_axes, axis)));
  return places;
}

Results gather(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  Value* indices = read_indices(op);
  const int axis = op.axis(x->rank(), 0);
  const int batch_axes = read_batch_axes(op, std::min(axis, indices->rank()));
  if (batch_axes == 0) return builder.add(ops::Gather{axis}, {x, indices});
  indices = formats::cast(builder, indices, DType::kInt64);
  return formats::take(builder, x, places_along(builder, x, indices, axis, batch_axes));
}

Results gather_along_axis(Operator& op) {
  Value* x = op.input();
  return formats::gather_elements(op.builder(), x, read_indices(op), op.axis(x->rank(), 0));
}

Results gather_nd(Operator& op) {
  Value* indices = read_indices(op);
  return formats::gather_nd(op.builder(), op.input(), indices,
                            read_batch_axes(op, indices->rank() - 1));
}

struct Updates {
  Value* values;
  ops::Put how;
};

Updates read_updates(Operator& op) {
  using Function = ops::Put::Function;
  Value* values = op.input("updates");
  const std::string mode = op.text("mode", "add");
  if (mode == "sub") values = formats::unary(op.builder(), UnaryFunction::kNegate, values);
  if (mode == "div") {
    support(is_float(values->dtype()), "dividing integers");
    values = formats::unary(op.builder(), UnaryFunction::kReciprocal, values);
  }
  return {values,
          {op.choice<Function>("mode", {{"add", Function::kAdd},
                                        {"sub", Function::kAdd},
                                        {"update", Function::kReplace},
                                        {"mul", Function::kMultiply},
                                        {"div", Function::kMultiply},
                                        {"max", Function::kMaximum},
                                        {"min", Function::kMinimum}})}};
}

Results scatter(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input("data");
  const Updates updates = read_updates(op);
  Value* indices = formats::cast(builder, read_indices(op), DType::kInt64);
  return formats::put(builder, x, places_along(builder, x, indices, op.axis(x->rank(), 0), 0),
                      updates.values, updates.how);
}

Results scatter_along_axis(Operator& op) {
  Value* x = op.input("data");
  const Updates updates = read_updates(op);
  return formats::scatter_elements(op.builder(), x, read_indices(op), updates.values,
                                   op.axis(x->rank(), 0), updates.how);
}

Results scatter_nd(Operator& op) {
  const Updates updates = read_updates(op);
  return formats::scatter_nd(op.builder(), op.input("data"), read_indices(op), updates.values,
                             updates.how);
}

Results one_hot(Operator& op) {
  Builder& builder = op.builder();
  const auto as_int64 = [&](Value* x) { return formats::cast(builder, x, DType::kInt64); };
  Value* indices = as_int64(read_indices(op));
  Value* on = op.has("on_value") ? op.input("on_value") : ops::scalar(builder, 1, {DType::kInt32});
  Value* off =
      op.has("off_value") ? op.input("off_value") : ops::scalar(builder, 0, on->encoding());
  return formats::one_hot(builder, indices,
                          ops::reshape(builder, as_int64(op.input("one_hot_vector_size")), {}),
                          op.axis(indices->rank() + 1, -1), on, off);
}

Results non_zero(Operator& op) { return op.builder().add(ops::NonZero{}, {op.input()}); }

/// A negative number of diagonals keeps all on that side.
Results band_part(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  Value* offsets = formats::diagonal_offsets(builder, x);
  const auto keep = [&](formats::Relation relation, std::int64_t bound) {
    Value* is_kept = formats::compare(builder, relation, offsets, ops::integers(builder, {bound}));
    x = formats::select(builder, is_kept, x, formats::zero_element(builder, x->encoding()));
  };
  if (op.integer("lower", -1) >= 0) keep(formats::Relation::kGreaterOrEqual, -op.integer("lower"));
  if (op.integer("upper", -1) >= 0) keep(formats::Relation::kLessOrEqual, op.integer("upper"));
  return x;
}

constexpr Rule kRules[] = {
    {"band_part", band_part},
    {"gather", gather},
    {"gather_along_axis", gather_along_axis},
    {"gather_nd", gather_nd},
    {"non_zero", non_zero},
    {"one_hot", one_hot},
    {"scatter", scatter},
    {"scatter_along_axis", scatter_along_axis},
    {"scatter_nd", scatter_nd},
};

}  // namespace

std::span<const Rule> indexing_rules() { return kRules; }

}  // namespace sanderling::coreml
