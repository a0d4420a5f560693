#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "formats/imported_model.h"
#include "formats/tflite/rules.h"

namespace sanderling::tflite {

/// Imports one subgraph, going on past what is unsupported so that `refusals` learns all of it.
class SubgraphImporter {
 public:
  SubgraphImporter(ModelFile& file, const schema::Subgraph& subgraph, Graph& graph,
                   formats::Refusals& refusals);

  /// Call these three in order. Tensors are given by their places in the subgraph. Returns the
  /// sizes that the file suggests.
  Shape add_input(std::int64_t index);
  void add_operators(const Stop& stop);
  void add_output(std::int64_t index);

  /// The tensor's own name, or "tensor_7" if it has none.
  std::string tensor_name(std::int64_t index);

 private:
  const schema::Tensor& tensor(std::int64_t index) const;
  Shape input_shape(const schema::Tensor& input);
  void add_operator(const schema::Operator& table);
  void apply(const Rule& rule, const schema::Operator& table, const Integers& inputs,
             const Integers& outputs);

  /// The value of a tensor. A constant is loaded on its first use.
  Value* find(std::int64_t index);
  Value* define(std::int64_t index, Value* value);

  ModelFile& file_;
  const schema::Subgraph& subgraph_;
  Builder builder_;
  formats::Refusals& refusals_;
  bool states_ranks_ = false;
  std::map<std::int64_t, Value*> values_;
  std::set<std::int64_t> refused_;  ///< Unsupported, or computed from something that is.
};

}  // namespace sanderling::tflite
