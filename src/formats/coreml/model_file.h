#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "formats/coreml/program.h"
#include "formats/imported_model.h"
#include "formats/weight_files.h"

namespace sanderling::coreml {

/// A model that has been read. It outlives the import, for the parts that are deferred.
class ModelFile {
 public:
  ModelFile(const ModelBytes& bytes, const Stop& stop);

  const ModelBytes& bytes() const { return bytes_; }
  const std::vector<Function>& functions() const { return functions_; }
  const formats::WeightFiles& weight_files() const { return weight_files_; }
  /// Functions share a state that has one name and one type in both.
  const std::vector<Variable>& variables() const { return variables_; }
  /// A place in variables().
  int find_state(const Function& function, const std::string& name) const;

  /// Nested loops are imported again and again. These keep one import's work within a bound.
  void begin_import();
  void charge_operations(std::size_t count);
  formats::ReadBudget& budget() { return budget_; }

 private:
  void read_functions(const Stop& stop);
  void add_state(const Function& function, const Port& state);

  ModelBytes bytes_;
  formats::ReadBudget budget_;
  formats::WeightFiles weight_files_;
  std::vector<Function> functions_;
  std::vector<Variable> variables_;
  std::map<std::string, int> variables_by_name_;
  std::map<std::pair<const Function*, std::string>, int> states_;
  std::int64_t operation_count_ = 0;
  std::int64_t operations_left_ = 0;
};

}  // namespace sanderling::coreml
