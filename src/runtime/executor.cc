// The course of a run, and the instructions that no binding can plan. executor_steps.cc and
// executor_watching.cc have the rest.
#include "runtime/executor.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "graph/evaluate.h"

namespace sanderling {
namespace {

/// Passes have relied on what the type promises, so a tensor from elsewhere is held to it.
void require_conforming(const Tensor& tensor, const Value& value, const char* role,
                        std::size_t index) {
  if (conforms(tensor, value.type())) return;
  fail(tensor.dtype() == value.dtype() ? ErrorCode::kWrongShape : ErrorCode::kWrongType,
       "{} {} is {}{}, not {}", role, index, to_string(tensor.dtype()), to_string(tensor.shape()),
       to_string(value.type()));
}

}  // namespace

class Executor::NodeHost : public Host {
 public:
  NodeHost(Executor& owner, const Instruction& instruction, const Stop& stop)
      : owner_(owner), instruction_(instruction), stop_(stop), inner_(owner.environment_) {
    ++inner_.depth;
  }
  NodeHost(const NodeHost&) = delete;
  NodeHost& operator=(const NodeHost&) = delete;
  ~NodeHost() override {
    if (deferred_) deferred_->drop_results();
    for (const Program& region : instruction_.regions) {
      const auto found = owner_.regions_.find(&region);
      if (found != owner_.regions_.end() && found->second) found->second->drop_results();
    }
  }

  std::span<const Tensor> run_region(int index, std::span<const Tensor> inputs) override {
    const Program& region = instruction_.regions[index];
    std::unique_ptr<Executor>& executor = owner_.regions_[&region];
    if (!executor) executor = std::make_unique<Executor>(region, inner_);
    return executor->run(inputs, stop_);
  }

  std::span<const Tensor> run_deferred(std::span<const Tensor> inputs) override {
    VariantExecutors& executors = owner_.deferred_[&instruction_];
    deferred_ = executors.find(inputs);
    if (!deferred_) {
      const auto import = [&] { return import_deferred(*instruction_.node, inputs, stop_); };
      deferred_ = &executors.add(
          instruction_.variants->find(inputs, *inner_.compiler, import, stop_), inner_);
    }
    return deferred_->run(inputs, stop_);
  }

  Effects& effects() override { return *inner_.effects; }

 private:
  Executor& owner_;
  const Instruction& instruction_;
  const Stop& stop_;
  Environment inner_;
  Executor* deferred_ = nullptr;
};

Executor::Executor(const Program& program, const Environment& environment)
    : program_(program),
      environment_(environment),
      live_(program.graph->values.size()),
      results_(program.graph->outputs.size()) {
  if (environment.depth > kMaxNesting) {
    fail(ErrorCode::kLimitExceeded, "subgraphs are nested above the limit of {}", kMaxNesting);
  }
}

Executor::~Executor() {
  for (const Value& value : program_.graph->values) environment_.memory->forget(value);
}

std::span<Tensor> Executor::run(std::span<const Tensor> inputs, const Stop& stop,
                                Destinations destinations) {
  stop.check();
  destinations_ = destinations;
  const Graph& graph = *program_.graph;
  try {
    take_inputs(inputs);
    drop_results();
    is_watched() ? run_watched(stop) : run_instructions(stop);
    for (std::size_t i = 0; i < results_.size(); ++i) results_[i] = tensor_of(*graph.outputs[i]);
  } catch (...) {
    drop_live();
    throw;
  }
  for (const Value* value : graph.outputs) clear(live_[value->id]);
  for (const Value* value : graph.inputs) clear(live_[value->id]);
  return results_;
}

void Executor::drop_results() { std::ranges::for_each(results_, clear); }

void Executor::drop_live() {
  std::ranges::for_each(live_, clear);
  std::ranges::for_each(operands_, clear);
}

std::size_t Executor::binding_count() const {
  std::size_t count = 0;
  for (const auto& [begin, bindings] : bindings_) count += bindings.size();
  return count;
}

void Executor::take_inputs(std::span<const Tensor> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Value& value = *program_.graph->inputs[i];
    require_conforming(inputs[i], value, "a subgraph's input", i);
    live_[value.id] = inputs[i];
  }
}

void Executor::run_instructions(const Stop& stop) {
  for (int next = 0; next < std::ssize(program_.instructions);) {
    const Node& node = *program_.instructions[next].node;
    if (node.op.allocates_outputs()) {
      run_unplanned(next++, stop);
      continue;
    }
    const Binding& binding = find_binding(next, stop);
    run_binding(binding, stop);
    next = binding.end;
  }
}

void Executor::run_unplanned(int index, const Stop& stop) {
  const Node& node = *program_.instructions[index].node;
  const std::span<Tensor> operands = operand_list(node.inputs.size() + node.outputs.size());
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i]) operands[i] = tensor_of(*node.inputs[i]);
  }
  for (const Value* input : node.inputs) {
    if (input && program_.last_use[input->id] == index) clear(live_[input->id]);
  }
  is_watched() ? run_watched_node(index, operands, stop) : run_node(index, operands, stop);
  std::ranges::for_each(operands, clear);
}

void Executor::run_node(int index, std::span<Tensor> operands, const Stop& stop) {
  const Instruction& instruction = program_.instructions[index];
  const Node& node = *instruction.node;
  const std::span<Tensor> outputs = operands.last(node.outputs.size());
  const auto run = [&] {
    NodeHost host(*this, instruction, stop);
    EvalContext context(node, operands.first(node.inputs.size()), outputs, stop, &host);
    node.op.reference(context);
    stop.check();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Value& output = *node.outputs[i];
      require_conforming(outputs[i], output, "output", i);
      if (program_.last_use[output.id] > index) live_[output.id] = outputs[i];
    }
  };
  with_context(run, [&] { return describe(*program_.graph, node); });
}

const Tensor& Executor::tensor_of(const Value& value) const {
  return value.producer || value.is_input ? live_[value.id] : *value.constant();
}

std::span<Tensor> Executor::operand_list(std::size_t count) {
  if (operands_.size() < count) operands_.resize(count);
  return std::span(operands_).first(count);
}

Executor* VariantExecutors::find(std::span<const Tensor> inputs) {
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.variant->suits(inputs); });
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return found->executor.get();
}

Executor& VariantExecutors::add(std::shared_ptr<const Variant> variant, Environment environment) {
  environment.variant = variant;
  auto executor = std::make_unique<Executor>(variant->program, environment);
  entries_.push_front({std::move(variant), std::move(executor)});
  if (entries_.size() > Variants::kMaxVariants) entries_.pop_back();
  return *entries_.front().executor;
}

}  // namespace sanderling
