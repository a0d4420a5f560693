// A Session's own access to its variables.
#include "runtime/session_state.h"
#include "runtime/signature.h"
#include "runtime/state_file.h"

namespace sanderling {
namespace {

/// Calls `work` with the variables as a run would find them.
template <typename Work>
decltype(auto) with_variables(Session::State& session, const Work& work) {
  return session.exclusively([&] {
    session.initialize(Stop());
    return work(session.variables);
  });
}

void replace_all(Variables& variables, const SavedState& saved) {
  if (saved.content != SavedState::Content::kVariables) {
    fail(ErrorCode::kStateMismatch,
         "the model's own signature saved it; run the one that restores");
  }
  std::size_t used = 0;
  Variables::Transaction transaction(variables);
  for (int index = 0; index < variables.size(); ++index) {
    const auto found = saved.tensors.find(variables.declaration(index).name);
    if (found == saved.tensors.end()) continue;
    variables.assign(index, found->second, Stop());
    ++used;
  }
  if (used < saved.tensors.size())
    fail(ErrorCode::kStateMismatch, "it has variables that the model lacks");
  transaction.commit();
  for (int index = 0; index < variables.size(); ++index) {
    if (!saved.tensors.contains(variables.declaration(index).name)) variables.reset(index);
  }
}

}  // namespace

std::vector<TensorInfo> Session::variables() {
  // No initialiser runs, so that looking at a model cannot fail or take long.
  return state().exclusively([&] {
    const Variables& variables = state_->variables;
    std::vector<TensorInfo> infos;
    for (int index = 0; index < variables.size(); ++index) {
      const Variable& declared = variables.declaration(index);
      const TensorInfo info = describe_tensor(declared.name, declared.type);
      const Tensor* value = variables.value(index);
      infos.push_back(value ? with_shape(info, value->shape()) : info);
    }
    return infos;
  });
}

Tensor Session::read_variable(std::string_view name) {
  return with_variables(state(), [&](const Variables& variables) {
    const ScopedBudget the_callers(nullptr);
    return Tensor::copy_of(variables.read(variables.find(name)));
  });
}

void Session::write_variable(std::string_view name, const TensorView& value) {
  with_variables(state(), [&](Variables& variables) {
    Variables::Transaction transaction(variables);
    variables.assign(variables.find(name), value, Stop());
    transaction.commit();
  });
}

void Session::reset() {
  state().exclusively([&] { state_->reset(); });
}

void Session::save_state(const std::filesystem::path& path) {
  with_variables(state(), [&](const Variables& variables) {
    SavedState saved{SavedState::Content::kVariables};
    for (int index = 0; index < variables.size(); ++index) {
      const Tensor* value = variables.value(index);
      if (value) saved.tensors[variables.declaration(index).name] = *value;
    }
    write_state(path, saved, state_->model->hash(Stop()), Stop());
  });
}

void Session::restore_state(const std::filesystem::path& path) {
  with_variables(state(), [&](Variables& variables) {
    const SavedState saved = read_state(path, state_->model->hash(Stop()), Stop());
    with_context([&] { replace_all(variables, saved); },
                 [&] { return fmt::format("cannot restore state from '{}'", path.string()); });
  });
}

}  // namespace sanderling
