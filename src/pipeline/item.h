#pragma once

#include <sanderling/pipeline.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "base/stop.h"
#include "pipeline/stage_models.h"

namespace sanderling::pipelines {

/// One set of inputs on its way through a pipeline.
struct Item {
  /// Where the item stands with one stage.
  struct Passage {
    int feeders_left = 0;
    bool is_cut_off = false;  ///< A stage that feeds it has failed.
    bool has_passed = false;
    Clock::time_point ready = {};
  };

  // These do not change once the item is accepted.
  std::int64_t number = 0;
  Clock::time_point accepted = {};
  CancelToken own_token = {};
  std::optional<CancelToken> callers_token = {};
  std::optional<Clock::time_point> deadline = {};

  // The Scheduler's lock guards the rest.
  std::shared_ptr<const StageModels> models = nullptr;
  std::vector<Tensor> slots = {};
  std::vector<int> readers_left = {};  ///< By slot.
  std::vector<Passage> passages = {};
  std::size_t stages_left = 0;
  /// Of the first stage that failed, in the stages' order.
  std::exception_ptr failure = nullptr;
  std::size_t failed_stage = 0;
  /// Once it is settled, the next two do not change.
  bool is_settled = false;
  std::exception_ptr error = nullptr;
  Outputs outputs = {};

  bool is_cancelled() const {
    return own_token.cancelled() || (callers_token && callers_token->cancelled());
  }
  bool is_stopped() const { return is_cancelled() || (deadline && Clock::now() >= *deadline); }
};

}  // namespace sanderling::pipelines
