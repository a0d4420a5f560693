/// Saved state: a safetensors file whose metadata gives its version, its model and a checksum.
/// docs/state.md specifies it. What any release wrote must stay readable.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "base/stop.h"
#include "base/tensor.h"

namespace sanderling {

struct SavedState {
  enum class Content {
    kVariables,   ///< All of a Session's, under their own names.
    kCheckpoint,  ///< What the model's save operator was given, under the names that it chose.
  };
  Content content;
  std::map<std::string, Tensor> tensors;
};

/// `model` is the hash of the model's file.
void write_state(const std::filesystem::path& path, const SavedState& state, std::uint64_t model,
                 const Stop& stop);
/// Checks the whole file first. The tensors are copies.
SavedState read_state(const std::filesystem::path& path, std::uint64_t model, const Stop& stop);

}  // namespace sanderling
