/// Graphs that are imported and compiled after loading: the deferred parts of a model, and
/// signatures whose inputs were resized freely. A Model keeps them, so Sessions share their
/// weights.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/program.h"

namespace sanderling {

class Compiler;

/// One such graph, and the inputs that it was built for.
struct Variant {
  std::shared_ptr<const Graph> imported;
  /// For each input whose elements became constants, those elements.
  std::vector<std::optional<Tensor>> revealed = {};
  Program program = {};

  bool suits(std::span<const Tensor> inputs) const;
};

class Variants {
 public:
  /// The least recently used goes.
  static constexpr std::size_t kMaxVariants = 16;

  /// One that suits the inputs. If there is none, it compiles what `import` gives. Any thread may
  /// call.
  std::shared_ptr<const Variant> find(std::span<const Tensor> inputs, const Compiler& compiler,
                                      const std::function<Variant()>& import, const Stop& stop);

 private:
  std::list<std::shared_ptr<const Variant>> variants_;  // Under the Compiler's lock.
};

/// The value's type, with the shape that it turned out to have.
Type real_type(const Value& value, const Tensor& tensor);

/// Builds the graph of a Deferred node for these operands.
Variant import_deferred(const Node& node, std::span<const Tensor> operands, const Stop& stop);

}  // namespace sanderling
