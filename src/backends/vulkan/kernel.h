/// What a node becomes on a GPU. Making these touches no device, so it also tells what is
/// supported.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "backends/step.h"
#include "backends/vulkan/limits.h"
#include "backends/vulkan/shader.h"
#include "base/error.h"
#include "graph/graph.h"

namespace sanderling::vulkan {

/// A buffer that a shader reads or writes: one of the node's operands, by its index, or one of
/// these.
enum Place : int {
  kUnused = -1,
  kResult = -2,
  kWorkspace = -3,
  kOtherWorkspace = -4,
  kFault = -5,  ///< See gather.comp.
};

/// One shader's run over a step's tensors. It sees what earlier ones wrote.
struct Dispatch {
  Specialization specialization;
  std::vector<int> places;  ///< By binding, so the output comes first.
  std::vector<std::uint32_t> parameters;
  std::int64_t groups;
  std::int64_t group_work;  ///< About what each takes, in multiply-adds.
  std::vector<std::int32_t> table = {};
};

/// A step's work for real shapes.
struct Schedule {
  std::vector<Dispatch> dispatches = {};
  std::array<std::int64_t, 2> workspace_words = {};
  /// Throws the error for an index that a shader has found to be outside its axis.
  std::function<void(std::int64_t index)> report_fault = nullptr;
};

struct Kernel {
  /// Operand 1, a constant, in the order that the shader reads it.
  struct Packing {
    std::int64_t words;
    std::function<void(std::span<std::uint32_t> words, const Stop& stop)> fill;
  };
  std::string name;
  std::vector<int> operands;  ///< Those that its shaders read.
  /// May refuse. It does not refer to the node.
  std::function<Schedule(const StepShapes& shapes)> schedule;
  std::optional<Packing> packing = {};
};

struct Target {
  Limits limits;
  bool allows_float16 = false;
};

/// No thread loops longer than this. It bounds a workgroup's time, and lavapipe silently ends a
/// thread's loops after 65,535 turns in all.
inline constexpr std::int64_t kMostTurns = 8192;

/// Says why a node cannot run on the device, in words that follow "it stays on the CPU, since".
template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<const Arguments&...> format,
                         const Arguments&... arguments) {
  fail(ErrorCode::kUnsupported, format, arguments...);
}

/// Bounds the tables that the host makes, with an entry for each of `count` things.
inline void require_short_table(std::int64_t count, std::string_view things) {
  constexpr std::int64_t kMostEntries = 1 << 22;
  if (count > kMostEntries) refuse("it has more than {} {}", kMostEntries, things);
}

inline std::int64_t words_per_element(DType dtype) { return dtype == DType::kInt64 ? 2 : 1; }

/// A specialisation constant.
struct Constant {
  template <typename Integer>
  Constant(Integer value) : bits(value) {}  // NOLINT(google-explicit-constructor)
  Constant(float value)                     // NOLINT(google-explicit-constructor)
      : bits(std::bit_cast<std::uint32_t>(value)) {}
  std::uint32_t bits;
};

/// `constants` are the shader's own, from id 1 on.
Specialization specialize(Shader shader, std::int64_t workgroup_size,
                          std::initializer_list<Constant> constants);

template <typename Parameters>
std::vector<std::uint32_t> to_words(const Parameters& parameters) {
  const auto words =
      std::bit_cast<std::array<std::uint32_t, sizeof(Parameters) / sizeof(std::uint32_t)>>(
          parameters);
  return {words.begin(), words.end()};
}

/// A Dispatch of at least `threads` threads, each of which reads about `reads` elements.
Dispatch dispatch_threads(Specialization specialization, std::vector<int> places,
                          std::vector<std::uint32_t> parameters, std::int64_t threads,
                          std::int64_t reads = 1);

/// What reading or writing an element costs, in multiply-adds.
inline constexpr std::int64_t kWorkPerRead = 8;

}  // namespace sanderling::vulkan
