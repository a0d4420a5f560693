#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "formats/imported_model.h"
#include "formats/onnx/rules.h"

namespace sanderling::onnx {

/// The node's type, with its domain before it unless that is the standard one.
std::string qualified_type(const NodeMessage& node);

/// Imports one graph, going on past what is unsupported so that all of it is reported.
class GraphImporter {
 public:
  GraphImporter(const GraphMessage& message, std::int64_t opset, TensorLoader& loader);

  /// Call it once.
  EntryPoint run(const Stop& stop);

 private:
  void index_names();
  void add_input(const Port& port);
  void add_node(const NodeMessage& node);
  void apply(const Rule& rule, const NodeMessage& node);
  void add_output(const Port& port);

  /// The value of a tensor. An initialiser is loaded on its first use.
  Value* find(std::string_view name);
  void define(std::string_view name, Value* value);

  const GraphMessage& message_;
  std::int64_t opset_;
  TensorLoader& loader_;
  EntryPoint entry_point_;
  Builder builder_;
  formats::Refusals refusals_;
  std::map<std::string_view, const TensorMessage*> initializers_;
  std::map<std::string_view, Value*> values_;
  std::set<std::string_view> used_;     ///< Read by a node, or an output of the graph.
  std::set<std::string_view> refused_;  ///< Unsupported, or computed from something that is.
};

}  // namespace sanderling::onnx
