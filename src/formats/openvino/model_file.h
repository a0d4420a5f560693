#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/imported_model.h"
#include "formats/openvino/network.h"
#include "formats/read_budget.h"
#include "formats/weight_files.h"

namespace sanderling::openvino {

/// A model's XML and weights. Deferred parts and later imports share it.
class ModelFile {
 public:
  /// Loads every constant of a known type, so that a missing or short weights file shows at once.
  ModelFile(const ModelBytes& bytes, const Stop& stop);

  const Document& document() const { return document_; }
  const Tensor& constant(const Layer& layer) const;
  std::vector<std::shared_ptr<const MappedFile>> weight_files() const { return weights_.files(); }
  /// Null unless the caller supplied one for this type.
  const CustomOperator* find_custom(const Layer& layer) const;

  /// Starts the budgets anew.
  void begin_import();
  formats::ReadBudget& budget() { return budget_; }
  /// Bounds how often the bodies of loops are imported.
  void charge_layers(std::size_t count);

  /// A variable starts with no elements, which tells ReadValue to give its own input instead.
  const std::vector<Variable>& variables() const { return variables_; }
  /// The place in variables() of the one that a ReadValue or an Assign names; -1 if nothing reads
  /// it.
  int find_variable(const Layer& layer) const;
  /// Gives a variable a constant first value instead, unless the Model has been told already.
  void fix_initial_value(int variable, Type type, Tensor value);
  bool has_fixed_initial_value(int variable) const { return is_fixed_[variable]; }
  /// Call it once the first import is over.
  void seal_variables() { are_sealed_ = true; }

 private:
  void load_constant(const Layer& layer, const std::string& name);
  void declare_variable(const Layer& layer, const Port& port);

  ModelBytes bytes_;
  Document document_;
  formats::ReadBudget budget_;
  formats::WeightFiles weights_;
  std::string weights_name_;
  std::map<const Layer*, Tensor> constants_;
  std::int64_t layer_count_ = 0;
  std::int64_t layers_left_ = 0;
  std::vector<Variable> variables_;
  std::map<std::string, int, std::less<>> variable_places_;
  std::vector<bool> is_fixed_;
  bool are_sealed_ = false;
};

}  // namespace sanderling::openvino
