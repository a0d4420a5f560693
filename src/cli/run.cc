#include <sanderling/tensor_file.h>

#include <algorithm>
#include <utility>

#include "cli/destinations.h"
#include "cli/input_arguments.h"
#include "cli/interrupt.h"
#include "cli/json.h"
#include "cli/model_arguments.h"
#include "cli/session_arguments.h"
#include "cli/stopwatch.h"

namespace sanderling::cli {
namespace {

template <typename T>
std::string first_values(const Tensor& tensor) {
  constexpr std::size_t kShown = 6;
  const std::span<const T> shown = tensor.values<T>().first(std::min(kShown, tensor.size()));
  const std::string_view more = tensor.size() > kShown ? " ..." : "";
  if constexpr (std::is_floating_point_v<T>) {
    return fmt::format("{:.6g}{}", fmt::join(shown, " "), more);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return shown.empty() ? "" : fmt::format("\"{}\"{}", fmt::join(shown, "\" \""), more);
  } else {
    return fmt::format("{}{}", fmt::join(shown, " "), more);
  }
}

/// Empty unless the tensor has one of the types.
template <typename... Types>
std::string preview(const Tensor& tensor) {
  return (... + (tensor.dtype() == dtype_of<Types>() ? first_values<Types>(tensor) : ""));
}

/// What is printed of a tensor. Captured ones are too many to keep whole.
struct Summary {
  std::string name;
  TensorType type;
  std::string first_values;
  std::string source = {};
  bool recomputed = false;
};

Summary summarize(const std::string& name, const Tensor& tensor) {
  return {name,
          {tensor.dtype(), tensor.shape()},
          preview<float, double, std::int8_t, std::uint8_t, std::int16_t, std::int32_t,
                  std::int64_t, bool, std::string>(tensor)};
}

Summary summarize(const TensorEvent& event) {
  Summary summary = summarize(event.name, event.tensor);
  if (event.occurrence > 1) summary.name += fmt::format("#{}", event.occurrence);
  summary.source = event.source.name;
  summary.recomputed = event.recomputed;
  return summary;
}

void print_as_text(const Outputs& outputs, const std::vector<Summary>& captured) {
  std::vector<std::vector<std::string>> rows;
  const auto add_row = [&](const Summary& tensor) {
    rows.push_back({tensor.name + (tensor.recomputed ? " (recomputed)" : ""),
                    type_text(tensor.type.dtype, tensor.type.shape), tensor.first_values});
  };
  for (const auto& [name, tensor] : outputs) add_row(summarize(name, tensor));
  print_table("<<<", std::exchange(rows, {}));
  std::ranges::for_each(captured, add_row);
  if (!rows.empty()) print("\nCaptured\n" + format_table("<<<", rows));
}

void print_as_json(const Outputs& outputs, const std::vector<Summary>& captured,
                   double milliseconds) {
  Json list = Json::array();
  for (const auto& [name, tensor] : outputs) {
    list.push_back(
        {{"name", name}, {"dtype", to_string(tensor.dtype())}, {"shape", tensor.shape()}});
    if (tensor.dtype() != DType::kString) continue;
    const std::span<const std::string> strings = tensor.values<std::string>();
    list.back()["values"] = std::vector(strings.begin(), strings.end());
  }
  Json result = {{"outputs", list}, {"run_ms", milliseconds}};
  for (const Summary& tensor : captured) {
    result["captured"].push_back({{"name", tensor.name},
                                  {"dtype", to_string(tensor.type.dtype)},
                                  {"shape", tensor.type.shape},
                                  {"operator", tensor.source},
                                  {"recomputed", tensor.recomputed}});
  }
  print_json(result);
}

class Run : public Command {
 public:
  Usage usage() override {
    return {
        "run",
        "Run a model once, from .npy files to an .npz file",
        model_.around(
            {inputs_.signature_argument(),
             inputs_.file_argument(),
             inputs_.shape_argument(),
             {"--output", &output_, "FILE.npz",
              "Where to save the outputs and the captured tensors"},
             {"--select", &selected_, "NAME", "An output to keep, in order (default: all)"},
             {"--capture", &captured_, "PATTERN",
              "An inner tensor or operator, or a glob: '*' is all"},
             {"--check-finite", &checks_finite_, "",
              "Fail at the first NaN or infinity, naming its operator"},
             model_.symbols_argument(),
             session_.state_argument(),
             {"--save-state", &saved_state_, "FILE", "Save the variables after the run"},
             session_.folder_argument(),
             session_.memory_argument()}),
        {"model.onnx --input image=image.npy --output scores.npz",
         "model.tflite --signature encode --input x=x.npy --input mask=mask.npy",
         "model.tflite --signature save --input checkpoint_path=weights.ckpt",
         "model.tflite --input x=x.npy --load-state old.safetensors --save-state new.safetensors",
         "model.onnx --input image=image.npy --capture '*' --output tensors.npz",
         "model.onnx --timeout 50ms"}};
  }

  ExitStatus run() override {
    RunOptions options = model_.run_options(inputs_.signature);
    options.outputs = selected_;
    options.check_finite = checks_finite_;
    options.capture = captured_;
    if (!captured_.empty()) options.capture_file = output_;
    std::vector<Summary> captured;
    options.sink.on_tensor = [&](const TensorEvent& event) {
      captured.push_back(summarize(event));
    };
    const Model model = model_.load();
    check_destinations(model.signature(inputs_.signature));
    Session session = session_.open(model);
    const std::vector<NamedTensor> tensors = inputs_.tensors(model);
    const GentleInterrupts gentle;
    const Stopwatch stopwatch;
    const Outputs outputs = session.run(views_of(tensors), options);
    const double milliseconds = stopwatch.milliseconds();
    if (!output_.empty() && captured_.empty()) save_npz(output_, {outputs.begin(), outputs.end()});
    if (!saved_state_.empty()) session.save_state(saved_state_);
    if (model_.json) {
      print_as_json(outputs, captured, milliseconds);
    } else {
      print_as_text(outputs, captured);
    }
    return ExitStatus::kDone;
  }

 private:
  /// Catches slips before a run that may be long.
  void check_destinations(const Signature& signature) const {
    if (!output_.empty() && captured_.empty() && signature.outputs.empty()) {
      refuse("cannot write '{}': '{}' has no outputs", output_, signature.key);
    }
    if (is_same_file(output_, saved_state_) || is_same_file(output_, session_.state)) {
      refuse("cannot write '{}': it is the file of the state", output_);
    }
    for (const std::string& path : {output_, saved_state_}) {
      if (path.empty()) continue;
      check_destination(path, model_.path, {model_.debug_symbols});
      if (inputs_.reads(signature, path)) refuse("cannot write '{}': it is an input", path);
    }
  }

  ModelArguments model_;
  InputArguments inputs_;
  SessionArguments session_;
  std::vector<std::string> selected_;
  std::vector<std::string> captured_;
  bool checks_finite_ = false;
  std::string output_;
  std::string saved_state_;
};

}  // namespace

std::unique_ptr<Command> make_run() { return std::make_unique<Run>(); }

}  // namespace sanderling::cli
