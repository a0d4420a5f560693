#include "runtime/observe/capture.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/error.h"
#include "base/memory_budget.h"
#include "graph/elements.h"
#include "ops/walk.h"

namespace sanderling {
namespace {

template <typename Element>
void gather_walk(const TensorView& from, ops::StridedWalk walk, Tensor& to, const Stop& stop) {
  Poller poller(stop);
  const std::byte* data = from.bytes().data();
  for (Element& element :
       std::span(reinterpret_cast<Element*>(to.mutable_bytes().data()), to.size())) {
    if constexpr (std::is_arithmetic_v<Element>) {
      element = load_unaligned<Element>(data, walk.next());
    } else {
      element = reinterpret_cast<const Element*>(data)[walk.next()];
    }
    poller.poll();
  }
}

/// Passes hold int8 as uint8, and 16-bit floats as float32.
Tensor in_source_type(Tensor held, DType dtype, const Stop& stop) {
  Tensor result = allocate_tensor(dtype, held.shape());
  if (is_8_bit(dtype)) {
    std::ranges::transform(held.bytes(), result.mutable_bytes().begin(),
                           [](std::byte bits) { return bits ^ std::byte{0x80}; });
    return result;
  }
  Writer writer(result);
  Poller poller(stop);
  std::int64_t index = 0;
  for (const float number : held.values<float>()) {
    writer.set_real(index++, number);
    poller.poll();
  }
  return result;
}

Tensor as_imported(const Tensor& held, const Value& holder, const Origin& origin,
                   const Stop& stop) {
  if (holder.type().kind != ValueKind::kTensor) return held;
  Tensor tensor = permuted(held, origin.permutation, stop);
  const DType dtype = origin.value->dtype();
  return holder.dtype() == dtype ? tensor : in_source_type(std::move(tensor), dtype, stop);
}

CapturePlan& plan_for(const Program& program, const Selection& selection,
                      std::unique_ptr<CapturePlan>& plan) {
  if (!plan || plan->patterns != selection.patterns())
    plan = std::make_unique<CapturePlan>(program, selection);
  return *plan;
}

}  // namespace

Tensor permuted(const TensorView& tensor, const Permutation& permutation, const Stop& stop) {
  if (permutation.empty()) return copy_of(tensor, stop);
  const Integers strides = strides_of(tensor.shape());
  Shape shape(permutation.size());
  ops::StridedWalk walk;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    shape[axis] = tensor.shape()[permutation[axis]];
    walk.add_outer_axis(shape[axis], strides[permutation[axis]]);
  }
  Tensor result = allocate_tensor(tensor.dtype(), std::move(shape));
  switch (element_size(tensor.dtype())) {
    case 1: gather_walk<std::uint8_t>(tensor, walk, result, stop); break;
    case 2: gather_walk<std::uint16_t>(tensor, walk, result, stop); break;
    case 4: gather_walk<std::uint32_t>(tensor, walk, result, stop); break;
    case 8: gather_walk<std::uint64_t>(tensor, walk, result, stop); break;
    default: gather_walk<std::string>(tensor, walk, result, stop);
  }
  return result;
}

Capture::Capture(Selection selection, Receiver& receiver, Environment side,
                 std::int64_t memory_limit, const Stop& stop)
    : selection_(std::move(selection)),
      receiver_(receiver),
      side_(std::move(side)),
      side_budget_(std::make_shared<MemoryBudget>(memory_limit, [] {})),
      stop_(stop) {}

void Capture::allow_name(const std::string& name) {
  for (const std::size_t place : selection_.match(name)) matched_.insert(place);
}

void Capture::check_patterns() const {
  for (std::size_t place = 0; place < selection_.patterns().size(); ++place) {
    if (matched_.contains(place) || selection_.patterns()[place] == "*") continue;
    fail(ErrorCode::kUnknownName,
         "cannot capture '{}': no tensor or operator has that name or path; '*' captures them all",
         selection_.patterns()[place]);
  }
}

Capture::Frame::Frame(Capture& capture, const Program& program, std::unique_ptr<CapturePlan>& plan,
                      const std::shared_ptr<const void>& owner)
    : capture_(capture),
      imported_(*program.graph->imported),
      plan_(plan_for(program, capture.selection_, plan)) {
  capture.matched_.insert(plan_.matched.begin(), plan_.matched.end());
  if (capture.open_.empty() && !plan_.has_deferred) capture.check_patterns();
  capture.open_.reserve(capture.open_.size() + 1);
  is_open_ = capture.receiver_.enter(imported_, owner);
  capture.open_.push_back(&plan_);
}

Capture::Frame::~Frame() {
  capture_.open_.pop_back();
  if (is_open_) capture_.receiver_.leave();
}

void Capture::Frame::begin() {
  if (!is_open_) return;
  const ScopedBudget no_budget(nullptr);
  for (const Segment& segment : plan_.segments) {
    if (segment.inputs().empty()) ready_.push_back(missing_.size());
    missing_.push_back(segment.inputs().size());
  }
  for (const Value* value : plan_.constants)
    arrive(*value, copy_of(*value->constant(), capture_.stop_), false);
  recompute();
}

void Capture::Frame::offer(const Value& held, const Tensor& tensor) {
  if (!needs(held)) return;
  const ScopedBudget no_budget(nullptr);
  for (const Origin& origin : plan_.holdings[held.id])
    arrive(*origin.value, as_imported(tensor, held, origin, capture_.stop_), false);
  recompute();
}

void Capture::Frame::arrive(const Value& value, Tensor tensor, bool recomputed) {
  const bool is_given = plan_.is_wanted[value.id] && !is_from_outside(value);
  if (const std::vector<std::size_t>& readers = plan_.readers[value.id]; !readers.empty()) {
    kept_[&value] = {is_given ? copy_of(tensor, capture_.stop_) : tensor, readers.size()};
    for (const std::size_t reader : readers) {
      if (--missing_[reader] == 0) ready_.push_back(reader);
    }
  }
  if (is_given) capture_.receiver_.receive(imported_, value, std::move(tensor), recomputed);
}

void Capture::Frame::recompute() {
  for (; !ready_.empty(); ready_.pop_front()) {
    Segment& segment = plan_.segments[ready_.front()];
    std::vector<Tensor> inputs;
    for (const Value* input : segment.inputs()) {
      Kept& kept = kept_.at(input);
      inputs.push_back(kept.tensor);
      if (--kept.readers == 0) kept_.erase(input);
    }
    std::vector<Tensor> results = [&] {
      const ScopedBudget budget(capture_.side_budget_);
      return segment.run(inputs, capture_.side_, capture_.stop_);
    }();
    if (inputs.empty()) segment.trim();  // It would hold a whole widened weight.
    for (std::size_t i = 0; i < results.size(); ++i)
      arrive(*segment.outputs()[i], std::move(results[i]), true);
  }
}

/// An inner graph is handed what it reads of the graphs around it, under the same names.
bool Capture::Frame::is_from_outside(const Value& value) const {
  const std::span outer = std::span(capture_.open_).first(capture_.open_.size() - 1);
  return !value.producer && std::ranges::any_of(outer, [&](const CapturePlan* plan) {
    return plan->names.contains(value.name);
  });
}

}  // namespace sanderling
