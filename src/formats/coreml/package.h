#pragma once

#include <filesystem>
#include <optional>

namespace sanderling::coreml {

/// The model file of an .mlpackage, by its manifest. Nothing if the folder is not Core ML's. Throws
/// for a compiled model.
std::optional<std::filesystem::path> find_in_package(const std::filesystem::path& folder);

/// Refuses an .mlmodelc, or a file from one.
[[noreturn]] void refuse_compiled_model();

}  // namespace sanderling::coreml
