#include "runtime/session_effects.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/custom_call.h"
#include "runtime/state_file.h"

namespace sanderling {
namespace {

namespace fs = std::filesystem;

bool holds_string(const Tensor& tensor, const std::string& text) {
  return tensor.dtype() == DType::kString &&
         std::ranges::count(tensor.values<std::string>(), text) > 0;
}

}  // namespace

SessionEffects::SessionEffects(const Model::State& model, const SessionOptions& options,
                               Variables& variables)
    : model_(model), options_(options), variables_(variables) {
  if (options.allowed_folder.empty()) return;
  std::error_code error;
  folder_ = fs::canonical(options.allowed_folder, error);
  if (error || !fs::is_directory(folder_, error)) {
    fail(ErrorCode::kFileAccess, "allowed_folder '{}' is not a folder",
         options.allowed_folder.string());
  }
}

fs::path SessionEffects::allowed(const std::string& path) const {
  if (folder_.empty()) {
    for (std::size_t index = 0; index < run_inputs_.size(); ++index) {
      if (!holds_string(run_inputs_[index], path)) continue;
      if (!distrusted_.contains(index)) return path;
      fail(ErrorCode::kPathNotAllowed, "the model asked for '{}', which another model chose", path);
    }
    fail(ErrorCode::kPathNotAllowed,
         "the model asked for '{}', which is not among its inputs; set allowed_folder to permit it",
         path);
  }
  // The second call follows any link that ".." after a missing folder hid from the first.
  std::error_code error;
  const fs::path real =
      fs::weakly_canonical(fs::weakly_canonical(fs::absolute(path, error), error), error);
  if (!error && std::ranges::mismatch(folder_, real).in1 == folder_.end()) return real;
  fail(ErrorCode::kPathNotAllowed,
       "the model asked for '{}', which is outside the allowed folder '{}'", path,
       folder_.string());
}

void SessionEffects::save_tensors(const std::string& path, std::span<const NamedTensor> tensors,
                                  const Stop& stop) {
  const fs::path file = allowed(path);
  restored_.reset();
  SavedState state{SavedState::Content::kCheckpoint};
  for (const auto& [name, tensor] : tensors) {
    if (!state.tensors.emplace(name, tensor).second) {
      fail(ErrorCode::kInvalidModel, "it saves two tensors named '{}'", name);
    }
  }
  write_state(file, state, model_.hash(stop), stop);
}

std::vector<NamedTensor> SessionEffects::restore_tensors(const std::string& path,
                                                         const Stop& stop) {
  const fs::path file = allowed(path);
  if (restored_ && restored_->first == file) return restored_->second;
  std::vector<NamedTensor> tensors;
  for (auto& [name, tensor] : read_state(file, model_.hash(stop), stop).tensors) {
    tensors.push_back({name, std::move(tensor)});
  }
  restored_.emplace(file, tensors);
  return tensors;
}

std::vector<Tensor> SessionEffects::call(const std::shared_ptr<const CustomNode>& custom,
                                         std::span<const Tensor> inputs,
                                         std::span<const TensorType> outputs, const Stop& stop) {
  return call_custom(custom, inputs, outputs, options_, stop);
}

}  // namespace sanderling
