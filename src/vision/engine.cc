#include "vision/engine.h"

#include <cmath>

#include "vision/camera.h"
#include "vision/pixels.h"

namespace sanderling::vision {

Engine::Engine(std::shared_ptr<const Setup> setup, int threads)
    : setup_(std::move(setup)), model_(setup_->shared) {
  const SessionOptions options = {.threads = threads};
  if (setup_->preprocessor) preprocessor_ = setup_->preprocessor->session(options).runner();
  if (!model_)
    model_ =
        std::make_shared<SharedRunner>(setup_->model.session(options).runner(setup_->signature));
  if (setup_->postprocessor) postprocessor_ = setup_->postprocessor->session(options).runner();
}

Tensor Engine::preprocess(const ImageView& image, const Deadline& deadline) {
  check_view(image);
  converted_ = is_plain_rgb(image) ? Image() : convert_to_rgb(image, deadline);
  const ImageView rgb = is_plain_rgb(image) ? image : converted_.view();
  Tensor input(TensorView(rgb.pixels.data(), {1, rgb.height, rgb.width, kPixelBytes}), nullptr);
  if (preprocessor_) input = preprocessor_->invoke({{"pixels", input}}, deadline.remaining())[0];
  return setup_->batch > 1 ? repeated(input, setup_->batch) : input;
}

std::vector<Prediction> Engine::rank(const ImageView& image, const Deadline& deadline,
                                     StageTimes& times) {
  Laps laps;
  const Tensor input = preprocess(image, deadline);
  laps.add_to(times.preprocess);

  std::unique_lock turn(model_->mutex, std::defer_lock);
  while (!turn.try_lock_for(kDefaultPollingPeriod)) deadline.check();
  const Recipe& recipe = setup_->recipe;
  const Outputs* outputs = &model_->runner.invoke({{recipe.input, input}}, deadline.remaining());
  laps.add_to(times.inference);

  if (postprocessor_) {
    const Tensor& scores = (*outputs)[recipe.output];
    if (std::cmp_not_equal(scores.size(), setup_->batch * recipe.classes)) {
      fail(ErrorCode::kWrongShape, "the model gave shape [{}], not a row of {} scores",
           fmt::join(scores.shape(), ","), recipe.classes);
    }
    const TensorView rows(scores.dtype(), {setup_->batch, recipe.classes}, scores.bytes());
    outputs = &postprocessor_->invoke({{recipe.output, rows}}, deadline.remaining());
  }
  std::vector<Prediction> ranked = read_best(*outputs);
  laps.add_to(times.postprocess);
  return ranked;
}

std::vector<Prediction> Engine::read_best(const Outputs& best) const {
  const std::span<const float> scores = best["scores"].values<float>();
  const std::span<const std::int64_t> indices = best["indices"].values<std::int64_t>();
  std::vector<Prediction> ranked(best["scores"].shape().back());
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    if (!std::isfinite(scores[i]))
      fail(ErrorCode::kInvalidArgument,
           "the model's scores hold NaN or infinity; check the normalisation");
    ranked[i] = {indices[i], setup_->names.name_of(indices[i]), scores[i]};
  }
  return ranked;
}

std::vector<Prediction> select(const Setup& setup, std::vector<Prediction> ranked) {
  ranked.resize(setup.top);
  std::erase_if(ranked, [&](const Prediction& best) {
    return setup.threshold && best.score <= *setup.threshold;
  });
  return ranked;
}

}  // namespace sanderling::vision
