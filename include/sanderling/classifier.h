/// Image classification, in the vision library. docs/classification.md gives the rules.
#pragma once

#include <sanderling/export.h>
#include <sanderling/image.h>
#include <sanderling/model.h>
#include <sanderling/session.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sanderling {

/// What is left empty comes from the model's metadata, else has its default, else is guessed, with
/// a notice.
struct ClassifierOptions {
  /// A text or JSON file of class names.
  std::filesystem::path labels_file = {};
  /// Class names in memory, used as they are. Give these or `labels_file`, not both.
  std::vector<std::string> labels = {};
  /// How many predictions to return, from 1 to the class count. Empty means 5, or all if fewer.
  std::optional<int> top = {};
  /// The model gets (pixel - mean) / std, pixels being 0 to 255. One value, or red, green and blue.
  std::vector<float> mean = {};
  std::vector<float> std = {};
  /// "stretch" (the default), "crop", "fit" or "letterbox".
  std::string resize = {};
  /// The order that the model wants: "RGB" (the default) or "BGR".
  std::string channel_order = {};
  /// Of the model's input: "NCHW" or "NHWC".
  std::string layout = {};
  /// What turns the output into scores: "softmax", "sigmoid" or "none". Empty means softmax, unless
  /// the model ends in a softmax or a sigmoid.
  std::string activation = {};
};

struct Prediction {
  std::int64_t index = 0;  ///< The class's position in the model's output.
  std::string label;       ///< Without labels, the index as text.
  float score = 0;
};

/// A model with the steps before and after it. One thread uses it at a time: a second gets
/// kSessionBusy. Classifiers made from one Model share its weights.
class SANDERLING_API Classifier {
 public:
  /// Throws kUnsupported, with the model's shapes, unless it takes one image and gives one row of
  /// scores.
  explicit Classifier(const Model& model, const ClassifierOptions& options = {});
  explicit Classifier(const std::filesystem::path& model_path,
                      const ClassifierOptions& options = {}, const LoadOptions& load_options = {});
  Classifier(Classifier&&) noexcept;
  Classifier& operator=(Classifier&&) noexcept;
  ~Classifier();

  /// The best classes, highest score first. The timeout covers the whole call.
  std::vector<Prediction> classify(const ImageView& image, const RunOptions& options = {});
  /// From an image file, or its bytes, as `load_image` reads them.
  std::vector<Prediction> classify(const std::filesystem::path& path,
                                   const RunOptions& options = {});
  std::vector<Prediction> classify(std::span<const std::byte> bytes,
                                   const RunOptions& options = {});

  /// What was guessed or adjusted, a sentence each. Show them: a wrong guess gives wrong classes.
  const std::vector<std::string>& notices() const;

 private:
  struct State;
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace sanderling
