#pragma once

#include <sanderling/runner.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/session_state.h"

namespace sanderling {

/// Destroying it touches nothing of the Session, which another thread may be using.
struct [[gnu::visibility("hidden")]] Runner::State {
  struct Input {
    Shape shape;
    Tensor own;    ///< What set_input() fills. It may still have an earlier shape.
    Tensor given;  ///< `own` or the caller's memory, without an owner.
    bool is_given = false;
    Tensor view = {};             ///< Room to describe raw bytes without allocating.
    RecycledBuffers copies = {};  ///< For when it cannot be read in place.
  };
  struct Output {
    std::optional<Shape> shape;  ///< As far as it is known.
    Tensor value = {};
    bool is_bound = false;
    RecycledBuffers copies = {};  ///< For a result that is one of the inputs.
  };

  State(std::shared_ptr<Session::State> session_state, std::size_t signature_index);

  /// Throws unless the input may take this type and shape without a free resize.
  void check_given(std::size_t input, const TensorView& tensor) const;
  /// If the shape is new, the input is no longer given, and the outputs go.
  void set_shape(std::size_t input, const Shape& shape);
  void give(std::size_t input, const TensorView& tensor);
  void forget_outputs();

  void allocate();
  /// Leaves the results in `outputs`, and gives the captured tensors.
  std::vector<NamedTensor> invoke(const Inputs& passed, const RunOptions& options,
                                  const Stop& stop);

  const std::shared_ptr<Session::State> session;
  const std::size_t index;
  const Signature& signature;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<std::span<std::byte>> destinations;  ///< By output.
  bool has_outputs = false;
  Outputs returned;

 private:
  void gather_arguments(const Inputs& passed, const Stop& stop);
  bool is_written_by_a_run(std::span<const std::byte> bytes) const;
  void collect(std::size_t output, const Tensor& result, const Stop& stop);

  std::vector<Tensor> arguments_;
};

}  // namespace sanderling
