#include <sanderling/pipeline.h>
#include <sanderling/tensor_file.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>

#include "cli/destinations.h"
#include "cli/interrupt.h"
#include "cli/json.h"
#include "cli/model_arguments.h"
#include "cli/pipeline_items.h"
#include "cli/preprocess_arguments.h"
#include "cli/progress.h"
#include "cli/values.h"

namespace sanderling::cli {
namespace {

Json statistics_json(const PipelineStatistics& statistics, std::int64_t failed) {
  Json stages = Json::array();
  for (const StageStatistics& stage : statistics.stages) {
    stages.push_back({{"name", stage.name},
                      {"replicas", stage.replicas},
                      {"threads", stage.threads},
                      {"count", stage.count},
                      {"failed", stage.failed},
                      {"mean_ms", stage.mean_ms},
                      {"max_ms", stage.max_ms},
                      {"wait_ms", stage.wait_ms},
                      {"use", stage.use}});
  }
  return {{"completed", statistics.completed},
          {"failed", failed},
          {"seconds", statistics.seconds},
          {"latency_ms", statistics.latency_ms},
          {"bottleneck", statistics.bottleneck.empty() ? Json() : Json(statistics.bottleneck)},
          {"stages", stages}};
}

class PipelineRun : public Command {
 public:
  Usage usage() override {
    return {
        "pipeline run",
        "Stream files through a pipeline, and report on its stages",
        preprocess_.after(
            {{"CONFIG", &config_, "", "A pipeline file, its folder, or TVM's configuration"},
             {"FILES", &files_, "", "Images, .npy files, .npz files, or folders of them", true},
             {"--input", &inputs_, "NAME=PATH",
              "A .npy file for every item, or a folder with one for each"},
             {"--output", &output_, "FOLDER", "Write each item's outputs there, as an .npz file"},
             {"--repeat", &repeat_, "N", "Go through the items this many times"},
             {"--trace", &trace_, "FILE.json", "Write a trace that Perfetto opens"},
             {"--timeout", &timeout_, "TIME", "Stop an item that is inside longer: 50ms, 2s"},
             {"--threads", &threads_, "N", "For each replica of every model"},
             {"--precision", &precision_, "NAME", "For every model: f32, or bf16"},
             {"--device", &device_, "NAME", "For every model: cpu, or vulkan"},
             {"--cache", &cache_folder_, "FOLDER",
              "Keep packed weights there (default: $SANDERLING_CACHE)"},
             {"--json", &json_, "", "Print JSON"}}),
        {"pipeline.json frames/ --output results/ --trace trace.json",
         "parts/ photos/ --preset torchvision", "pipeline.json --input x=x.npy --repeat 1000"}};
  }

  ExitStatus run() override {
    if (repeat_ == 0) refuse("--repeat must be 1 or more");
    WaitOptions options = {.cancel = interrupt_token()};
    if (!timeout_.empty()) options.timeout = parse_duration("--timeout", timeout_);
    PipelineConfig config = read_pipeline(config_);
    const PipelineItems items(config, files_, inputs_);
    check_destination(trace_, config_, items.files());
    override_stages(config, items.image_input());
    Pipeline pipeline(std::move(config),
                      {.trace = !trace_.empty(),
                       .load = {.cache_folder = cache_folder_or_default(cache_folder_)}});
    std::ranges::for_each(pipeline.config().notices, print_notice);
    prepare_output(items);
    stream(pipeline, items, options);
    if (!trace_.empty()) write_file(trace_, pipeline.trace());
    const PipelineStatistics statistics = pipeline.statistics();
    print(json_ ? json_line(statistics_json(statistics, failed_)) : to_table(statistics));
    if (failed_ == 0) return ExitStatus::kDone;
    if (statistics.completed > 0) return ExitStatus::kSomeFailed;
    return timed_out_ == failed_ ? ExitStatus::kTimedOut : ExitStatus::kError;
  }

 private:
  /// A model that is fed images gets a Preprocess, unless its stage has one.
  void override_stages(PipelineConfig& config, const std::string& image_input) const {
    const Preprocess given = preprocess_.parse();
    if (image_input.empty() && given != Preprocess()) refuse("the options for images need images");
    for (Stage& stage : config.stages) {
      if (stage.model.empty()) continue;
      stage.threads = threads_.value_or(stage.threads);
      if (!precision_.empty()) stage.precision = precision_;
      if (!device_.empty()) stage.device = device_;
      for (const auto& [name, source] : stage.inputs) {
        if (image_input.empty() || source != Endpoint{{}, image_input}) continue;
        if (stage.preprocess && given == Preprocess()) continue;
        stage.preprocess = given;
        stage.preprocess->input = name;
      }
    }
  }

  std::string result_path(const PipelineItems& items, std::size_t item) const {
    return std::filesystem::path(output_) / (items.result_name(item) + ".npz");
  }

  void prepare_output(const PipelineItems& items) const {
    if (output_.empty()) return;
    make_folder(output_);
    // Only an input of the same name can be a result's file, but it may be any item's.
    std::map<std::filesystem::path, std::vector<std::string>> inputs;
    for (const std::string& file : items.files())
      inputs[std::filesystem::path(file).filename()].push_back(file);
    for (std::size_t item = 0; item < items.size(); ++item) {
      const std::filesystem::path path = result_path(items, item);
      check_destination(path, config_, inputs[path.filename()]);
    }
  }

  void stream(Pipeline& pipeline, const PipelineItems& items, const WaitOptions& options) {
    const GentleInterrupts gentle;
    Progress progress("items");
    const std::int64_t count = static_cast<std::int64_t>(items.size()) * repeat_.value_or(1);
    std::int64_t begun = 0;
    std::int64_t done = 0;
    std::deque<std::size_t> pending;
    const auto report = [&](std::size_t item, const Error& error) {
      if (interrupt_token().cancelled())
        throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
      progress.hide();
      print_error(fmt::format("'{}': {}", items.name(item), error.what()));
      ++failed_;
      timed_out_ += error.code() == ErrorCode::kDeadlineExceeded ? 1 : 0;
    };
    const auto next = [&]() -> std::optional<Tensors> {
      for (; begun < count; progress.show(++done, count)) {
        const std::size_t item = begun++ % items.size();
        try {
          Tensors inputs = items.read(item, pipeline);
          pending.push_back(item);
          return inputs;
        } catch (const Error& error) {
          report(item, error);
        }
      }
      return std::nullopt;
    };
    const auto consume = [&](const Future& result) {
      std::optional<Outputs> outputs;
      try {
        outputs = result.get();
      } catch (const Error& error) {
        report(pending.front(), error);
      }
      if (outputs && !output_.empty())
        save_npz(result_path(items, pending.front()), std::span(outputs->begin(), outputs->end()));
      pending.pop_front();
      progress.show(++done, count);
    };
    pipeline.map(next, consume, options);
  }

  PreprocessArguments preprocess_;
  std::string config_;
  std::vector<std::string> files_;
  std::vector<std::string> inputs_;
  std::string output_;
  std::optional<int> repeat_;
  std::string trace_;
  std::string timeout_;
  std::optional<int> threads_;
  std::string precision_;
  std::string device_;
  std::string cache_folder_;
  bool json_ = false;
  std::int64_t failed_ = 0;
  std::int64_t timed_out_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_pipeline_run() { return std::make_unique<PipelineRun>(); }

}  // namespace sanderling::cli
