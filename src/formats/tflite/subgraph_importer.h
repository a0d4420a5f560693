#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>

#include "formats/tflite/import.h"
#include "formats/tflite/rules.h"
#include "graph/infer.h"

namespace sanderling::tflite {

/// Which subgraph is imported, and from where it is reached.
struct Scope {
  std::int64_t subgraph;
  std::string path = {};  ///< Such as "main/while_3/body". Empty for the subgraph's own name.
  int depth = 0;          ///< How many calls and deferred parts enclose it.
};

/// Imports one subgraph, going on past what is unsupported so that the refusals learn all of it.
/// Tensors are given by their places in the subgraph.
class SubgraphImporter {
 public:
  /// It adds to the builder's graph through a copy, so the caller's source operator stays.
  SubgraphImporter(Import& import, Scope scope, const Builder& builder);

  /// `shape`, if given, stands in for the declared one.
  void add_input(std::int64_t index, const Shape* shape);
  /// Adds the operators, and gives the values of `outputs`, with null for any that is refused.
  std::vector<Value*> run(const Integers& outputs);

  /// For the operator in hand: adds the nodes of a subgraph to a graph, which may be a region, and
  /// gives its outputs. `role` goes into their paths. Throws kUnsupported if any is refused.
  std::vector<Value*> call(const Builder& builder, std::int64_t subgraph,
                           std::span<Value* const> arguments, std::string_view role);

  Builder& builder() { return builder_; }
  ModelFile& file() const { return import_.file; }
  const Source& source() const { return *import_.source; }
  const schema::Subgraph& subgraph() const { return subgraph_; }
  std::int64_t subgraph_index() const { return scope_.subgraph; }
  const schema::Tensor& tensor(std::int64_t index) const;
  std::string tensor_name(std::int64_t index);
  Value* read_variable(int variable);

 private:
  /// One operator of the file.
  struct Entry {
    const schema::Operator& table;
    Integers inputs;
    Integers outputs;
    std::string type;
    std::string name;
  };
  /// Operators from `begin` to just before `end`.
  struct Stretch {
    std::int64_t begin;
    std::int64_t end;
  };

  Entry entry(std::int64_t position);
  /// Null if there is none, which it adds to the refusals.
  const Rule* rule_for(const Entry& entry);
  std::vector<Value*> run(Stretch stretch, const Integers& outputs);
  /// Adds the first operator, or defers it with some of those after it. Gives where to go on.
  std::int64_t add_next(Stretch stretch, const Integers& outputs);
  void apply(const Rule& rule, const Entry& entry, const std::vector<Operand>& operands);

  // These are in subgraph_deferral.cc.
  std::int64_t defer(Stretch stretch, const Integers& outputs, const NeedsRunTime& need,
                     const std::vector<Operand>& operands);
  /// Refuses the types without a rule, there and in the subgraphs that are called from there.
  void check_types(Stretch stretch);
  /// The tensors with a value that the operators read.
  Integers values_read(Stretch stretch);
  Type deferred_type(std::int64_t index);

  /// The variable of a stateful tensor, or -1.
  int variable_of(std::int64_t index) const;
  Operand operand(std::int64_t index);
  /// The value of a tensor. A constant is loaded on its first use.
  Value* find(std::int64_t index);
  Value* load(const schema::Tensor& constant, const std::string& name);
  /// Gives a tensor its value, under the quantisation that the file declares for it.
  void bind(std::int64_t index, Value* value);
  /// The same for a value that is made here, and so takes the tensor's name.
  void define(std::int64_t index, Value* value);

  Import& import_;
  Scope scope_;
  const schema::Subgraph& subgraph_;
  Builder builder_;
  std::string operator_path_;  ///< Of the operator in hand.
  std::map<std::int64_t, Value*> values_;
  std::set<std::int64_t> refused_;  ///< Unsupported, or computed from something that is.
  bool is_whole_ = true;            ///< Nothing was refused.
};

}  // namespace sanderling::tflite
