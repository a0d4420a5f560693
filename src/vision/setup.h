/// All that is decided about a classifier before it sees an image.
#pragma once

#include <sanderling/classifier.h>

#include <memory>
#include <mutex>
#include <optional>

#include "vision/labels/labels.h"

namespace sanderling::vision {

/// A Runner that threads take in turns.
struct SharedRunner {
  explicit SharedRunner(Runner own) : runner(std::move(own)) {}
  Runner runner;
  std::timed_mutex mutex;
};

struct Setup {
  /// `session`, if there is one, is of `model`.
  Setup(const Model& model, Session* session, const ClassifierOptions& options);

  Model model;
  std::string signature;
  /// For the caller's Session, or a model with variables. Otherwise each Engine has its own.
  std::shared_ptr<SharedRunner> shared = nullptr;
  /// Each is empty if it was built into the model at load.
  std::optional<Model> preprocessor = {};
  std::optional<Model> postprocessor = {};
  /// A model that takes only several images gets copies of the one.
  std::int64_t batch = 1;
  std::int64_t top = 0;
  std::optional<float> threshold = {};
  ClassNames names = {};
  Recipe recipe = {};
};

/// `count` copies, along the first axis.
Tensor repeated(const TensorView& tensor, std::int64_t count);

}  // namespace sanderling::vision
