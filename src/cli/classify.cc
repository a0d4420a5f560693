#include <sanderling/classifier.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include "cli/interrupt.h"
#include "cli/json.h"
#include "cli/model_arguments.h"
#include "cli/values.h"

namespace sanderling::cli {
namespace {

namespace fs = std::filesystem;

/// Formats that we cannot read are listed too, so that they are reported and not passed over.
bool has_image_extension(const fs::path& path) {
  static const std::set<std::string> extensions = {".jpg", ".jpeg", ".jpe",  ".jfif",
                                                   ".png", ".bmp",  ".gif",  ".webp",
                                                   ".tif", ".tiff", ".heic", ".avif"};
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return extensions.contains(extension);
}

/// Sorted, from all its subfolders. Hidden files and folders are left out.
std::set<fs::path> images_in(const fs::path& folder) {
  std::set<fs::path> images;
  try {
    for (fs::recursive_directory_iterator entry(folder); entry != end(entry); ++entry) {
      if (entry->path().filename().native().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (has_image_extension(*entry) && !entry->is_directory() && !entry->is_other()) {
        images.insert(*entry);
      }
    }
  } catch (const fs::filesystem_error& error) {
    refuse("cannot list the folder '{}': {}", folder.string(), error.code().message());
  }
  if (images.empty()) refuse("the folder '{}' holds no images", folder.string());
  return images;
}

std::vector<fs::path> list_images(const std::vector<std::string>& arguments) {
  std::vector<fs::path> paths;
  for (const std::string& argument : arguments) {
    if (std::error_code ignored; fs::is_directory(argument, ignored)) {
      std::ranges::copy(images_in(argument), std::back_inserter(paths));
    } else {
      paths.emplace_back(argument);
    }
  }
  return paths;
}

void print_as_json(const fs::path& image, const std::vector<Prediction>& predictions) {
  Json list = Json::array();
  for (const auto& [index, label, score] : predictions) {
    list.push_back({{"index", index}, {"label", label}, {"score", score}});
  }
  print_json({{"image", image.string()}, {"predictions", list}});
}

void print_as_text(const fs::path& image, const std::vector<Prediction>& predictions) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(predictions.size());
  for (const auto& [index, label, score] : predictions) {
    const std::string number = std::to_string(index);
    rows.push_back({fmt::format("{:.4f}", score), number, label == number ? "" : label});
  }
  print(printable(image.string()) + "\n");
  print_table(">><", rows);
}

class Classify : public Command {
 public:
  Usage usage() override {
    return {
        "classify",
        "Name what is in photographs",
        model_.around({
            {"IMAGE_OR_FOLDER", &images_, "", "JPEG, PNG or BMP files, or folders of them"},
            {"--labels", &labels_, "FILE", "Class names, as text or JSON (default: the model's)"},
            {"--top", &options_.top, "K", "How many classes to print (default: 5)"},
            {"--mean", &mean_, "R,G,B", "Subtracted from pixels, which are 0 to 255"},
            {"--std", &std_, "R,G,B", "Divides pixels, after the mean is subtracted"},
            {"--resize", &options_.resize, "MODE", "stretch, crop, fit or letterbox"},
            {"--channel-order", &options_.channel_order, "ORDER",
             "What the model takes: RGB or BGR"},
            {"--layout", &options_.layout, "LAYOUT", "Of the model's input: NCHW or NHWC"},
            {"--activation", &options_.activation, "NAME",
             "For the output: softmax, sigmoid or none"},
        }),
        {"demo/resnet18.onnx demo/cat.png",
         "mobilenet.tflite photos/ --labels labels.txt --mean 127.5 --std 127.5 --json",
         "resnet.onnx dog.jpg --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375"}};
  }

  ExitStatus run() override {
    options_.labels_file = labels_;
    options_.mean = parse_numbers("--mean", mean_);
    options_.std = parse_numbers("--std", std_);
    const RunOptions run_options = model_.run_options();
    Classifier classifier(model_.load(), options_);
    const std::vector<fs::path> images = list_images(images_);
    const GentleInterrupts gentle;
    std::size_t done = 0;
    for (const fs::path& image : images) {
      const std::vector<Prediction> predictions =
          classify_or_report(classifier, image, run_options);
      if (predictions.empty()) continue;
      // Notices wait for a result to qualify, so that a failure is one message.
      if (done++ == 0) std::ranges::for_each(classifier.notices(), print_notice);
      (model_.json ? print_as_json : print_as_text)(image, predictions);
    }
    if (done == 0) return ExitStatus::kError;
    return done == images.size() ? ExitStatus::kDone : ExitStatus::kSomeFailed;
  }

 private:
  /// Empty if this image failed and the rest can go on.
  static std::vector<Prediction> classify_or_report(Classifier& classifier, const fs::path& image,
                                                    const RunOptions& options) {
    try {
      return classifier.classify(image, options);
    } catch (const Error& error) {
      if (interrupt_token().cancelled() || error.code() == ErrorCode::kDeadlineExceeded) throw;
      print_error(error.what());
      return {};
    }
  }

  ModelArguments model_;
  std::vector<std::string> images_;
  std::string labels_;
  std::string mean_;
  std::string std_;
  ClassifierOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_classify() { return std::make_unique<Classify>(); }

}  // namespace sanderling::cli
