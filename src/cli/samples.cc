#include "cli/samples.h"

#include <sanderling/image.h>
#include <sanderling/tensor_file.h>
#include <strings.h>

#include <algorithm>
#include <initializer_list>
#include <set>

#include "cli/terminal.h"

namespace sanderling::cli {
namespace {

namespace fs = std::filesystem;

bool has_extension(const fs::path& path, std::initializer_list<const char*> extensions) {
  return std::ranges::any_of(extensions, [&](const char* extension) {
    return strcasecmp(path.extension().c_str(), extension) == 0;
  });
}

/// Formats that we cannot read count too, so that they are reported and not passed over.
bool is_image(const fs::path& path) {
  return has_extension(path, {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".webp",
                              ".tif", ".tiff", ".heic", ".avif"});
}

/// `visited` keeps a link to a folder above from leading round in circles.
void add_samples(const fs::path& folder, std::set<fs::path>& visited,
                 std::vector<std::string>& samples) {
  if (!visited.insert(fs::canonical(folder)).second) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.filename().native().starts_with('.')) continue;
    if (std::error_code broken_link; entry.is_directory(broken_link)) {
      add_samples(path, visited, samples);
    } else if ((is_image(path) || is_tensor_file(path)) && !entry.is_other(broken_link)) {
      samples.push_back(path);
    }
  }
}

}  // namespace

bool is_npz(const fs::path& path) { return has_extension(path, {".npz"}); }
bool is_tensor_file(const fs::path& path) { return has_extension(path, {".npy", ".npz"}); }

std::vector<std::string> list_samples(const std::string& path) {
  if (std::error_code ignored; fs::is_regular_file(path, ignored)) return {path};
  std::vector<std::string> samples;
  try {
    std::set<fs::path> visited;
    add_samples(path, visited, samples);
  } catch (const fs::filesystem_error& error) {
    refuse("cannot list the folder '{}': {}", error.path1().string(), error.code().message());
  }
  if (samples.empty()) refuse("the folder '{}' holds no images, .npy files or .npz files", path);
  std::ranges::sort(samples);
  const auto image = std::ranges::find_if(samples, is_image);
  const auto tensors = std::ranges::find_if(samples, is_tensor_file);
  if (image != samples.end() && tensors != samples.end())
    refuse("the samples must be all images or all tensors, unlike '{}' and '{}'", *image, *tensors);
  return samples;
}

NamedTensor read_pixels(const std::string& path, const TensorInfo& input) {
  const Image image = load_image(path);
  const std::int64_t batch = std::max<std::int64_t>(input.shape.at(0), 1);
  Tensor pixels(DType::kUInt8, {batch, image.height, image.width, 3});
  auto next = pixels.mutable_values<std::uint8_t>().begin();
  for (std::int64_t copy = 0; copy < batch; ++copy)
    next = std::ranges::copy(image.pixels, next).out;
  return {input.name, std::move(pixels)};
}

std::vector<NamedTensor> read_tensors(const std::string& path,
                                      const std::vector<TensorInfo>& open_inputs) {
  constexpr const char* kUnnamed = "arr_0";  // NumPy's name for an array that was given none.
  std::vector<NamedTensor> tensors =
      is_npz(path) ? load_npz(path) : std::vector<NamedTensor>{{kUnnamed, load_npy(path)}};
  if (tensors.empty()) refuse("'{}' holds no array", path);
  if (tensors.size() != 1 || tensors[0].name != kUnnamed) return tensors;
  if (open_inputs.size() != 1) {
    refuse("'{}' holds one array without a name, for {} inputs; name each in an .npz file", path,
           open_inputs.size());
  }
  tensors[0].name = open_inputs[0].name;
  return tensors;
}

}  // namespace sanderling::cli
