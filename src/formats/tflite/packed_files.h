#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace sanderling::tflite {

/// Reads a file of the zip archive that follows a model. Gives nothing if there is no such file,
/// since tools that rewrite a model drop the archive. Throws if the archive is damaged.
std::string read_packed_file(std::span<const std::byte> model, const std::string& name);

}  // namespace sanderling::tflite
