#include "runtime/observe/segment.h"

#include <algorithm>
#include <memory>
#include <set>

#include "base/error.h"
#include "graph/copy.h"
#include "runtime/compiler.h"

namespace sanderling {

const SourceOperator* source_of(const Graph& imported, const Value& value) {
  const Node* node = value.producer;
  while (node && node->sources == Sources::kNone)
    node = node->input(0) ? node->input(0)->producer : nullptr;
  return node ? imported.provenance->list({node->sources}).back() : nullptr;
}

Segment::Segment(const Graph& imported, std::vector<const Value*> outputs,
                 const std::function<bool(const Value&)>& is_given)
    : imported_(&imported), outputs_(std::move(outputs)) {
  std::set<const Value*> seen(outputs_.begin(), outputs_.end());
  std::set<const Node*> found;
  for (std::vector pending = outputs_; !pending.empty();) {
    const Node* node = pending.back()->producer;
    pending.pop_back();
    if (!node || !node->regions.empty() || node->op.has_effects()) can_run_ = false;
    if (!node || !found.insert(node).second) continue;
    for (const Value* input : node->inputs) {
      if (!input || input->constant() || !seen.insert(input).second) continue;
      (is_given(*input) ? inputs_ : pending).push_back(input);
    }
  }
  nodes_.assign(found.begin(), found.end());
  std::ranges::sort(nodes_, {}, [](const Node* node) { return node->output()->id; });
}

Variant Segment::copy_for(std::span<const Tensor> inputs) const {
  // Other Sessions read the Model's provenance without a lock, so this graph has its own.
  const auto graph = std::make_shared<Graph>(std::make_shared<Provenance>());
  Variant variant{graph};
  Copier copier(*graph);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Value& given = *inputs_[i];
    Value* twin = copier.input(real_type(given, inputs[i]));
    // Sizes must be constants here, as they were expressions there.
    std::optional<Tensor>& sizes = variant.revealed.emplace_back();
    if (given.fact.contents) twin = copier.constant(sizes.emplace(Tensor::copy_of(inputs[i])));
    copier.substitute(given, twin);
  }
  for (const Node* node : nodes_) {
    Node copy = *node;
    if (replacement_ && replacement_->first == node) copy.op = replacement_->second;
    for (const SourceOperator* source : imported_->provenance->list({node->sources}))
      copy.sources = graph->provenance->add(*source);
    copier.copy(copy);
  }
  for (const Value* output : outputs_) copier.output(copier.twin(*output));
  return variant;
}

std::vector<Tensor> Segment::run(std::span<const Tensor> inputs, const Environment& environment,
                                 const Stop& stop) {
  ensure(can_run_, "a segment that runs has no effects");
  Executor* executor = executors_.find(inputs);
  if (!executor) {
    const auto copy = [&] { return copy_for(inputs); };
    executor = &executors_.add(
        Variants().find(inputs, environment.compiler->for_parts(), copy, stop), environment);
  }
  const std::span<const Tensor> shared = executor->run(inputs, stop);
  std::vector<Tensor> results(shared.begin(), shared.end());
  executor->drop_results();
  std::vector<Tensor*> tensors;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (outputs_[i]->type().kind == ValueKind::kTensor) tensors.push_back(&results[i]);
  }
  environment.memory->hand_over(tensors, stop);
  return results;
}

}  // namespace sanderling
