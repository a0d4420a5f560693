#include <sanderling/tensor_file.h>

#include <algorithm>
#include <array>

#include "cli/classify_output.h"
#include "cli/destinations.h"
#include "cli/interrupt.h"
#include "cli/model_arguments.h"
#include "cli/preprocess_arguments.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/values.h"

namespace sanderling::cli {
namespace {

class Classify : public Command {
 public:
  Usage usage() override {
    return {
        "classify",
        "Name what is in photographs",
        model_.around(preprocess_.after({
            {"IMAGE_OR_FOLDER", &images_, "",
             "JPEG, PNG, WebP, BMP or GIF files, or folders of them", true},
            {"--labels", &labels_, "FILE", "Class names, as text or JSON (default: the model's)"},
            {"--top", &options_.top, "K", "How many classes to print (default: 5)"},
            {"--explain", &explains_, "", "Print the recipe, and where each part came from"},
            {"--save-input", &saved_input_, "FILE.npz",
             "Save the tensor that the model gets for one image"},
            {"--truth", &truth_, "FILE", "Each image's class, or a folder of class-named folders"},
            {"--summary", &wants_summary_, "", "Print the speed even without a truth"},
            {"--html", &html_, "FILE", "Write a contact sheet"},
            {"--csv", &csv_, "", "Print CSV"},
            {"--activation", &options_.activation, "NAME",
             "For the output: softmax, sigmoid or none"},
            {"--multi-label", &multi_label_, "",
             "Print each class whose sigmoid passes the threshold"},
            {"--threshold", &threshold_, "SCORE", "Print only scores above it (multi-label: 0.5)"},
            {"--signature", &options_.signature, "KEY", "Which of the model's signatures to use"},
            {"--select", &options_.output, "NAME", "The output that holds the scores"},
        })),
        {"demo/resnet18.onnx demo/cat.png",
         "mobilenet.tflite photos/ --labels labels.txt --preset keras --json",
         "vit.onnx --config preprocessor_config.json --explain",
         "resnet.onnx val/ --labels synsets.txt --preset torchvision --truth val.txt --html "
         "sheet.html"}};
  }

  ExitStatus run() override {
    check_arguments();
    const RunOptions run_options = model_.run_options();
    const ClassifierOptions options = classifier_options();
    Classifier classifier(model_.load(), options);
    notices_ = classifier.recipe().notices;
    if (explains_) print_extra((model_.json ? recipe_json : recipe_text)(classifier.recipe()));
    if (images_.empty()) {
      print_notices();
      return ExitStatus::kDone;
    }
    const GentleInterrupts gentle;
    if (!saved_input_.empty())
      save_npz(saved_input_, std::array{classifier.input_for(load_image(images_[0]).view())});
    const FolderSummary summary = classify_all(classifier, run_options);
    if (summary.images == 0) return ExitStatus::kError;
    std::ranges::for_each(summary.notices, print_notice);
    if (wants_summary_ || summary.with_truth > 0)
      print_extra((model_.json ? summary_json : summary_text)(summary));
    return summary.failed == 0 ? ExitStatus::kDone : ExitStatus::kSomeFailed;
  }

 private:
  void check_arguments() const {
    if (images_.empty() && !explains_)
      refuse("IMAGE_OR_FOLDER is required; see 'sanderling classify --help'");
    if (csv_ && model_.json) refuse("give --csv or --json, not both");
    std::error_code ignored;
    if (!saved_input_.empty() &&
        (images_.size() != 1 || std::filesystem::is_directory(images_[0], ignored)))
      refuse("--save-input needs exactly one image");
    std::vector<std::string> inputs = images_;
    inputs.insert(inputs.end(), {labels_, truth_, preprocess_.parse().config_file});
    for (const std::string& path : {html_, saved_input_})
      check_destination(path, model_.path, inputs);
  }

  ClassifierOptions classifier_options() const {
    ClassifierOptions options = options_;
    options.labels_file = labels_;
    options.preprocess = preprocess_.parse();
    if (multi_label_) options.multi_label = true;
    options.threshold = parse_real("--threshold", threshold_);
    return options;
  }

  FolderSummary classify_all(Classifier& classifier, const RunOptions& run_options) {
    Progress progress("images");
    const auto on_result = [&](const FileResult& result) {
      progress.hide();
      print_result(result);
      progress.show(result.position + 1, result.count);
    };
    return classifier.classify_files({images_.begin(), images_.end()},
                                     {.truth = truth_, .html = html_, .on_result = on_result},
                                     run_options);
  }

  void print_result(const FileResult& result) {
    if (result.error) return print_error(result.error->what());
    // Notices wait for a result to qualify, so that a failure is one message.
    print_notices();
    if (csv_ && !std::exchange(has_csv_header_, true)) print(kCsvHeader);
    if (csv_) return print(result_csv(result));
    print((model_.json ? result_json : result_text)(result));
  }

  void print_notices() { std::ranges::for_each(std::exchange(notices_, {}), print_notice); }

  /// Where programs read the output, it holds nothing but the images' lines.
  void print_extra(const std::string& text) const {
    ((csv_ || model_.json) && !images_.empty() ? print_aside : print)(text);
  }

  ModelArguments model_;
  PreprocessArguments preprocess_;
  ClassifierOptions options_;
  std::vector<std::string> images_;
  std::string labels_;
  std::string truth_;
  std::string html_;
  std::string saved_input_;
  std::string threshold_;
  bool explains_ = false;
  bool wants_summary_ = false;
  bool multi_label_ = false;
  bool csv_ = false;
  bool has_csv_header_ = false;
  std::vector<std::string> notices_;
};

}  // namespace

std::unique_ptr<Command> make_classify() { return std::make_unique<Classify>(); }

}  // namespace sanderling::cli
