#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling::vision {

struct ListedImage {
  std::string path;
  /// How many folders lie between it and the one that it was found in, or -1 if it was named.
  int depth = -1;
};

/// Formats that we cannot read count too, so that they are reported and not passed over.
bool has_image_extension(std::string_view name);

/// A folder stands for the images in it and its subfolders, sorted, hidden ones aside. A
/// subfolder that cannot be listed stands for itself.
std::vector<ListedImage> list_images(const std::vector<std::filesystem::path>& paths);

}  // namespace sanderling::vision
