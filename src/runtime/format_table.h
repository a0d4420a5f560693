/// Which format a model is in, among those that this build reads.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "formats/imported_model.h"

namespace sanderling {

/// Throws kInvalidModel if the bytes are no model, and kUnsupported if their format was left out.
const Format& recognize_format(std::span<const std::byte> bytes);

/// The path itself, unless it is a model in the form of a folder.
std::filesystem::path model_file_at(const std::filesystem::path& path);

}  // namespace sanderling
