#pragma once

#include "vision/setup.h"

namespace sanderling::vision {

FolderSummary classify_files(const std::shared_ptr<const Setup>& setup,
                             const std::vector<std::filesystem::path>& paths,
                             const FolderOptions& folder_options, const RunOptions& options);

}  // namespace sanderling::vision
