#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/model_file.h"
#include "formats/refusals.h"
#include "graph/builder.h"

namespace sanderling::onnx {

/// An output of a graph, and the type to claim for it if its nodes are deferred.
struct WantedOutput {
  std::string_view name;
  Type claim;
};

/// What the file says of a value, without its shape: exporters leave wrong ones, and ONNX Runtime
/// runs such models. `fallback` fills in what is undeclared.
Type claimed_type(const TypeMessage& declared, const Type& fallback = {});

/// Imports the nodes of one graph, going on past what is unsupported so that all of it is reported.
class GraphImporter {
 public:
  /// `path` is as in SourceOperator.
  GraphImporter(std::shared_ptr<ModelFile> file, const GraphMessage& message, std::string path,
                Builder& builder, const Stop& stop);

  /// An importer for a subgraph of one of this graph's nodes.
  GraphImporter nested(const GraphMessage& message, std::string_view path, Builder& builder) const;

  ModelFile& file() const { return *file_; }
  Builder& builder() const { return builder_; }
  const Stop& stop() const { return stop_; }
  formats::Refusals& refusals() { return refusals_; }

  /// Gives a value to an input or a capture, before run().
  void bind(std::string_view name, Value* value);
  /// Marks a value as one that a recorded refusal leaves out.
  void refuse(std::string_view name) { refused_.insert(name); }
  bool is_initializer(std::string_view name) const;
  /// An initialiser is loaded on its first use.
  Value* find(std::string_view name);

  /// Imports the nodes from `first` on, and gives the outputs without quantisation. Call it once.
  std::vector<Value*> run(std::span<const WantedOutput> outputs, std::size_t first = 0);

 private:
  /// The operands whose elements a node is waiting for.
  using Need = std::vector<const Value*>;

  bool is_supported(const NodeMessage& node) const;
  bool reads_refused(const NodeMessage& node) const;
  /// Gives a Need if the node must be deferred.
  std::optional<Need> add_node(const NodeMessage& node);
  std::optional<Need> apply(const NodeMessage& node);
  void define_outputs(const NodeMessage& node, std::span<Value* const> results);
  void define(std::string_view name, Value* value);
  /// What the nodes from `first` on read, and do not compute themselves.
  std::vector<std::string_view> names_read_from(std::size_t first) const;
  void defer(std::size_t first, Need revealed, std::span<const WantedOutput> outputs);

  std::shared_ptr<ModelFile> file_;
  const GraphMessage& message_;
  std::string path_;
  Builder& builder_;
  const Stop& stop_;
  formats::Refusals refusals_;
  std::map<std::string_view, const TensorMessage*> initializers_;
  std::map<std::string_view, const SparseTensorMessage*> sparse_initializers_;
  std::map<std::string_view, Value*> values_;
  std::set<std::string_view> refused_;  ///< Unsupported, or computed from something that is.
};

}  // namespace sanderling::onnx
