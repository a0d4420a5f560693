/// Image classification, in the vision library. docs/classification.md gives the rules.
#pragma once

#include <sanderling/export.h>
#include <sanderling/image.h>
#include <sanderling/model.h>
#include <sanderling/processing.h>
#include <sanderling/session.h>

#include <any>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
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
  /// The most predictions to return, from 1 to the class count. Empty means 5, or all if there are
  /// fewer or the model is multi-label.
  std::optional<int> top = {};
  Preprocess preprocess = {};
  /// What turns the output into scores: "softmax", "sigmoid" or "none". Empty means softmax, unless
  /// the model ends in a softmax or a sigmoid.
  std::string activation = {};
  /// Any number of classes may hold at once: scores are sigmoids, and `threshold` is 0.5.
  std::optional<bool> multi_label = {};
  /// Only scores above it are returned.
  std::optional<float> threshold = {};
  /// Empty means the only one, or else "serving_default".
  std::string signature = {};
  /// The output that holds the scores, if there are several.
  std::string output = {};
};

struct Prediction {
  std::int64_t index = 0;  ///< The class's position in the model's output.
  std::string label;       ///< Without labels, the index as text.
  float score = 0;
};

struct StageTimes {
  std::chrono::nanoseconds decode = {};  ///< With reading the file.
  std::chrono::nanoseconds preprocess = {};
  std::chrono::nanoseconds inference = {};
  std::chrono::nanoseconds postprocess = {};
};

enum class WhenFull {
  kBlock,       ///< submit() waits for room.
  kRefuse,      ///< submit() returns false.
  kKeepNewest,  ///< Frames that have not started are dropped, oldest first.
};

struct StreamOptions {
  /// Frames that are classified at once. 0 means one for each of the Model's threads.
  int workers = 0;
  /// Frames that may wait for a worker. 0 means as many as there are workers, or 1 with
  /// kKeepNewest.
  int capacity = 0;
  WhenFull when_full = WhenFull::kBlock;
  /// False gives results as they finish.
  bool in_order = true;
};

/// The caller's own, handed back with the result.
struct Frame {
  std::int64_t id = 0;
  std::any metadata = {};
};

struct FrameResult {
  Frame frame;
  std::vector<Prediction> predictions = {};
  std::optional<Error> error = {};
  bool dropped = false;  ///< A newer frame took its place.
  StageTimes times = {};
};

/// Classifies on threads of its own. Any thread may call it. Each frame that is accepted gives one
/// result, which is kept until it is read. Destroying it abandons the frames that are unfinished.
class SANDERLING_API ClassifierStream {
 public:
  struct State;
  explicit ClassifierStream(std::unique_ptr<State> state);
  ClassifierStream(ClassifierStream&&) noexcept;
  ClassifierStream& operator=(ClassifierStream&&) noexcept;
  ~ClassifierStream();

  /// Returns false if the frame is refused. The image is copied. The timeout and the token cover
  /// the wait for room, which throws, and then the frame, whose result holds the error.
  bool submit(const ImageView& image, Frame frame = {}, const RunOptions& options = {});
  bool submit(const std::filesystem::path& path, Frame frame = {}, const RunOptions& options = {});
  bool submit(std::span<const std::byte> bytes, Frame frame = {}, const RunOptions& options = {});

  /// Waits for a result. Empty once the stream is closed and every result has been read.
  std::optional<FrameResult> next(const RunOptions& options = {});
  /// Empty unless a result is ready.
  std::optional<FrameResult> poll();
  /// Accepts no more frames. Those that were accepted still finish.
  void close();

 private:
  State& state() const;

  std::unique_ptr<State> state_;
};

struct FileResult {
  std::filesystem::path path;
  std::int64_t position = 0;  ///< From 0, among `count` images.
  std::int64_t count = 0;
  std::vector<Prediction> predictions = {};
  std::optional<Error> error = {};
  std::optional<Prediction> truth = {};  ///< The right class, with a score of 0.
  bool correct = false;                  ///< The truth has the highest score.
};

struct FolderOptions {
  /// A file with a line for each image, or a folder whose subfolders are named after classes. Empty
  /// means the images' folders, if those all name classes.
  std::filesystem::path truth = {};
  /// Where to write a contact sheet. It appears whole or not at all.
  std::filesystem::path html = {};
  /// As in StreamOptions.
  int workers = 0;
  /// Gets each result, in order, on the caller's thread.
  std::function<void(const FileResult& result)> on_result = nullptr;
};

struct Confusion {
  std::string truth;
  std::string predicted;
  std::int64_t count = 0;
};

struct FolderSummary {
  std::int64_t images = 0;  ///< Those that were classified.
  std::int64_t failed = 0;
  std::int64_t with_truth = 0;
  /// Shares of `with_truth`. Empty if that is 0.
  std::optional<double> top1 = {};
  std::optional<double> top5 = {};
  std::vector<Confusion> confusions = {};  ///< The ten most frequent.
  double images_per_second = 0;
  StageTimes times = {};                  ///< The mean for an image.
  std::vector<std::string> notices = {};  ///< About the truth.
};

/// A model with the steps before and after it. One thread uses it at a time: a second gets
/// kSessionBusy. Classifiers made from one Model share its weights.
class SANDERLING_API Classifier {
 public:
  /// Throws kUnsupported, with the model's shapes, unless it takes one image and gives a row of
  /// scores.
  explicit Classifier(const Model& model, const ClassifierOptions& options = {});
  explicit Classifier(const std::filesystem::path& model_path,
                      const ClassifierOptions& options = {}, const LoadOptions& load_options = {});
  /// Runs on this Session, which it keeps alive, and so with its variables as they are each time.
  explicit Classifier(Session& session, const ClassifierOptions& options = {});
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

  /// Classifies files, and the images in folders and their subfolders. One that cannot be read has
  /// an error in its result, and the rest go on. The timeout is for each image, and ends the call.
  FolderSummary classify_files(const std::vector<std::filesystem::path>& paths,
                               const FolderOptions& folder_options = {},
                               const RunOptions& options = {});
  /// It may outlive the Classifier.
  ClassifierStream stream(const StreamOptions& options = {});

  /// What the model is given for this image.
  NamedTensor input_for(const ImageView& image);
  /// Each setting and where it came from, and the notices. Show those: a wrong guess gives wrong
  /// classes.
  const Recipe& recipe() const;

 private:
  struct State;
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace sanderling
