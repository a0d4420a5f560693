#pragma once

#include <sanderling/export.h>
#include <sanderling/model_info.h>
#include <sanderling/session.h>
#include <sanderling/tensor.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling {

enum class ResizeMode {
  kStrict,  ///< Only dimensions that the model declares as -1 may change.
  kFree,    ///< Any may, and the rank. The model is then compiled again for such shapes.
};

/// One signature of a Session, for callers who resize, allocate, fill and invoke by hand. It keeps
/// its Session and Model alive. A call that throws has changed no input.
///
/// An input is given by set_input(), input_buffer() or bind_input(), and stays given until it is
/// resized, unbound or passed to invoke(). Invoking with one that is not given throws
/// kMissingInput.
class SANDERLING_API Runner {
 public:
  struct State;
  Runner(Runner&&) noexcept;
  Runner& operator=(Runner&&) noexcept;
  ~Runner();

  /// As the model declares it.
  const Signature& signature() const;
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;
  /// With the shape that it has now, which starts as its `example_shape`.
  TensorInfo input_info(std::string_view name) const;
  /// With the shape that allocate() or the last invoke found. -1 is a size not yet known.
  TensorInfo output_info(std::string_view name) const;

  /// Throws kInvalidResize if the mode does not allow the shape.
  void resize(std::string_view name, const Shape& shape, ResizeMode mode = ResizeMode::kStrict);
  /// Checks the inputs' shapes against every operator, and sets memory aside. invoke() does so
  /// itself if it must.
  void allocate();

  /// Copies a tensor in, after a strict resize if it has another shape.
  void set_input(std::string_view name, const TensorView& tensor);
  /// Copies exactly the input's bytes in. A string input takes TFLite's packed form, of any length:
  /// an int32 count N, N + 1 int32 offsets from the start, and the text.
  void set_input(std::string_view name, std::span<const std::byte> bytes);
  /// The Runner's own memory for an input, to be filled in place. It starts as zeros.
  Tensor input_buffer(std::string_view name);

  /// Makes each invoke read the caller's memory, which must live until the input is unbound, given
  /// another way or resized. Memory that is misaligned, or overlaps an output, is copied.
  void bind_input(std::string_view name, const TensorView& tensor);
  /// Makes each invoke write to the start of the caller's memory, which must live until it is
  /// unbound. If it is too short, invoke() throws kWrongByteCount. After a failed invoke it holds
  /// anything. Not for strings.
  void bind_output(std::string_view name, std::span<std::byte> bytes);
  void unbind_input(std::string_view name);
  void unbind_output(std::string_view name);

  /// Runs the signature. `inputs` are given for this call alone, each after a strict resize.
  ///
  /// The results, like output(), are read-only views, valid until the Session's next run, resize or
  /// trim; a copy of such a Tensor keeps its elements for good, unless they are in bound memory.
  /// Repeated with unchanged shapes, it allocates nothing: docs/sessions.md gives the exceptions.
  const Outputs& invoke(const Inputs& inputs = {}, const RunOptions& options = {});
  /// Throws kNotAllocated unless the last invoke succeeded, and no input has since been resized,
  /// nor bound memory replaced.
  const Tensor& output(std::string_view name) const;

 private:
  friend Session;
  explicit Runner(std::unique_ptr<State> state);
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace sanderling
