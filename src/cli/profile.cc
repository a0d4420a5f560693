#include <sanderling/profile.h>

#include "cli/destinations.h"
#include "cli/input_arguments.h"
#include "cli/interrupt.h"
#include "cli/model_arguments.h"
#include "cli/repeat_arguments.h"
#include "cli/session_arguments.h"
#include "cli/terminal.h"

namespace sanderling::cli {
namespace {

class ProfileCommand : public Command {
 public:
  Usage usage() override {
    return {"profile",
            "Time each step of a model",
            model_.around(
                {inputs_.signature_argument(),
                 inputs_.shape_argument(),
                 inputs_.file_argument(),
                 repeats_.runs_argument(),
                 repeats_.warmup_argument(),
                 {"--top", &rows_, "N", "How many of the slowest steps to print (default: all)"},
                 {"--trace", &trace_, "FILE.json", "Write a timeline that Perfetto opens"},
                 {"--html", &html_, "FILE", "Write a page with a timeline, a table and a roofline"},
                 model_.symbols_argument(),
                 session_.state_argument(),
                 session_.folder_argument(),
                 session_.memory_argument()}),
            {"model.tflite --top 10 --html profile.html",
             "model.onnx --shape input=1x3x224x224 --threads 2 --trace trace.json"}};
  }

  ExitStatus run() override {
    repeats_.check();
    const RunOptions options = model_.run_options(inputs_.signature);
    const Model model = model_.load();
    check_destinations(model.signature(inputs_.signature));
    const Profile profile = measure(model, options);
    if (!trace_.empty()) write_file(trace_, to_trace(profile));
    if (!html_.empty()) write_file(html_, to_html(profile));
    print(model_.json ? to_json(profile) + "\n" : to_table(profile, rows_.value_or(0)));
    return ExitStatus::kDone;
  }

 private:
  void check_destinations(const Signature& signature) const {
    if (is_same_file(trace_, html_)) refuse("--trace and --html both name '{}'", html_);
    for (const std::string& path : {trace_, html_}) {
      check_destination(path, model_.path, {session_.state, model_.debug_symbols});
      if (inputs_.reads(signature, path)) refuse("cannot write '{}': it is an input", path);
    }
  }

  Profile measure(const Model& model, const RunOptions& options) const {
    Session session = session_.open(model);
    const std::vector<NamedTensor> tensors = inputs_.tensors(model);
    const Inputs inputs = views_of(tensors);
    const auto run_once = [&] { session.run(inputs, options); };
    const GentleInterrupts gentle;
    session.start_profiling();  // The profiler has first-time costs too.
    repeats_.warm_up(run_once);
    session.reset_profile();
    repeats_.repeat(run_once);
    return session.profile();
  }

  ModelArguments model_;
  InputArguments inputs_;
  SessionArguments session_;
  RepeatArguments repeats_;
  std::optional<int> rows_;
  std::string trace_;
  std::string html_;
};

}  // namespace

std::unique_ptr<Command> make_profile() { return std::make_unique<ProfileCommand>(); }

}  // namespace sanderling::cli
