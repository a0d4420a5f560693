// If, Loop and TensorIterator. A port map ties a body's parameters and results, by their layers'
// ids, to the inputs and outputs of its owner.
#include <algorithm>
#include <array>
#include <limits>

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/loop.h"
#include "formats/openvino/constants.h"
#include "formats/openvino/element_types.h"
#include "formats/openvino/graph_importer.h"
#include "formats/openvino/rules.h"
#include "formats/passage.h"
#include "ops/control_flow.h"
#include "ops/movement.h"
#include "ops/sequence.h"
#include "ops/shape.h"

namespace sanderling::openvino {
namespace {

using formats::Values;

const Body& find_body(const Operator& op, std::string_view tag) {
  const auto found = std::ranges::find(op.layer().bodies, tag, &Body::tag);
  require(found != op.layer().bodies.end(), "it has no {}", tag);
  return *found;
}

/// The place among parameters or results of the one whose id an attribute holds.
std::size_t inner_place(const std::vector<Layer>& layers, const Attributes& entry,
                        std::string_view name = "internal_layer_id") {
  const auto found = std::ranges::find(layers, entry.integer(name), &Layer::id);
  require(found != layers.end(), "{} {} is no parameter or result of its body", name,
          entry.text(name));
  return found - layers.begin();
}

int outer_place(const Operator& op, const Attributes& entry) {
  const std::int64_t index = entry.integer("external_port_id");
  require(index >= 0 && index < op.input_count(), "its port map names input {}", index);
  return static_cast<int>(index);
}

/// The entry for each of the owner's outputs.
std::vector<const Attributes*> output_entries(const Operator& op, const Body& body) {
  std::map<std::int64_t, const Attributes*> by_port;
  for (const Attributes& entry : body.outputs) by_port[entry.integer("external_port_id")] = &entry;
  by_port.erase(-1);
  require(std::ssize(by_port) == op.output_count(), "its port map has {} outputs, not {}",
          by_port.size(), op.output_count());
  std::vector<const Attributes*> entries;
  for (const auto& [port, entry] : by_port) entries.push_back(entry);
  return entries;
}

Values import_with(const Operator& op, const Body& body, Builder& builder, const Values& given) {
  require(std::ranges::count(given, nullptr) == 0, "its port map leaves out a parameter");
  return op.scope().import_body(op.layer(), body, builder, given);
}

/// `inputs` stand for those of the If.
Values import_branch(const Operator& op, const Body& body, Builder& builder, const Values& inputs) {
  Values given(body.network->parameters.size());
  for (const Attributes& entry : body.inputs)
    given[inner_place(body.network->parameters, entry)] = inputs[outer_place(op, entry)];
  const Values results = import_with(op, body, builder, given);
  Values outputs;
  for (const Attributes* entry : output_entries(op, body))
    outputs.push_back(results[inner_place(body.network->results, *entry)]);
  return outputs;
}

Results if_else(Operator& op) {
  Builder& builder = op.builder();
  Value* condition = op.input(0);
  require(condition->dtype() == DType::kBool && !provably_differ(product(condition->shape()), 1),
          "the condition must be one bool, not {}", to_string(condition->type()));
  const std::array bodies = {&find_body(op, "then_body"), &find_body(op, "else_body")};
  if (const Tensor* known = condition->constant()) {
    const bool holds = known->bytes()[0] != std::byte{0};
    return import_branch(op, *bodies[holds ? 0 : 1], builder, op.inputs());
  }
  const formats::Passage passage(op.inputs());
  std::array regions = {formats::Region(builder), formats::Region(builder)};
  // A branch that does not suit its operands' shapes is no fault unless a run takes it.
  std::optional<std::string> fault;
  for (const int side : {0, 1}) {
    Builder& inner = regions[side].builder;
    try {
      for (Value* y : import_branch(op, *bodies[side], inner, passage.enter(inner)))
        inner.output(y);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidModel || fault) throw;
      fault = error.what();
    }
  }
  if (fault) throw NeedsRunTime(*fault, condition);
  Values operands = passage.operands();
  operands.insert(operands.begin(), condition);
  return builder.add_node(ops::If{}, std::move(operands), {regions[0].graph, regions[1].graph});
}

/// How an input is cut into one part for each iteration.
struct Slicing {
  Slicing(const Attributes& entry, const Value* x)
      : axis(ops::resolve_axis(entry.integer("axis"), x->rank())),
        size(entry.integer("part_size", 1)),
        is_backward(entry.integer("stride", 1) < 0) {
    const std::int64_t front = entry.integer(is_backward ? "end" : "start", 0);
    const std::int64_t back = entry.integer(is_backward ? "start" : "end", -1);
    const Dim& length = x->shape()[axis];
    support(size >= 1 && size <= kMaxElements &&
                entry.integer("stride", 1) == (is_backward ? -size : size) && front == 0 &&
                (back == -1 || length == back || length - 1 == back),
            "slices that do not cover their axis one after another");
  }

  Value* count(Builder& builder, Value* x) const {
    return builder.add(ops::ShapeOf{{floor_divide(ops::axis_sizes(x)[axis], size)}, {}}, {x});
  }

  Value* part(Builder& builder, Value* x, Value* index) const {
    using enum BinaryFunction;
    // Negative places count from the back.
    const auto length = static_cast<double>(size);
    Value* start = formats::with_number(builder, kMultiply, index, is_backward ? -length : length);
    if (is_backward) start = formats::with_number(builder, kSubtract, start, length);
    Value* places = ops::binary(builder, kAdd, start, formats::range(builder, x, size));
    return builder.add(ops::Gather{axis}, {x, places});
  }

  int axis;
  std::int64_t size;
  bool is_backward;
};

class LoopImporter {
 public:
  explicit LoopImporter(Operator& op)
      : op_(op),
        body_(find_body(op, "body")),
        network_(*body_.network),
        feeds_(network_.parameters.size()),
        outputs_(output_entries(op, body_)) {}

  /// `count` and `condition` are as in LoopOperands. Call it once.
  Values run(Value* count, Value* condition) {
    operands_ = {count, condition};
    for (const Attributes& edge : body_.back_edges) {
      feeds_[inner_place(network_.parameters, edge, "to-layer")].result =
          inner_place(network_.results, edge, "from-layer");
    }
    for (const Attributes& entry : body_.inputs) add_input(entry);
    require(operands_.count != nullptr, "it has no sliced input");
    const formats::LoopResults last = formats::add_loop(
        op_.builder(), operands_, [&](const formats::Iteration& step) { return iterate(step); });
    Values outputs;
    auto sequence = last.collected.begin();
    for (const Attributes* entry : outputs_) {
      const std::optional<std::size_t> carried = carried_place(*entry);
      outputs.push_back(carried ? last.carried[*carried] : join(*entry, *sequence++));
    }
    return outputs;
  }

 private:
  /// Where a parameter gets its value from.
  struct Feed {
    const Attributes* entry = nullptr;
    std::optional<std::size_t> result = {};  ///< Of the iteration before.
    std::optional<Slicing> slicing = {};
    std::size_t place =
        0;  ///< Among the carried values if it has a result, or else the invariants.
  };

  static bool is_index(const Attributes& entry) {
    return entry.text("purpose", "") == "current_iteration";
  }

  void add_input(const Attributes& entry) {
    Builder& builder = op_.builder();
    Feed& feed = feeds_[inner_place(network_.parameters, entry)];
    // The index may have an entry as an ordinary input too.
    if (is_index(entry) && feed.entry) feed = {};
    require(!feed.entry || is_index(*feed.entry), "its port map names a parameter twice");
    if (feed.entry) return;
    feed.entry = &entry;
    if (is_index(entry)) return feed.result.reset();
    Value* x = op_.input(outer_place(op_, entry));
    Values& list = feed.result ? operands_.carried : operands_.invariants;
    feed.place = list.size();
    list.push_back(x);
    if (feed.result) carried_results_.push_back(*feed.result);
    if (feed.result || !entry.has("axis")) return;
    Value* count = feed.slicing.emplace(entry, x).count(builder, x);
    operands_.count = operands_.count
                          ? ops::binary(builder, BinaryFunction::kMinimum, operands_.count, count)
                          : count;
  }

  Value* value_of(std::size_t parameter, const formats::Iteration& step) const {
    const Feed& feed = feeds_[parameter];
    if (!feed.entry) return nullptr;
    if (is_index(*feed.entry)) {
      const Attributes& declared = network_.parameters[parameter].attributes;
      Value* index =
          formats::cast(step.builder, step.index, to_dtype(declared.text("element_type")));
      return declared.shape("shape").value_or(Shape()).empty()
                 ? index
                 : formats::flatten(step.builder, index);
    }
    if (feed.result) return step.carried[feed.place];
    Value* x = step.invariants[feed.place];
    return feed.slicing ? feed.slicing->part(step.builder, x, step.index) : x;
  }

  /// The carried value that an output is the last of, if there is one.
  std::optional<std::size_t> carried_place(const Attributes& output) const {
    const auto found = std::ranges::find(carried_results_, inner_place(network_.results, output));
    if (output.has("axis") || found == carried_results_.end()) return std::nullopt;
    return found - carried_results_.begin();
  }

  formats::LoopResults iterate(const formats::Iteration& step) {
    Values given;
    for (std::size_t i = 0; i < feeds_.size(); ++i) given.push_back(value_of(i, step));
    const Values results = import_with(op_, body_, step.builder, given);
    formats::LoopResults next;
    for (const std::size_t place : carried_results_) next.carried.push_back(results[place]);
    for (const Attributes* entry : outputs_) {
      if (!carried_place(*entry))
        next.collected.push_back(results[inner_place(network_.results, *entry)]);
    }
    for (const Attributes& entry : body_.outputs) {
      if (entry.text("purpose", "") == "execution_condition")
        next.condition = results[inner_place(network_.results, entry)];
    }
    can_stop_early_ = next.condition && sole_number(next.condition) != 1;
    return next;
  }

  /// Joins what the iterations gave along the entry's axis. Without an axis, it is the last.
  Value* join(const Attributes& entry, Value* sequence) const {
    Builder& builder = op_.builder();
    if (!entry.has("axis"))
      return builder.add(ops::SequenceAt{}, {sequence, ops::scalar(builder, -1, {DType::kInt64})});
    const Type& part = sequence->type();
    ops::JoinSequence join{.axis = entry.integer("axis"),
                           .reverses = entry.integer("stride", 1) < 0};
    if (!part.has_rank) return builder.add(std::move(join), {sequence});
    const int axis = ops::resolve_axis(join.axis, part.rank());
    if (!part.shape[axis].is_constant()) return builder.add(std::move(join), {sequence});

    // Stacking, unlike joining, knows the result's size and allows for no iterations.
    Shape absent = to_shape(part.shape);
    std::ranges::replace(absent, -1, 0);
    join.axis = axis;
    join.adds_axis = true;
    join.absent = TensorType{part.dtype(), std::move(absent)};
    const bool starts = !operands_.condition || sole_number(operands_.condition) == 1;
    if (starts && !can_stop_early_ && operands_.count->constant())
      join.count = formats::constant_integer(operands_.count, "trip count");
    Value* stacked = builder.add(std::move(join), {sequence});
    Dims sizes = ops::axis_sizes(stacked);
    sizes[axis] = sizes[axis] * sizes[axis + 1];
    sizes.erase(sizes.begin() + axis + 1);
    return ops::reshape(builder, stacked, sizes);
  }

  Operator& op_;
  const Body& body_;
  const Network& network_;
  std::vector<Feed> feeds_;  // For each parameter.
  std::vector<const Attributes*> outputs_;
  std::vector<std::size_t> carried_results_;  // For each carried value.
  formats::LoopOperands operands_;
  bool can_stop_early_ = false;
};

Results loop(Operator& op) {
  Builder& builder = op.builder();
  Value* count = ops::reshape(builder, op.indices(0), {});
  // A negative count is no limit.
  Value* endless =
      builder.constant(make_tensor(Integers{std::numeric_limits<std::int64_t>::max()}, {}));
  Value* is_open = formats::compare_with_number(builder, formats::Relation::kLess, count, 0);
  return LoopImporter(op).run(formats::select(builder, is_open, endless, count), op.input(1));
}

Results tensor_iterator(Operator& op) { return LoopImporter(op).run(nullptr, nullptr); }

constexpr Rule kRules[] = {{"If", if_else}, {"Loop", loop}, {"TensorIterator", tensor_iterator}};

}  // namespace

std::span<const Rule> control_flow_rules() { return kRules; }

}  // namespace sanderling::openvino
