#include <sanderling/pipeline.h>

#include <algorithm>
#include <filesystem>

#include "cli/destinations.h"
#include "cli/input_arguments.h"
#include "cli/pipeline_graph.h"
#include "cli/terminal.h"
#include "cli/values.h"

namespace sanderling::cli {
namespace {

class PipelineSplit : public Command {
 public:
  Usage usage() override {
    return {"pipeline split",
            "Cut a model into stages, and write their pipeline.json",
            {{"MODEL", &model_, "", "A model file"},
             {"--stages", &stages_, "N", "This many, of equal measured cost"},
             {"--at", &options_.at, "TENSOR", "Or end a stage at this tensor"},
             {"--output", &output_, "FOLDER", "Where pipeline.json goes"},
             inputs_.signature_argument(),
             inputs_.shape_argument(),
             {"--precision", &options_.load.precision, "NAME", "For the stages: f32, or bf16"},
             {"--device", &options_.load.device, "NAME", "For the stages: cpu, or vulkan"},
             {"--threads", &threads_, "N", "For each stage (default: a fair share)"},
             {"--json", &json_, "", "Print JSON"}},
            {"resnet50.onnx --stages 2 --output parts/",
             "model.tflite --at block_6/add --output parts/"}};
  }

  ExitStatus run() override {
    if (output_.empty()) refuse("--output is required");
    if (stages_ == 0) refuse("--stages must be 1 or more");
    options_.stages = stages_.value_or(0);
    options_.signature = inputs_.signature;
    if (!inputs_.shapes.empty())
      options_.shapes =
          inputs_.shapes_by_name(load(model_, {.optimize = false}).signature(inputs_.signature));
    PipelineConfig config = split_model(model_, options_);
    for (Stage& stage : config.stages) stage.threads = threads_.value_or(0);
    const Pipeline pipeline(std::move(config));
    make_folder(output_);
    const std::filesystem::path path = std::filesystem::path(output_) / "pipeline.json";
    pipeline.save(path);
    std::ranges::for_each(pipeline.config().notices, print_notice);
    print(json_ ? pipeline_json(pipeline) : pipeline_text(path, pipeline));
    return ExitStatus::kDone;
  }

 private:
  std::string model_;
  std::optional<int> stages_;
  std::optional<int> threads_;
  std::string output_;
  InputArguments inputs_;
  SplitOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_pipeline_split() { return std::make_unique<PipelineSplit>(); }

}  // namespace sanderling::cli
