/// A stretch of a Program fitted to real shapes: tasks, and a place for every value.
///
/// A binding runs from one instruction for as long as inference can tell each size. For most models
/// that is the whole Program. Where a size depends on data, the binding ends, and the next begins
/// with that data in hand. Values that pass between bindings, like a run's inputs and outputs, are
/// dynamic tensors, outside the arena.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/program.h"

namespace sanderling {

struct StepCard;

/// One value in one binding.
struct Slot {
  enum class Place {
    kIncoming,  ///< Live before the binding began.
    kConstant,  ///< In `constant()`, or nowhere if it has been packed.
    kArena,     ///< At `offset`.
    kDynamic,   ///< Allocated just before its step.
    kAlias,     ///< `offset` bytes into slot `root`.
    kNowhere,   ///< Only in a chain's scratch, or as a part of a concatenation.
  };
  const Value* value;
  Shape shape;  ///< Left empty for a constant that has been packed.
  Place place;
  int root;  ///< Its own index, unless it is an alias.
  std::int64_t offset = 0;
  int graph_output = -1;  ///< For a root: an output of the graph that lies in its memory.
  /// Elements that binding has computed or, for an incoming tensor, assumes.
  std::unique_ptr<const Tensor> known = nullptr;

  const Tensor* constant() const { return known ? known.get() : value->constant(); }
};

struct Location {
  int root;  ///< -1 for an operand left out.
  std::int64_t offset = 0;
};

struct BoundStep {
  /// Several steps may each write a part of one output.
  enum class Part { kWhole, kFirst, kLater };
  const Node* node;              ///< The last, for a chain.
  std::vector<int> inputs = {};  ///< Slots; -1 for an operand left out.
  std::vector<int> outputs = {};
  std::optional<Task> task = {};  ///< Without one, the reference runs.
  std::int64_t workspace_offset = 0;
  int own_output = -1;  ///< The slot of the node's first output, wherever that is written.
  Part part = Part::kWhole;
  /// Of the inputs and then the outputs, so a run need not visit their slots.
  std::vector<Location> locations = {};
  bool allocates = false;                   ///< Whether it is the first to write a dynamic tensor.
  std::int64_t output_offset = 0;           ///< In bytes.
  std::int64_t output_pitch = 0;            ///< See StepMemory.
  std::vector<const Value*> expiring = {};  ///< Live values that it is the last to need.
  int instruction = 0;                      ///< That of `node`.
  std::vector<int> links =
      {};  ///< For a chain or a device's stretch, the instructions of its steps.

  bool drives_device() const { return task && task->drives_device; }
  bool has_tiles() const { return task && !task->drives_device; }
};

struct Binding {
  int begin = 0;
  int end = 0;
  std::vector<Slot> slots = {};
  std::vector<BoundStep> steps = {};
  std::vector<int> incoming = {};  ///< The slots of the live tensors that it was fitted to.
  std::vector<int> outgoing = {};  ///< The slots that it makes and later instructions need.
  std::vector<const Value*> expiring = {};  ///< Live values that no step of it lets go.
  std::int64_t arena_bytes = 0;
  std::int64_t scratch_bytes = 0;  ///< For each thread.
  bool keeps_values = false;       ///< See BindOptions.
  /// By step. The first profiled run makes them.
  mutable std::shared_ptr<const std::vector<std::vector<StepCard>>> cards = nullptr;

  /// Whether the live tensors, indexed by value id, have the shapes and contents that it assumes.
  bool suits(std::span<const Tensor> live) const;
};

struct BindOptions {
  int threads;
  std::int64_t large_tensor_threshold;  ///< See SessionOptions.
  /// Makes every value lie whole in memory once, to be captured. No result changes.
  bool keeps_values = false;
};

/// Binds from instruction `begin`, which must not allocate its own outputs. Throws, naming the
/// operator, if the shapes do not suit one.
Binding make_binding(const Program& program, int begin, std::span<const Tensor> live,
                     const BindOptions& options, const Stop& stop);

}  // namespace sanderling
