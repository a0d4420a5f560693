/// The files that `diff` runs, one sample each: images, .npy files and .npz files.
#pragma once

#include <sanderling/model.h>

#include <filesystem>
#include <string>
#include <vector>

namespace sanderling::cli {

/// By its extension, in any letter case.
bool is_npz(const std::filesystem::path& path);
bool is_tensor_file(const std::filesystem::path& path);

/// The samples in a folder and its subfolders, sorted, hidden ones aside. A file stands for itself.
/// Refuses a folder with none, or with both images and tensors.
std::vector<std::string> list_samples(const std::string& path);

/// The image's pixels, for the input of a model that was loaded with a Preprocess.
NamedTensor read_pixels(const std::string& path, const TensorInfo& input);

/// A lone array that has no name of its own goes to the only input among `open_inputs`.
std::vector<NamedTensor> read_tensors(const std::string& path,
                                      const std::vector<TensorInfo>& open_inputs);

}  // namespace sanderling::cli
