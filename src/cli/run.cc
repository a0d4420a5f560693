#include <sanderling/tensor_file.h>

#include <algorithm>
#include <filesystem>

#include "cli/input_arguments.h"
#include "cli/interrupt.h"
#include "cli/json.h"
#include "cli/model_arguments.h"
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
  } else {
    return fmt::format("{}{}", fmt::join(shown, " "), more);
  }
}

/// Empty unless the tensor has one of the types.
template <typename... Types>
std::string preview(const Tensor& tensor) {
  return (... + (tensor.dtype() == dtype_of<Types>() ? first_values<Types>(tensor) : ""));
}

void print_as_text(const Outputs& outputs) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, tensor] : outputs) {
    rows.push_back({name, type_text(tensor.dtype(), tensor.shape()),
                    preview<float, double, std::int8_t, std::uint8_t, std::int16_t, std::int32_t,
                            std::int64_t, bool>(tensor)});
  }
  print_table("<<<", rows);
}

void print_as_json(const Outputs& outputs, double milliseconds) {
  Json list = Json::array();
  for (const auto& [name, tensor] : outputs) {
    list.push_back(
        {{"name", name}, {"dtype", to_string(tensor.dtype())}, {"shape", tensor.shape()}});
  }
  print_json({{"outputs", list}, {"run_ms", milliseconds}});
}

class Run : public Command {
 public:
  Usage usage() override {
    return {"run",
            "Run a model once, from .npy files to an .npz file",
            model_.around({inputs_.signature_argument(),
                           inputs_.file_argument(),
                           inputs_.shape_argument(),
                           {"--output", &output_, "FILE.npz", "Where to save the outputs"},
                           model_.timeout_argument()}),
            {"model.onnx --input image=image.npy --output scores.npz",
             "model.tflite --signature encode --input x=x.npy --input mask=mask.npy",
             "model.onnx --timeout 50ms"}};
  }

  ExitStatus run() override {
    const RunOptions options = model_.run_options(inputs_.signature);
    const Model model = model_.load();
    if (!output_.empty()) check_output_path();
    const std::vector<NamedTensor> tensors = inputs_.tensors(model);
    const GentleInterrupts gentle;
    const Stopwatch stopwatch;
    const Outputs outputs = model.session().run(views_of(tensors), options);
    const double milliseconds = stopwatch.milliseconds();
    if (!output_.empty()) save_npz(output_, {outputs.begin(), outputs.end()});
    if (model_.json) {
      print_as_json(outputs, milliseconds);
    } else {
      print_as_text(outputs);
    }
    return ExitStatus::kDone;
  }

 private:
  /// Catches slips before a run that may be long.
  void check_output_path() const {
    namespace fs = std::filesystem;
    std::error_code ignored;
    const fs::path folder = fs::path(output_).parent_path();
    if (!folder.empty() && !fs::is_directory(folder, ignored)) {
      refuse("cannot write '{}': there is no folder '{}'", output_, folder.string());
    }
    if (fs::is_directory(output_, ignored)) refuse("cannot write '{}': it is a folder", output_);
    if (fs::equivalent(output_, model_.path, ignored)) {
      refuse("cannot write '{}': it is the model", output_);
    }
  }

  ModelArguments model_;
  InputArguments inputs_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_run() { return std::make_unique<Run>(); }

}  // namespace sanderling::cli
