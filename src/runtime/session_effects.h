#pragma once

#include <sanderling/session.h>

#include <filesystem>
#include <set>

#include "graph/host.h"
#include "runtime/model_state.h"
#include "runtime/variables.h"

namespace sanderling {

/// A Session's variables, files and custom operators, as a graph's operators reach them.
class SessionEffects : public Effects {
 public:
  /// All three must outlive it.
  SessionEffects(const Model::State& model, const SessionOptions& options, Variables& variables);

  /// The strings among them are paths that the caller chose.
  void set_run_inputs(std::span<const Tensor> inputs) {
    run_inputs_ = inputs;
    restored_.reset();
  }

  /// Says that another model makes this input, so its strings are no such paths.
  void distrust_input(std::size_t index) { distrusted_.insert(index); }

  const Tensor& read_variable(int index) override { return variables_.read(index); }
  void assign_variable(int index, const TensorView& value, const Stop& stop) override {
    variables_.assign(index, value, stop);
  }
  void save_tensors(const std::string& path, std::span<const NamedTensor> tensors,
                    const Stop& stop) override;
  std::vector<NamedTensor> restore_tensors(const std::string& path, const Stop& stop) override;
  std::vector<Tensor> call(const std::shared_ptr<const CustomNode>& custom,
                           std::span<const Tensor> inputs, std::span<const TensorType> outputs,
                           const Stop& stop) override;

 private:
  /// The file that the model may use under that name.
  std::filesystem::path allowed(const std::string& path) const;

  const Model::State& model_;
  const SessionOptions& options_;
  Variables& variables_;
  std::filesystem::path folder_;  // The allowed one, with links followed.
  std::span<const Tensor> run_inputs_;
  std::set<std::size_t> distrusted_;
  /// The file that this run read last. A model may restore each of its tensors by a node of its
  /// own.
  std::optional<std::pair<std::filesystem::path, std::vector<NamedTensor>>> restored_;
};

}  // namespace sanderling
