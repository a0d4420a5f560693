#include <sanderling/classifier.h>

#include "vision/codecs/codecs.h"
#include "vision/folder/folder.h"
#include "vision/stream.h"

namespace sanderling {

using vision::Deadline;
using vision::fail;

struct Classifier::State {
  State(const Model& model, Session* session, const ClassifierOptions& options)
      : setup(std::make_shared<vision::Setup>(model, session, options)), engine(setup, 0) {}

  std::unique_lock<std::mutex> claim() {
    std::unique_lock lock(mutex, std::try_to_lock);
    if (lock) return lock;
    fail(ErrorCode::kSessionBusy, "another thread is using this Classifier; give each its own");
  }

  std::vector<Prediction> classify(const ImageView& image, const Deadline& deadline) {
    const std::unique_lock claimed = claim();
    StageTimes times;
    return select(*setup, engine.rank(image, deadline, times));
  }

  std::shared_ptr<const vision::Setup> setup;
  vision::Engine engine;
  std::mutex mutex;
};

Classifier::Classifier(const Model& model, const ClassifierOptions& options)
    : state_(std::make_unique<State>(model, nullptr, options)) {}

Classifier::Classifier(const std::filesystem::path& model_path, const ClassifierOptions& options,
                       const LoadOptions& load_options)
    : Classifier(load(model_path, load_options), options) {}

Classifier::Classifier(Session& session, const ClassifierOptions& options)
    : state_(std::make_unique<State>(session.model(), &session, options)) {}

Classifier::Classifier(Classifier&&) noexcept = default;
Classifier& Classifier::operator=(Classifier&&) noexcept = default;
Classifier::~Classifier() = default;

Classifier::State& Classifier::state() const {
  if (!state_) fail(ErrorCode::kInvalidArgument, "this Classifier has been moved from");
  return *state_;
}

std::vector<Prediction> Classifier::classify(const ImageView& image, const RunOptions& options) {
  return vision::explained("cannot classify the image",
                           [&] { return state().classify(image, Deadline(options)); });
}

std::vector<Prediction> Classifier::classify(const std::filesystem::path& path,
                                             const RunOptions& options) {
  const Deadline deadline(options);
  const Image image = vision::read_image(path, deadline);
  return vision::explained(fmt::format("cannot classify '{}'", path.string()),
                           [&] { return state().classify(image.view(), deadline); });
}

std::vector<Prediction> Classifier::classify(std::span<const std::byte> bytes,
                                             const RunOptions& options) {
  const Deadline deadline(options);
  const Image image = vision::read_image(bytes, deadline);
  return classify(image.view(), deadline.remaining());
}

FolderSummary Classifier::classify_files(const std::vector<std::filesystem::path>& paths,
                                         const FolderOptions& folder_options,
                                         const RunOptions& options) {
  return vision::classify_files(state().setup, paths, folder_options, options);
}

ClassifierStream Classifier::stream(const StreamOptions& options) {
  return ClassifierStream(std::make_unique<ClassifierStream::State>(state().setup, options));
}

NamedTensor Classifier::input_for(const ImageView& image) {
  const std::unique_lock claimed = state().claim();
  return {recipe().input, Tensor::copy_of(state().engine.preprocess(image, {}))};
}

const Recipe& Classifier::recipe() const { return state().setup->recipe; }

}  // namespace sanderling
