#include "ops/sequence.h"

#include <algorithm>
#include <numeric>

#include "base/checked.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/control_flow.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

using Items = std::vector<Tensor>;

/// The first `count` items. Later ones belong to longer sequences made from this one.
Tensor carrier_of(std::shared_ptr<const void> items, std::int64_t count) {
  return {TensorView(DType::kUInt8, {count, 0}, {}), std::move(items)};
}

Tensor carrier_of(Items items) {
  const std::int64_t count = std::ssize(items);
  return carrier_of(std::make_shared<Items>(std::move(items)), count);
}

Items& storage_of(const Tensor& carrier) {
  return *static_cast<Items*>(const_cast<void*>(carrier.owner().get()));
}

std::span<const Tensor> items_of(const Tensor& carrier) {
  return std::span(storage_of(carrier)).first(carrier.shape()[0]);
}

/// Each tensor of a sequence has sizes of its own, so only constant ones pass in or out.
Type as_kind(Type type, ValueKind kind) {
  type.kind = kind;
  return covering_type(type, type);
}

const Type& operand_of_kind(const InferContext& context, int index, ValueKind kind) {
  const Type& type = context.fact(index).type;
  context.require(type.kind == kind && !type.is_quantized(), "operand {} is not a {}", index,
                  kind == ValueKind::kTensor ? "tensor" : "sequence");
  return type;
}

void check_integers(const InferContext& context, int index) {
  const DType dtype = context.input(index).dtype();
  context.require(dtype == DType::kInt32 || dtype == DType::kInt64,
                  "operand {} must hold int32 or int64", index);
}

Type with_element(const InferContext& context, const Type& sequence, int index) {
  const Type& x = operand_of_kind(context, index, ValueKind::kTensor);
  context.require(!x.has_rank || !sequence.has_rank || x.dtype() == sequence.dtype(),
                  "a sequence's tensors must have one type");
  return covering_type(sequence, x);
}

/// The position that an operand gives, or else the last of those below `end`.
std::int64_t read_position(const EvalContext& context, int index, std::int64_t end) {
  const std::int64_t count = std::ssize(items_of(context.input(0)));
  std::int64_t position = end - 1;
  if (context.has_input(index)) {
    if (context.input(index).size() != 1) {
      fail(ErrorCode::kWrongShape, "a position has shape {}",
           to_string(context.input(index).shape()));
    }
    position = context.reader(index).integer(0);
  }
  if (position < -count || position >= end) {
    fail(ErrorCode::kInvalidArgument, "position {} is outside a sequence of {}", position, count);
  }
  return position < 0 ? position + count : position;
}

void copy_run(EvalContext& context, const Tensor& from, std::int64_t from_position, Tensor& to,
              std::int64_t to_position, std::int64_t count) {
  constexpr std::int64_t kStep = 1 << 14;
  for (std::int64_t done = 0; done < count; done += kStep) {
    const std::int64_t step = std::min(kStep, count - done);
    copy_elements(from, from_position + done, to, to_position + done, step);
    context.poll(step);
  }
}

Integers piece_lengths(const EvalContext& context, std::int64_t total) {
  if (!context.has_input(1)) return Integers(total, 1);
  Integers lengths = context.reader(1).integers();
  if (context.input(1).shape().empty() && lengths[0] > 0) {
    Integers pieces(total / lengths[0], lengths[0]);
    if (total % lengths[0] != 0) pieces.push_back(total % lengths[0]);
    return pieces;
  }
  const auto is_outside = [&](std::int64_t length) { return length < 0 || length > total; };
  if (std::ranges::any_of(lengths, is_outside) ||
      std::accumulate(lengths.begin(), lengths.end(), std::int64_t{0}, checked_add) != total) {
    fail(ErrorCode::kWrongShape, "lengths {} do not add up to {}", to_string(lengths), total);
  }
  return lengths;
}

}  // namespace

bool is_optional(const Type& type) {
  return type.kind == ValueKind::kOptionalTensor || type.kind == ValueKind::kOptionalSequence;
}

Type sequence_of(Type element) { return as_kind(std::move(element), ValueKind::kSequence); }

Type optional_of(Type content) {
  const bool is_tensor =
      content.kind == ValueKind::kTensor || content.kind == ValueKind::kOptionalTensor;
  return as_kind(std::move(content),
                 is_tensor ? ValueKind::kOptionalTensor : ValueKind::kOptionalSequence);
}

void MakeSequence::infer(InferContext& context) const {
  Type type = sequence_of(context.input_count() == 0 ? element : context.fact(0).type);
  for (int i = 0; i < context.input_count(); ++i) type = with_element(context, type, i);
  context.add_output(std::move(type));
}

void MakeSequence::reference(EvalContext& context) const {
  context.set_output(0, carrier_of(Items(context.inputs().begin(), context.inputs().end())));
}

void SplitToSequence::infer(InferContext& context) const {
  operand_of_kind(context, 0, ValueKind::kTensor);
  Type piece = context.input(0);
  context.require(axis >= 0 && axis < piece.rank(), "axis {} is outside the operand", axis);
  piece.shape[axis] = 1;
  if (context.has_input(1)) {
    check_integers(context, 1);
    context.require(context.input(1).rank() <= 1 && !drops_axis,
                    "the lengths must be a number or a list");
    piece.shape[axis] = Dim::unknown();
  }
  if (drops_axis) piece.shape.erase(piece.shape.begin() + axis);
  context.add_output(sequence_of(std::move(piece)));
}

void SplitToSequence::reference(EvalContext& context) const {
  const Tensor& x = context.input(0);
  const AxisSplit split(x.shape(), axis);
  Items pieces;
  std::int64_t start = 0;
  for (const std::int64_t length : piece_lengths(context, split.length)) {
    Shape shape = x.shape();
    shape[axis] = length;
    if (drops_axis) shape.erase(shape.begin() + axis);
    Tensor& piece = pieces.emplace_back(allocate_tensor(x.dtype(), std::move(shape)));
    const std::int64_t run = length * split.inner;
    for (std::int64_t outer = 0; run > 0 && outer < split.outer; ++outer) {
      copy_run(context, x, (outer * split.length + start) * split.inner, piece, outer * run, run);
    }
    start += length;
    context.poll();
  }
  context.set_output(0, carrier_of(std::move(pieces)));
}

void SequenceInsert::infer(InferContext& context) const {
  if (context.has_input(2)) check_integers(context, 2);
  context.add_output(with_element(context, operand_of_kind(context, 0, ValueKind::kSequence), 1));
}

void SequenceInsert::reference(EvalContext& context) const {
  const Tensor& sequence = context.input(0);
  const std::span<const Tensor> items = items_of(sequence);
  const std::int64_t count = std::ssize(items);
  const std::int64_t position = read_position(context, 2, count + 1);
  if (position == std::ssize(storage_of(sequence))) {
    storage_of(sequence).push_back(context.input(1));
    context.set_output(0, carrier_of(sequence.owner(), count + 1));
    return;
  }
  Items copy(items.begin(), items.end());
  copy.insert(copy.begin() + position, context.input(1));
  context.set_output(0, carrier_of(std::move(copy)));
}

void SequenceErase::infer(InferContext& context) const {
  if (context.has_input(1)) check_integers(context, 1);
  context.add_output(sequence_of(operand_of_kind(context, 0, ValueKind::kSequence)));
}

void SequenceErase::reference(EvalContext& context) const {
  const std::span<const Tensor> items = items_of(context.input(0));
  const std::int64_t position = read_position(context, 1, std::ssize(items));
  Items copy(items.begin(), items.end());
  copy.erase(copy.begin() + position);
  context.set_output(0, carrier_of(std::move(copy)));
}

void SequenceAt::infer(InferContext& context) const {
  check_integers(context, 1);
  context.add_output(
      as_kind(operand_of_kind(context, 0, ValueKind::kSequence), ValueKind::kTensor));
}

void SequenceAt::reference(EvalContext& context) const {
  const std::span<const Tensor> items = items_of(context.input(0));
  context.set_output(0, items[read_position(context, 1, std::ssize(items))]);
}

void ItemCount::infer(InferContext& context) const {
  context.require(context.fact(0).type.kind != ValueKind::kTensor, "operand 0 is a tensor");
  context.add_output({{DType::kInt64}, {}});
}

void ItemCount::reference(EvalContext& context) const {
  context.set_output(0, make_tensor(Integers{std::ssize(items_of(context.input(0)))}, {}));
}

void JoinSequence::infer(InferContext& context) const {
  Type type = as_kind(operand_of_kind(context, 0, ValueKind::kSequence), ValueKind::kTensor);
  if (type.has_rank) {
    const int joined = resolve_axis(axis, type.rank() + (adds_axis ? 1 : 0));
    if (adds_axis) type.shape.insert(type.shape.begin() + joined, 1);
    type.shape[joined] = count ? Dim(*count) : Dim::unknown();
  }
  context.add_output(std::move(type));
}

void JoinSequence::reference(EvalContext& context) const {
  const std::span<const Tensor> items = items_of(context.input(0));
  if (items.empty() && !absent) fail(ErrorCode::kWrongShape, "the sequence is empty");
  const auto [dtype, first] =
      items.empty() ? *absent : TensorType{items[0].dtype(), items[0].shape()};
  const int joined = resolve_axis(axis, static_cast<int>(first.size()) + (adds_axis ? 1 : 0));
  const auto length_of = [&](const Tensor& item) { return adds_axis ? 1 : item.shape()[joined]; };

  Shape shape = first;
  if (adds_axis) shape.insert(shape.begin() + joined, 0);
  shape[joined] = 0;
  for (const Tensor& item : items) {
    Shape sizes = item.shape();
    if (!adds_axis && sizes.size() == first.size()) sizes[joined] = first[joined];
    if (item.dtype() != dtype || sizes != first) {
      fail(ErrorCode::kWrongShape, "cannot join {}{} to {}{} along axis {}",
           to_string(item.dtype()), to_string(item.shape()), to_string(dtype), to_string(first),
           axis);
    }
    shape[joined] = checked_add(shape[joined], length_of(item));
    context.poll();
  }

  Tensor result = allocate_tensor(dtype, shape);
  const AxisSplit split(shape, joined);
  std::int64_t start = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Tensor& item = items[reverses ? items.size() - 1 - i : i];
    const std::int64_t run = length_of(item) * split.inner;
    for (std::int64_t outer = 0; run > 0 && outer < split.outer; ++outer) {
      copy_run(context, item, outer * run, result, (outer * split.length + start) * split.inner,
               run);
    }
    start += length_of(item);
  }
  context.set_output(0, result);
}

void MakeOptional::infer(InferContext& context) const {
  const Type& held = context.input_count() == 0 ? content : context.fact(0).type;
  context.require(context.input_count() <= 1 && !is_optional(held),
                  "an optional holds one tensor or sequence");
  context.add_output(optional_of(held));
}

void MakeOptional::reference(EvalContext& context) const {
  context.set_output(0, carrier_of(Items(context.inputs().begin(), context.inputs().end())));
}

void OptionalContent::infer(InferContext& context) const {
  const Type& type = context.fact(0).type;
  context.require(is_optional(type), "operand 0 is not an optional");
  const bool holds_tensor = type.kind == ValueKind::kOptionalTensor;
  context.add_output(as_kind(type, holds_tensor ? ValueKind::kTensor : ValueKind::kSequence));
}

void OptionalContent::reference(EvalContext& context) const {
  const std::span<const Tensor> items = items_of(context.input(0));
  if (items.empty()) fail(ErrorCode::kInvalidArgument, "the optional is empty");
  context.set_output(0, items[0]);
}

}  // namespace sanderling::ops
