#include "pipeline/wiring.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "pipeline/config_checks.h"
#include "runtime/signature.h"

namespace sanderling::pipelines {
namespace {

std::string describe_port(const TensorInfo& info) {
  std::string text = fmt::format("{}{}", to_string(info.dtype),
                                 info.has_rank ? sanderling::to_string(info.shape) : "");
  if (info.quantization && info.quantization->scales.size() == 1) {
    text += fmt::format(" with scale {:g} and zero point {}", info.quantization->scales[0],
                        info.quantization->zero_points[0]);
  }
  return text;
}

/// What a tensor must be to suit both. Throws if none can.
TensorInfo unite(TensorInfo known, const TensorInfo& wanted, const std::string& source) {
  const auto refuse = [&](ErrorCode code) {
    fail(code, "it takes {}, but {} {}", describe_port(wanted), source, describe_port(known));
  };
  if (known.dtype != wanted.dtype ||
      (known.quantization && wanted.quantization && known.quantization != wanted.quantization))
    refuse(ErrorCode::kWrongType);
  if (!wanted.has_rank) return known;
  if (!known.has_rank) return with_shape(known, wanted.shape);
  if (known.shape.size() != wanted.shape.size()) refuse(ErrorCode::kWrongShape);
  Shape shape = known.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) shape[axis] = wanted.shape[axis];
    if (wanted.shape[axis] >= 0 && shape[axis] != wanted.shape[axis])
      refuse(ErrorCode::kWrongShape);
  }
  return shape == known.shape ? known : with_shape(known, shape);
}

class Wirer {
 public:
  Wirer(PipelineConfig& config, const StageModels& models) : config_(config), models_(models) {}

  Wiring run() {
    for (std::size_t stage = 0; stage < config_.stages.size(); ++stage) add_stage(stage);
    for (PipelineOutput& output : config_.outputs) {
      with_context([&] { add_output(output); },
                   [&] { return fmt::format("output '{}' of the pipeline", output.name); });
    }
    return std::move(wiring_);
  }

 private:
  /// A slot that is being read, and what is known of its tensor.
  struct Tap {
    std::size_t slot;
    std::optional<TensorInfo> info;
  };

  const Signature* signature_of(std::size_t stage) const {
    return models_[stage] ? &models_[stage]->signature(config_.stages[stage].signature) : nullptr;
  }

  void add_stage(std::size_t index) {
    Stage& stage = config_.stages[index];
    wiring_.stages.push_back({stage.name});
    for (auto& input : stage.inputs) {
      with_context(
          [&] { connect(index, input.first, input.second); },
          [&] { return fmt::format("input '{}' of stage '{}'", input.first, stage.name); });
    }
    if (!signature_of(index)) return;
    for (const TensorInfo& input : signature_of(index)->inputs) {
      if (stage.inputs.contains(input.name)) continue;
      fail(ErrorCode::kMissingInput, "input '{}' of stage '{}' is not connected", input.name,
           stage.name);
    }
  }

  void connect(std::size_t stage, const std::string& name, Endpoint& source) {
    const Signature* signature = signature_of(stage);
    const TensorInfo* wanted =
        signature ? &signature->inputs[input_index(*signature, name)] : nullptr;
    const Tap tap = source.stage.empty() ? tap_input(source.tensor) : tap_stage(source);
    wiring_.stages[stage].inputs.push_back(
        {name, tap.slot, !source.stage.empty() && models_[stage_index(config_, source.stage)]});
    if (source.stage.empty()) {
      PipelinePort& port = *std::ranges::find(wiring_.inputs, source.tensor, &PipelinePort::name);
      port.endpoints.push_back({config_.stages[stage].name, name});
      if (!wanted) return;
      const std::string other = fmt::format("another stage takes '{}' as", port.name);
      port.info = port.info ? unite(*port.info, *wanted, other) : *wanted;
      port.info->name = port.name;
      return;
    }
    if (wanted && tap.info)
      unite(*tap.info, *wanted, fmt::format("'{}' of stage '{}' is", source.tensor, source.stage));
    std::vector<std::size_t>& followers =
        wiring_.stages[stage_index(config_, source.stage)].followers;
    if (!followers.empty() && followers.back() == stage) return;
    followers.push_back(stage);
    ++wiring_.stages[stage].feeders;
  }

  void add_output(PipelineOutput& output) {
    Endpoint& source = output.source;
    Tap tap = source.stage.empty() ? tap_input(source.tensor) : tap_stage(source);
    if (tap.info) tap.info->name = output.name;
    wiring_.outputs.push_back({output.name, {source}, tap.info});
    wiring_.output_slots.push_back(tap.slot);
  }

  /// The slot, and whether it is new.
  std::pair<std::size_t, bool> read_slot(const Endpoint& source) {
    const auto [entry, is_new] = slots_.try_emplace({source.stage, source.tensor}, slots_.size());
    wiring_.readers.resize(slots_.size());
    ++wiring_.readers[entry->second];
    return {entry->second, is_new};
  }

  Tap tap_input(const std::string& name) {
    const auto [slot, is_new] = read_slot({{}, name});
    if (is_new) {
      wiring_.inputs.push_back({name});
      wiring_.input_slots.push_back(slot);
    }
    return {slot, std::ranges::find(wiring_.inputs, name, &PipelinePort::name)->info};
  }

  Tap tap_stage(Endpoint& source) {
    const std::size_t stage = stage_index(config_, source.stage);
    const std::optional<TensorInfo> info =
        with_context([&] { return find_output(stage, source.tensor); },
                     [&] { return fmt::format("in stage '{}'", source.stage); });
    if (info) source.tensor = info->name;
    const auto [slot, is_new] = read_slot(source);
    if (is_new) wiring_.stages[stage].outputs.push_back({source.tensor, slot});
    return {slot, info};
  }

  /// Empty for a function's.
  std::optional<TensorInfo> find_output(std::size_t stage, const std::string& name) const {
    const Signature* signature = signature_of(stage);
    if (!signature) {
      const std::vector<std::string>& names = config_.stages[stage].outputs;
      if (names.empty() || std::ranges::count(names, name) > 0) return std::nullopt;
      fail(ErrorCode::kUnknownName, "there is no output named '{}'; the outputs are '{}'", name,
           fmt::to_string(fmt::join(names, "', '")));
    }
    const std::vector<TensorInfo>& outputs = signature->outputs;
    if (std::ranges::count(outputs, name, &TensorInfo::name) == 0) {
      for (std::size_t place = 0; place < outputs.size(); ++place) {
        if (name == fmt::format("#{}", place)) return outputs[place];
      }
    }
    return outputs[output_index(*signature, name)];
  }

  PipelineConfig& config_;
  const StageModels& models_;
  Wiring wiring_;
  std::map<std::pair<std::string, std::string>, std::size_t> slots_;
};

}  // namespace

Wiring Wiring::of(PipelineConfig& config, const StageModels& models) {
  return Wirer(config, models).run();
}

std::vector<Tensor> Wiring::accept(Tensors given) const {
  for (const auto& [name, tensor] : given) {
    if (std::ranges::find(inputs, name, &PipelinePort::name) != inputs.end()) continue;
    fail(ErrorCode::kUnknownName, "the pipeline has no input named '{}'; its inputs are {}", name,
         quote_names(inputs, &PipelinePort::name));
  }
  std::vector<Tensor> slots(readers.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto found = given.find(inputs[i].name);
    if (found == given.end())
      fail(ErrorCode::kMissingInput, "the pipeline's input '{}' was not given", inputs[i].name);
    Tensor& tensor = found->second;
    if (const std::optional<TensorInfo>& info = inputs[i].info) {
      check_input_type(*info, tensor.dtype());
      check_input_shape(*info, tensor.shape());
    }
    slots[input_slots[i]] = tensor.owner() ? std::move(tensor) : Tensor::copy_of(tensor);
  }
  return slots;
}

}  // namespace sanderling::pipelines
