#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/diff/run_trace.h"
#include "runtime/model_state.h"
#include "runtime/observe/capture.h"

namespace sanderling::diffing {

/// A loop's later turns are not traced.
inline constexpr int kTracedTurns = 8;

/// Gathers the tensors of a run, and makes a RunTrace of them.
class Tracer : public Receiver {
 public:
  Tracer(const Model::State& model, const Signature& signature, std::int64_t memory_limit);

  bool enter(const Graph& imported, const std::shared_ptr<const void>& owner) override;
  void leave() override { open_.pop_back(); }
  void receive(const Graph& imported, const Value& value, Tensor tensor, bool recomputed) override;

  RunTrace finish(std::span<const Tensor> inputs, std::span<const Tensor> outputs);

 private:
  struct Gathered {
    std::vector<bool> varies;  ///< By value: whether it is neither a weight nor a size.
    std::unordered_map<const Value*, Tensor> tensors = {};
    std::vector<int> inner_frames = {};  ///< Those not yet made into points.
  };

  void add_frame(int frame);
  void add_inner_frames(int frame, const Node& node);
  void add_value(int frame, const Value& value);
  Point make_point(int frame, const Value& value, const Tensor& tensor) const;
  void trace_back(Point& point) const;
  void find_original(Point& point) const;
  void add_inputs(std::span<const Tensor> inputs);
  void add_outputs(std::span<const Tensor> outputs);
  void name_output(int point, const std::string& name);

  const Model::State& model_;
  const Signature& signature_;
  std::int64_t memory_limit_;
  std::int64_t bytes_ = 0;
  RunTrace trace_;
  std::vector<Gathered> gathered_;  // Runs parallel to the trace's frames.
  std::vector<int> open_;
  std::unordered_map<const Graph*, int> turns_;
};

}  // namespace sanderling::diffing
