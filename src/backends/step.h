/// What a back end makes of a node, and how the runtime drives it: a node is lowered once to a
/// Step, which is bound to each set of shapes as a Task, whose tiles run on any thread in any
/// order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/range.h"
#include "base/stop.h"
#include "graph/type.h"

namespace sanderling {

/// The memory of one run of a step. No output overlaps an input.
struct StepMemory {
  const std::byte* const* inputs;  ///< One for each operand, aligned for its type.
  std::byte* output;
  std::byte* scratch;  ///< This thread's own, aligned to a cache line.
  const Stop* stop;    ///< A tile that cannot be kept short asks it, and returns if it must.
  std::byte* workspace = nullptr;       ///< Shared by the Task's phases, aligned to a cache line.
  std::byte* const* outputs = nullptr;  ///< All of them, for a node with several.
  /// If not 0, the elements from one row of the output's last axis to the next. See Task.
  std::int64_t output_pitch = 0;
  /// Whether the scratch is as this thread left it after the tile before this one.
  bool follows = false;
  /// If not null, a chain adds to these the nanoseconds that this thread spends in each link, and a
  /// device those that it spends in each step.
  std::int64_t* link_times = nullptr;
  /// Where a Task that drives a device keeps what the Session's others may use too.
  std::shared_ptr<void>* device_memory = nullptr;

  template <typename T>
  const T* input(int index) const {
    return reinterpret_cast<const T*>(inputs[index]);
  }
  template <typename T>
  T* output_as() const {
    return reinterpret_cast<T*>(output);
  }
};

/// How a step makes some rows of an NHWC output apart from the rest, which lets it join a chain.
struct RowWork {
  /// Rows count through all the images, and one call stays within one image.
  std::function<void(Range rows, const StepMemory& memory)> run = nullptr;
  double cycles = 0;  ///< For a row. See cpu/grid.h.
  std::int64_t weight_bytes = 0;
  /// If true, it reads from an operand with the output's images and height only the rows that it
  /// makes or, if there is a window, from operand 0 only the rows under that.
  bool reads_rows = true;
  struct Window {
    std::int64_t span;
    std::int64_t stride;
    std::int64_t pad_before;
  };
  std::optional<Window> window = {};
};

/// What a device does for one step. Only its own back end looks further.
struct DeviceWork {
  virtual ~DeviceWork() = default;
  std::vector<int> operands;  ///< Those that it needs from the run.
};

struct Task {
  std::int64_t tiles = 1;  ///< Each takes about 100 microseconds at most.
  /// Neither throws nor allocates.
  std::function<void(std::int64_t tile, const StepMemory& memory)> run;
  std::int64_t scratch_bytes = 0;
  std::int64_t workspace_bytes = 0;
  /// Phases that run first, each to its end, and pass their results on in the workspace.
  std::vector<Task> earlier_phases = {};
  RowWork by_rows = {};
  /// Set if the output is a copy of the bytes this far into operand 0, which may then stand for it.
  std::optional<std::int64_t> view_offset = {};
  bool takes_pitch = false;  ///< Whether it heeds StepMemory::output_pitch.
  /// If set, the Task cannot run until DeviceBackend::join() has taken it in.
  std::shared_ptr<const DeviceWork> device_work = nullptr;
  /// Its one tile runs on the caller's thread, asks the Stop between submissions, and may throw.
  bool drives_device = false;
  /// What it holds that grows with the shapes. Binding comes before any memory limit applies, so a
  /// step declines shapes that would take more than some megabytes.
  std::int64_t table_bytes = 0;
};

/// A node's operands and result with real shapes. The result is not empty.
struct StepShapes {
  std::span<const Fact* const> inputs;
  const Fact& result;
  int threads;  ///< It may decide how work is cut, but never the order of a sum.

  Shape input(int index) const { return to_shape(inputs[index]->type.shape); }
  Shape output() const { return to_shape(result.type.shape); }
};

/// With neither `bind` nor `is_alias`, the node runs on its reference.
struct Step {
  std::string kernel = {};
  /// May decline a shape, and leave it to the reference, unless the step has packed an operand.
  std::function<std::optional<Task>(const StepShapes& shapes)> bind = nullptr;
  /// Constant operands that the step has taken in, and does not read during a run.
  std::vector<int> packed_inputs = {};
  /// The output is the bytes of operand 0.
  bool is_alias = false;
};

}  // namespace sanderling
