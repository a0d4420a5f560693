/// The right class of each image. docs/classification.md lists the forms that it comes in.
#pragma once

#include "vision/folder/class_finder.h"
#include "vision/folder/listing.h"

namespace sanderling::vision {

/// A class for each image, or kNoClass. `source` is as FolderOptions::truth.
std::vector<std::int64_t> find_truth(const std::vector<ListedImage>& images,
                                     const std::filesystem::path& source, const ClassFinder& finder,
                                     Notices& notices);

struct TruthRow {
  std::string image;  ///< With '/' between folders, and no "./".
  std::int64_t index = kNoClass;
  std::size_t line = 0;
};

std::vector<TruthRow> parse_truth(std::string_view text, const ClassFinder& finder);

}  // namespace sanderling::vision
