// If, Loop and Scan.
#include "ops/control_flow.h"

#include <algorithm>
#include <array>

#include "formats/onnx/rules.h"
#include "formats/onnx/subgraph.h"
#include "formats/passage.h"
#include "graph/elements.h"
#include "ops/movement.h"
#include "ops/sequence.h"
#include "ops/shape.h"

namespace sanderling::onnx {
namespace {

Values joined(Values first, std::span<Value* const> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The operands from `first` on, of any kind.
Values operands_from(Operator& op, int first) {
  Values values;
  for (int i = first; i < op.input_count(); ++i) {
    values.push_back(ops::reinterpret(op.builder(), op.any_input(i), nullptr));
  }
  return values;
}

/// Imports both branches. One that does not suit its operands' shapes is no fault unless a run
/// takes it, so then the node waits for its condition.
std::array<Values, 2> import_branches(const std::array<Subgraph, 2>& branches,
                                      std::array<Region, 2>& regions,
                                      const formats::Passage& passage, const Value* condition) {
  std::array<Values, 2> outputs;
  std::optional<std::string> fault;
  for (const int side : {0, 1}) {
    const Values inside = passage.enter(regions[side].builder);
    const auto captures = std::span(inside).subspan(side * branches[0].captures().size(),
                                                    branches[side].captures().size());
    try {
      outputs[side] = branches[side].import(regions[side].builder, {}, captures);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidModel || fault) throw;
      fault = error.what();
    }
  }
  if (fault) throw NeedsRunTime(*fault, condition);
  return outputs;
}

Results if_else(Operator& op) {
  Builder& builder = op.builder();
  Value* condition = op.input(0);
  require(condition->dtype() == DType::kBool && !provably_differ(product(condition->shape()), 1),
          "the condition must be one bool, not {}", to_string(condition->type()));
  const std::array branches = {Subgraph(op, "then_branch"), Subgraph(op, "else_branch")};
  for (const Subgraph& branch : branches) {
    require(std::ssize(branch.message().outputs) == op.output_count(),
            "a branch gives {} outputs, not {}", branch.message().outputs.size(),
            op.output_count());
  }
  if (condition->constant()) {
    const Subgraph& taken = branches[Reader(*condition->constant()).integer(0) != 0 ? 0 : 1];
    return taken.import(builder, {}, taken.captures());
  }

  const formats::Passage passage(joined(branches[0].captures(), branches[1].captures()));
  std::array regions = {Region(builder), Region(builder)};
  const std::array<Values, 2> outputs = import_branches(branches, regions, passage, condition);
  for (const int side : {0, 1}) {
    Builder& inner = regions[side].builder;
    for (int i = 0; i < op.output_count(); ++i) {
      Value* x = outputs[side][i];
      inner.output(ops::is_optional(outputs[1 - side][i]->type()) ? as_optional(inner, x) : x);
    }
  }
  return builder.add_node(ops::If{}, joined({condition}, passage.operands()),
                          {regions[0].graph, regions[1].graph});
}

/// Stacks what a body's output gave in each iteration. After none, a size that only an iteration
/// could tell is 0, as in ONNX Runtime.
Value* stack(Builder& builder, Value* sequence, const Port& port, ops::JoinSequence join) {
  const Type& type = sequence->type();
  Shape shape = type.has_rank ? to_shape(type.shape) : port.type.shape.value_or(Shape());
  std::ranges::replace(shape, -1, 0);
  join.adds_axis = true;
  join.absent = TensorType{type.dtype(), std::move(shape)};
  return builder.add(std::move(join), {sequence});
}

/// The first `count` outputs of a body are carried, and the others collected.
LoopResults divide_outputs(std::span<Value* const> outputs, std::size_t count) {
  return {Values(outputs.begin(), outputs.begin() + count),
          Values(outputs.begin() + count, outputs.end())};
}

/// A body may declare its index or its condition as a list of one.
Value* in_declared_rank(Builder& builder, Value* scalar, const Port& port) {
  const bool is_list = port.type.shape && !port.type.shape->empty();
  return is_list ? ops::reshape(builder, scalar, {1}) : scalar;
}

Results loop(Operator& op) {
  const Subgraph body(op, "body");
  const LoopOperands operands{op.optional_input(0), op.optional_input(1), operands_from(op, 2),
                              body.captures()};
  const GraphMessage& ports = body.message();
  const std::size_t carried = operands.carried.size();
  require(ports.inputs.size() >= carried + 2 && ports.outputs.size() > carried,
          "the body's inputs and outputs do not suit {} carried values", carried);

  LoopResults results = add_loop(op.builder(), operands, [&](const Iteration& step) {
    Builder& inner = step.builder;
    Value* condition =
        in_declared_rank(inner, ops::scalar(inner, 1, {DType::kBool}), ports.inputs[1]);
    const Values state = joined({condition}, step.carried);
    const Values inputs = joined({in_declared_rank(inner, step.index, ports.inputs[0])}, state);
    const Values outputs = body.import(inner, inputs, step.invariants, types_of(state));
    LoopResults next = divide_outputs(std::span(outputs).subspan(1), carried);
    // Like ONNX Runtime, this heeds the body's condition even if the node has none.
    next.condition = outputs[0];
    return next;
  });
  for (std::size_t i = 0; i < results.collected.size(); ++i) {
    results.collected[i] =
        stack(op.builder(), results.collected[i], ports.outputs[1 + carried + i], {});
  }
  return joined(results.carried, results.collected);
}

/// How a Scan walks its inputs and lays out its outputs.
struct ScanPlan {
  const Subgraph& body;
  std::size_t state_count;
  Integers input_axes;
  Integers input_directions;
  Integers output_axes;
  Integers output_directions;
};

Integers one_for_each(Operator& op, std::string_view name, std::size_t count) {
  Integers values = op.integers(name, Integers(count, 0));
  require(values.size() == count, "'{}' has {} entries, not {}", name, values.size(), count);
  return values;
}

Value* size_along(Builder& builder, Value* x, int axis) {
  return builder.add(ops::ShapeOf{{ops::axis_sizes(x)[axis]}, {}}, {x});
}

/// x, unless its size along `axis` is not that of `other` along `other_axis`, which is an error.
Value* with_size_of(Builder& builder, Value* x, int axis, Value* other, int other_axis) {
  if (x->shape()[axis] == other->shape()[other_axis]) return x;
  require(!provably_differ(x->shape()[axis], other->shape()[other_axis]),
          "its inputs {} and {} differ in length", to_string(other->shape()),
          to_string(x->shape()));
  Dims sizes = ops::axis_sizes(x);
  sizes[axis] = Dim::symbol(x->rank() + other_axis);
  return builder.add(ops::Reshape{},
                     {x, builder.add(ops::ShapeOf{sizes, {x->rank()}}, {x, other})});
}

/// `operands` are the states, the inputs to scan, and the body's captures. `count` may be null, for
/// the inputs' whole length.
Values add_scan(Builder& builder, const ScanPlan& plan, std::span<Value* const> operands,
                Value* count) {
  const std::size_t scanned = plan.input_axes.size();
  const LoopResults parts = divide_outputs(operands, plan.state_count);
  Values invariants = parts.collected;
  std::vector<int> axes;
  for (std::size_t i = 0; i < scanned; ++i) {
    axes.push_back(ops::resolve_axis(plan.input_axes[i], invariants[i]->rank()));
    invariants[i] = with_size_of(builder, invariants[i], axes[i], invariants[0], axes[0]);
  }
  if (!count) count = size_along(builder, invariants[0], axes[0]);
  invariants.push_back(count);

  LoopResults results =
      add_loop(builder, {count, nullptr, parts.carried, invariants}, [&](const Iteration& step) {
        Builder& inner = step.builder;
        Values inputs = step.carried;
        for (std::size_t i = 0; i < scanned; ++i) {
          Value* index = step.index;
          if (plan.input_directions[i] != 0) {
            Value* last =
                formats::with_number(inner, BinaryFunction::kSubtract, step.invariants.back(), 1);
            index = ops::binary(inner, BinaryFunction::kSubtract, last, index);
          }
          inputs.push_back(inner.add(ops::Gather{axes[i]}, {step.invariants[i], index}));
        }
        const auto captures =
            std::span(step.invariants).subspan(scanned, plan.body.captures().size());
        return divide_outputs(plan.body.import(inner, inputs, captures, types_of(step.carried)),
                              plan.state_count);
      });
  for (std::size_t i = 0; i < results.collected.size(); ++i) {
    ops::JoinSequence join{.axis = plan.output_axes[i], .reverses = plan.output_directions[i] != 0};
    if (count->constant()) join.count = formats::constant_integer(count, "length");
    const Port& port = plan.body.message().outputs[plan.state_count + i];
    results.collected[i] = stack(builder, results.collected[i], port, std::move(join));
  }
  return joined(results.carried, results.collected);
}

/// Adds zeros after y until it has as many rows as x.
Value* pad_rows(Builder& builder, Value* y, Value* x) {
  support(y->type().has_rank, "sequence_lens, with a body whose outputs have no fixed rank");
  Dims pads(2 * y->shape().size(), 0);
  pads[y->rank()] = Dim::symbol(y->rank()) - Dim::symbol(0);
  return builder.add(ops::Pad{}, {y, builder.add(ops::ShapeOf{pads, {std::ssize(pads)}}, {y, x})});
}

/// In opset 8, every operand and result has a batch axis first. `lengths` may be null.
Values add_batched_scan(Builder& builder, const ScanPlan& plan, Values batched, Value* lengths) {
  const std::size_t operand_count = batched.size();
  if (lengths) batched.push_back(lengths);
  for (Value*& x : batched) {
    require(x->rank() > 0, "an input has no batch axis");
    x = with_size_of(builder, x, 0, batched[0], 0);
  }
  Value* batch = size_along(builder, batched[0], 0);
  const LoopOperands operands{.count = batch, .invariants = joined(batched, plan.body.captures())};
  Values results = add_loop(builder, operands, [&](const Iteration& step) {
                     Builder& inner = step.builder;
                     Values rows = step.invariants;
                     for (std::size_t i = 0; i < batched.size(); ++i)
                       rows[i] = inner.add(ops::Gather{0}, {rows[i], step.index});
                     Value* length = lengths ? rows[operand_count] : nullptr;
                     if (lengths) rows.erase(rows.begin() + std::ssize(batched) - 1);
                     Values outputs = add_scan(inner, plan, rows, length);
                     for (std::size_t i = plan.state_count; lengths && i < outputs.size(); ++i) {
                       outputs[i] = pad_rows(inner, outputs[i], rows[plan.state_count]);
                     }
                     return LoopResults{{}, outputs};
                   }).collected;
  ops::JoinSequence join;
  if (batch->constant()) join.count = formats::constant_integer(batch, "batch size");
  for (Value*& result : results) result = stack(builder, result, {}, join);
  return results;
}

Results scan(Operator& op) {
  const bool is_batched = op.opset() < 9;
  Values operands;
  for (int i = is_batched ? 1 : 0; i < op.input_count(); ++i) operands.push_back(op.input(i));
  const std::int64_t scanned = op.integer("num_scan_inputs");
  require(scanned >= 1 && scanned <= std::ssize(operands), "num_scan_inputs is {}, for {} inputs",
          scanned, operands.size());
  const Subgraph body(op, "body");
  const std::size_t states = operands.size() - scanned;
  require(body.message().outputs.size() >= states, "the body does not give its {} states", states);
  const std::size_t collected = body.message().outputs.size() - states;

  const ScanPlan plan{
      body,
      states,
      one_for_each(op, "scan_input_axes", scanned),
      one_for_each(op, is_batched ? "directions" : "scan_input_directions", scanned),
      one_for_each(op, "scan_output_axes", collected),
      one_for_each(op, "scan_output_directions", collected)};
  if (is_batched) return add_batched_scan(op.builder(), plan, operands, op.optional_input(0));
  return add_scan(op.builder(), plan, joined(operands, body.captures()), nullptr);
}

constexpr Rule kRules[] = {{"If", if_else}, {"Loop", loop}, {"Scan", scan}};

}  // namespace

std::span<const Rule> control_flow_rules() { return kRules; }

}  // namespace sanderling::onnx
