/// The safetensors format: the header's length in 8 bytes, a JSON header, and the tensors' bytes.
/// Messages give the cause alone: the caller says which file it was.
#pragma once

#include <sanderling/tensor.h>

#include <filesystem>
#include <map>
#include <string>

#include "base/stop.h"

namespace sanderling::io {

struct Safetensors {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

/// The tensors point into the mapped file, and need not be aligned.
Safetensors read_safetensors(const std::filesystem::path& path);
/// The file appears whole or not at all.
void write_safetensors(const std::filesystem::path& path, const Safetensors& content,
                       const Stop& stop);

}  // namespace sanderling::io
