#include <sanderling/diff.h>

#include <algorithm>
#include <utility>

#include "cli/classify_output.h"
#include "cli/destinations.h"
#include "cli/diff_inputs.h"
#include "cli/diff_sides.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/samples.h"
#include "cli/terminal.h"
#include "cli/values.h"

namespace sanderling::cli {
namespace {

constexpr int kDefaultRows = 10;

std::map<std::string, std::string> parse_pairs(const std::vector<std::string>& texts) {
  std::map<std::string, std::string> pairs;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals >= text.size() - 1)
      refuse("--pair takes a tensor of A, '=' and its twin in B, not '{}'", text);
    if (!pairs.emplace(text.substr(0, equals), text.substr(equals + 1)).second)
      refuse("--pair is given twice for '{}'", text.substr(0, equals));
  }
  return pairs;
}

/// What the recipes guessed, under each side's letter if there are two.
std::vector<std::string> recipe_notices(const std::vector<Side>& sides) {
  std::vector<std::string> notices;
  for (const Side& side : sides) {
    if (!side.model()) continue;
    for (const std::string& notice : side.model()->recipe().notices)
      notices.push_back(sides.size() > 1 ? fmt::format("{}: {}", side.letter, notice) : notice);
  }
  return notices;
}

/// Whether the next sample may fare better.
bool is_fault_of_sample(const Error& error) {
  return error.code() == ErrorCode::kFileAccess || error.code() == ErrorCode::kInvalidFile ||
         error.code() == ErrorCode::kLimitExceeded || error.code() == ErrorCode::kUnsupported;
}

class DiffCommand : public Command {
 public:
  Usage usage() override {
    return {
        "diff",
        "Find where two models part",
        sides_.around(
            {inputs_.file_argument(),
             {"--image", &image_, "FILE", "An image, which each model preprocesses in its own way"},
             {"--data", &data_, "FOLDER", "Run each image, .npy file or .npz file in it"},
             inputs_.shape_argument(),
             {"--seed", &seed_, "N", "For the inputs that are not given (default: 0)"},
             {"--pair", &pairs_, "A=B", "A tensor of A, and its twin in B"},
             {"--tolerance", &tolerance_, "ERROR",
              "The relative error that is no fault (default: suits the types)"},
             {"--top", &rows_, "N", "How many inner pairs to print, or 0 for all (default: 10)"},
             {"--html", &html_, "FILE", "Write a page with the error by depth, and histograms"},
             {"--explain", &explains_, "", "Print each model's recipe for images"},
             {"--memory-limit", &memory_limit_, "SIZE", "For one side's tensors (default: 4GiB)"}}),
        {"model.onnx model.tflite --html diff.html",
         "float.onnx int8.tflite --data photos/ --preset-a torchvision --preset-b keras",
         "model.onnx recorded.npz --input x=x.npy", "model.onnx --precision bf16 --image cat.jpg"}};
  }

  ExitStatus run() override {
    DiffOptions options = diff_options();
    const std::vector<std::string> samples = sample_files();
    check_destination(html_, "", sides_.files());
    check_destination(html_, "", samples);
    const std::vector<Side> sides = sides_.load(!samples[0].empty() && !is_tensor_file(samples[0]));
    if (samples.size() > 1 && !std::ranges::all_of(sides, &Side::model))
      refuse("recorded tensors are of one sample, but '{}' holds {}", data_, samples.size());
    const DiffInputs inputs(sides, inputs_);
    if (inputs.reads(html_)) refuse("cannot write '{}': it is an input", html_);
    options.signature_a = sides.front().signature_key;
    options.signature_b = sides.back().signature_key;
    options.shapes = inputs.shapes();
    Comparison comparison(sides[0].subject,
                          sides.size() > 1 ? std::optional(sides[1].subject) : std::nullopt,
                          options);
    if (explains_) explain(sides);
    notices_ = recipe_notices(sides);
    const std::size_t failed = add_all(comparison, inputs, samples);
    if (failed == samples.size()) return ExitStatus::kError;
    Diff diff = comparison.result();
    if (failed > 0)
      diff.notices.push_back(
          fmt::format("{} of {} samples could not be read", failed, samples.size()));
    const ExitStatus status =
        diff.match && failed == 0 ? ExitStatus::kDone : ExitStatus::kSomeFailed;
    report(std::move(diff), recipe_notices(sides));
    return status;
  }

 private:
  DiffOptions diff_options() const {
    const RunOptions stopping = sides_.shared().run_options();
    DiffOptions options = {.pairs = parse_pairs(pairs_),
                           .tolerance = parse_real("--tolerance", tolerance_),
                           .seed = static_cast<std::uint64_t>(seed_.value_or(0)),
                           .timeout = stopping.timeout,
                           .cancel = stopping.cancel};
    if (!memory_limit_.empty()) options.memory_limit = parse_size("--memory-limit", memory_limit_);
    return options;
  }

  /// Without any, there is one sample with an empty path.
  std::vector<std::string> sample_files() const {
    if (!image_.empty() && !data_.empty()) refuse("give --image or --data, not both");
    if (is_tensor_file(image_))
      refuse("'{}' is not an image; give it with --input or --data", image_);
    return data_.empty() ? std::vector{image_} : list_samples(data_);
  }

  void explain(const std::vector<Side>& sides) const {
    for (const Side& side : sides) {
      if (!side.model() || side.model()->recipe().input.empty()) continue;
      const Recipe& recipe = side.model()->recipe();
      if (sides_.shared().json) {
        print_aside(recipe_json(recipe));
      } else {
        print(fmt::format("{}: {}\n", side.letter, recipe_text(recipe)));
      }
    }
  }

  /// Returns how many could not be read.
  std::size_t add_all(Comparison& comparison, const DiffInputs& inputs,
                      const std::vector<std::string>& samples) {
    const GentleInterrupts gentle;
    Progress progress("samples");
    std::size_t failed = 0;
    std::int64_t done = 0;
    for (const std::string& path : samples) {
      const std::optional<std::vector<NamedTensor>> tensors = read(inputs, path, progress);
      if (tensors) {
        add(comparison, *tensors, path);
        progress.hide();
        // Notices wait for a result to qualify, so that a failure is one message.
        std::ranges::for_each(std::exchange(notices_, {}), print_notice);
      }
      failed += tensors ? 0 : 1;
      progress.show(++done, std::ssize(samples));
    }
    return failed;
  }

  /// Reports a file that cannot be read, so that the others may go on.
  static std::optional<std::vector<NamedTensor>> read(const DiffInputs& inputs,
                                                      const std::string& path, Progress& progress) {
    try {
      return inputs.for_sample(path);
    } catch (const Error& error) {
      if (!is_fault_of_sample(error)) throw;
      progress.hide();
      print_error(error.what());
      return std::nullopt;
    }
  }

  void add(Comparison& comparison, const std::vector<NamedTensor>& tensors,
           const std::string& path) const {
    try {
      comparison.add(views_of(tensors), path);
    } catch (const Error& error) {
      if (data_.empty()) throw;
      throw Error(error.code(), fmt::format("sample '{}': {}", path, error.what()));
    }
  }

  void report(Diff diff, const std::vector<std::string>& announced) const {
    // The terminal has shown those already, but a page or JSON is read on its own.
    const std::string table = to_table(diff, rows_.value_or(kDefaultRows));
    diff.notices.insert(diff.notices.begin(), announced.begin(), announced.end());
    if (!html_.empty()) write_file(html_, to_html(diff));
    print(sides_.shared().json ? to_json(diff) + "\n" : table);
  }

  SideArguments sides_;
  InputArguments inputs_;
  std::string image_;
  std::string data_;
  std::optional<int> seed_;
  std::vector<std::string> pairs_;
  std::string tolerance_;
  std::optional<int> rows_;
  std::string html_;
  bool explains_ = false;
  std::string memory_limit_;
  std::vector<std::string> notices_;
};

}  // namespace

std::unique_ptr<Command> make_diff() { return std::make_unique<DiffCommand>(); }

}  // namespace sanderling::cli
