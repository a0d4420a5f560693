#pragma once

#include "vision/deadline.h"
#include "vision/setup.h"

namespace sanderling::vision {

/// Adds the time since it was made, or since its last lap, to a total.
class Laps {
 public:
  void add_to(std::chrono::nanoseconds& total) {
    const auto now = std::chrono::steady_clock::now();
    total += now - std::exchange(start_, now);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The working memory with which one thread classifies.
class Engine {
 public:
  /// `threads` is as in SessionOptions.
  Engine(std::shared_ptr<const Setup> setup, int threads);

  const Setup& setup() const { return *setup_; }

  /// What the model is given. It may be a view of the image, and lasts until the next call.
  Tensor preprocess(const ImageView& image, const Deadline& deadline);
  /// The best classes before `top` and the threshold are applied: five or more, where there are
  /// five.
  std::vector<Prediction> rank(const ImageView& image, const Deadline& deadline, StageTimes& times);

 private:
  std::vector<Prediction> read_best(const Outputs& best) const;

  std::shared_ptr<const Setup> setup_;
  std::optional<Runner> preprocessor_;
  std::shared_ptr<SharedRunner> model_;
  std::optional<Runner> postprocessor_;
  Image converted_;
};

/// Applies `top` and the threshold.
std::vector<Prediction> select(const Setup& setup, std::vector<Prediction> ranked);

}  // namespace sanderling::vision
