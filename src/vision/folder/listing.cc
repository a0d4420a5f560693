#include "vision/folder/listing.h"

#include <algorithm>
#include <set>

#include "vision/messages.h"
#include "vision/text.h"

namespace sanderling::vision {
namespace {

namespace fs = std::filesystem;

/// The names of the images and the subfolders, sorted, each with whether it is a folder.
std::vector<std::pair<std::string, bool>> entries_of(const fs::path& folder) {
  std::vector<std::pair<std::string, bool>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::string name = entry.path().filename();
    std::error_code broken_link;
    const bool is_folder = entry.is_directory(broken_link);
    if (!name.starts_with('.') &&
        (is_folder || (has_image_extension(name) && !entry.is_other(broken_link))))
      entries.emplace_back(std::move(name), is_folder);
  }
  std::ranges::sort(entries);
  return entries;
}

/// `ancestors` keeps a link to a folder above from leading round in circles.
void add_folder(const fs::path& folder, std::set<fs::path>& ancestors,
                std::vector<ListedImage>& images) {
  const std::vector<std::pair<std::string, bool>> entries = entries_of(folder);
  const auto [ancestor, is_new] = ancestors.insert(fs::canonical(folder));
  if (!is_new) return;
  for (const auto& [name, is_folder] : entries) {
    const ListedImage entry = {folder / name, static_cast<int>(ancestors.size()) - 1};
    try {
      is_folder ? add_folder(entry.path, ancestors, images) : images.push_back(entry);
    } catch (const fs::filesystem_error&) {
      images.push_back(entry);  // Reading it fails too, and is reported in its turn.
    }
  }
  ancestors.erase(ancestor);
}

}  // namespace

bool has_image_extension(std::string_view name) {
  return is_one_of(name.substr(std::min(name.rfind('.'), name.size())),
                   {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".webp", ".tif",
                    ".tiff", ".heic", ".avif"});
}

std::vector<ListedImage> list_images(const std::vector<fs::path>& paths) {
  std::vector<ListedImage> images;
  for (const fs::path& path : paths) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      images.push_back({path});
      continue;
    }
    const std::size_t before = images.size();
    try {
      std::set<fs::path> ancestors;
      add_folder(path, ancestors, images);
    } catch (const fs::filesystem_error& error) {
      fail(ErrorCode::kFileAccess, "cannot list the folder '{}': {}", error.path1().string(),
           error.code().message());
    }
    if (images.size() == before)
      fail(ErrorCode::kInvalidArgument, "the folder '{}' holds no images", path.string());
  }
  return images;
}

}  // namespace sanderling::vision
