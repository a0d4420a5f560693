#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/input_arguments.h"
#include "cli/interrupt.h"
#include "cli/json.h"
#include "cli/model_arguments.h"
#include "cli/repeat_arguments.h"
#include "cli/session_arguments.h"
#include "cli/stopwatch.h"

namespace sanderling::cli {
namespace {

/// In milliseconds.
struct Timings {
  double load = 0;
  double first_run = 0;
  std::vector<double> runs;  ///< Sorted.

  /// Interpolates between the nearest runs.
  double quantile(double share) const {
    const double position = share * static_cast<double>(runs.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(runs[below], runs[std::min(below + 1, runs.size() - 1)],
                     position - static_cast<double>(below));
  }
};

void print_timings(const Timings& timings, bool as_json) {
  const double total = std::accumulate(timings.runs.begin(), timings.runs.end(), 0.0);
  const std::vector<std::pair<std::string, double>> figures = {
      {"load", timings.load},
      {"first_run", timings.first_run},
      {"median", timings.quantile(0.5)},
      {"mean", total / static_cast<double>(timings.runs.size())},
      {"min", timings.runs.front()},
      {"p90", timings.quantile(0.9)},
      {"max", timings.runs.back()}};
  Json json = {{"runs", timings.runs.size()}};
  std::vector<std::vector<std::string>> rows = {{"runs", std::to_string(timings.runs.size())}};
  for (auto [name, milliseconds] : figures) {
    json[name + "_ms"] = milliseconds;
    std::ranges::replace(name, '_', ' ');
    rows.push_back({name, fmt::format("{:.3f}", milliseconds), "ms"});
  }
  if (as_json) {
    print_json(json);
  } else {
    print_table("<><", rows);
  }
}

class Bench : public Command {
 public:
  Usage usage() override {
    return {"bench",
            "Time a model",
            model_.around({inputs_.signature_argument(), inputs_.shape_argument(),
                           inputs_.file_argument(), repeats_.runs_argument(),
                           repeats_.warmup_argument(), session_.state_argument(),
                           session_.folder_argument(), session_.memory_argument()}),
            {"model.tflite --threads 2", "model.onnx --shape input=1x3x224x224 --runs 100 --json"}};
  }

  ExitStatus run() override {
    repeats_.check();
    const RunOptions options = model_.run_options(inputs_.signature);
    const Stopwatch loading;
    const Model model = model_.load();
    Timings timings = {.load = loading.milliseconds()};
    const std::vector<NamedTensor> tensors = inputs_.tensors(model);
    const Inputs inputs = views_of(tensors);
    Session session = session_.open(model);
    const auto time_one_run = [&] {
      const Stopwatch stopwatch;
      session.run(inputs, options);
      return stopwatch.milliseconds();
    };
    const GentleInterrupts gentle;
    timings.first_run = time_one_run();
    repeats_.warm_up(time_one_run);
    repeats_.repeat([&] { timings.runs.push_back(time_one_run()); });
    std::ranges::sort(timings.runs);
    print_timings(timings, model_.json);
    return ExitStatus::kDone;
  }

 private:
  ModelArguments model_;
  InputArguments inputs_;
  SessionArguments session_;
  RepeatArguments repeats_;
};

}  // namespace

std::unique_ptr<Command> make_bench() { return std::make_unique<Bench>(); }

}  // namespace sanderling::cli
