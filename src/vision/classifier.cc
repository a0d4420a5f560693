#include <sanderling/classifier.h>

#include <atomic>

#include "vision/codecs/codecs.h"
#include "vision/image_input.h"
#include "vision/labels/labels.h"
#include "vision/pixel_table.h"
#include "vision/pixels.h"
#include "vision/scores.h"

namespace sanderling {
namespace {

using vision::Deadline;
using vision::fail;

std::string describe(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> parts;
  parts.reserve(tensors.size());
  for (const TensorInfo& info : tensors) {
    parts.push_back(fmt::format("{}[{}]", to_string(info.dtype), fmt::join(info.shape, ",")));
  }
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, ", "));
}

[[noreturn]] void refuse(const Signature& signature, std::string_view layout) {
  fail(
      ErrorCode::kUnsupported,
      "the model is not an image classifier, which takes one grey or RGB image{} and gives one row "
      "of scores: it takes {} and gives {}",
      layout.empty() ? "" : fmt::format(" (as {})", layout), describe(signature.inputs),
      describe(signature.outputs));
}

int choose_top(std::optional<int> top, std::int64_t classes) {
  constexpr std::int64_t kDefaultTop = 5;
  if (!top) return static_cast<int>(std::min(kDefaultTop, classes));
  if (*top >= 1 && *top <= classes) return *top;
  fail(ErrorCode::kInvalidArgument, "top is {}, but must be from 1 to the model's {} classes", *top,
       classes);
}

struct Release {
  void operator()(std::atomic_flag* busy) const { busy->clear(); }
};

}  // namespace

struct Classifier::State {
  State(const Model& model, const ClassifierOptions& options) : session(model.session()) {
    const Signature& signature = model.signature();
    if (!read_signature(signature, model.metadata(), options)) refuse(signature, options.layout);
    top = choose_top(options.top, classes);
    pixel_table = vision::make_pixel_table(input, model.metadata(), options, notices);
    activation = vision::choose_activation(output, classes, options.activation, notices);
    labels = vision::choose_labels(model.metadata(), options, classes, notices);
  }

  /// False if it is not a classifier's.
  bool read_signature(const Signature& signature, const Metadata& metadata,
                      const ClassifierOptions& options) {
    if (signature.inputs.size() != 1 || signature.outputs.size() != 1) return false;
    output = signature.outputs[0];
    const auto found = vision::find_image_input(signature.inputs[0], metadata, options, notices);
    if (!found || !vision::can_hold_scores(output)) return false;
    input = *found;
    input_tensor = Tensor(input.info.dtype, input.shape);
    classes = vision::count_classes(output_shape());
    return classes > 0;
  }

  /// For one image. Runs the model if nothing else can tell.
  Shape output_shape() {
    Shape shape = output.shape;
    if (shape.size() > 1 && shape[0] == -1 && input.info.shape[0] == -1) shape[0] = 1;
    return std::ranges::count(shape, -1) == 0 ? shape : run({}).shape();
  }

  Tensor run(const RunOptions& options) {
    return session.run({{input.info.name, input_tensor}}, options).begin()->tensor;
  }

  std::vector<Prediction> classify(const ImageView& image, const Deadline& deadline) {
    if (busy.test_and_set()) {
      fail(ErrorCode::kSessionBusy, "another thread is using this Classifier; give each its own");
    }
    const std::unique_ptr<std::atomic_flag, Release> claim(&busy);
    vision::check_view(image);
    const Image resized = vision::resize(image, input.width, input.height, input.resize, deadline);
    vision::fill_input(input, resized, pixel_table, input_tensor, deadline);
    const Tensor result = run(deadline.remaining());
    if (vision::count_classes(result.shape()) != classes) {
      fail(ErrorCode::kWrongShape, "the model gave shape [{}], not a row of {} scores",
           fmt::join(result.shape(), ","), classes);
    }
    std::vector<Prediction> predictions =
        vision::best_classes(vision::read_scores(output, result, activation), top);
    for (Prediction& prediction : predictions) {
      if (!labels.empty()) prediction.label = labels[prediction.index];
      if (prediction.label.empty()) prediction.label = std::to_string(prediction.index);
    }
    return predictions;
  }

  Session session;
  vision::ImageInput input;
  Tensor pixel_table;
  Tensor input_tensor;
  TensorInfo output;
  std::int64_t classes = 0;
  int top = 0;
  vision::Activation activation = vision::Activation::kNone;
  std::vector<std::string> labels;  // Empty, or one for each class.
  vision::Notices notices;
  std::atomic_flag busy;
};

Classifier::Classifier(const Model& model, const ClassifierOptions& options)
    : state_(std::make_unique<State>(model, options)) {}

Classifier::Classifier(const std::filesystem::path& model_path, const ClassifierOptions& options,
                       const LoadOptions& load_options)
    : Classifier(load(model_path, load_options), options) {}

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

const std::vector<std::string>& Classifier::notices() const { return state().notices; }

}  // namespace sanderling
