#pragma once

#include <sanderling/pipeline.h>

#include <map>
#include <string>
#include <vector>

namespace sanderling::cli {

/// The items that `pipeline run` streams.
class PipelineItems {
 public:
  /// Each of `files` is an item, or a folder of them. Each of `named` is NAME=PATH: one file for
  /// every item, or a folder with a file for each.
  PipelineItems(const PipelineConfig& config, const std::vector<std::string>& files,
                const std::vector<std::string>& named);

  std::size_t size() const { return names_.size(); }
  /// The path of its first file.
  const std::string& name(std::size_t item) const { return names_[item]; }
  /// A file name, without an extension, that no other item has.
  const std::string& result_name(std::size_t item) const { return result_names_[item]; }
  std::vector<std::string> files() const;
  /// The pipeline's input that is fed images. Empty if there is none.
  const std::string& image_input() const { return image_input_; }

  Tensors read(std::size_t item, const Pipeline& pipeline) const;

 private:
  void add_column(const std::string& input, std::vector<std::string> paths);
  void name_results();

  std::vector<TensorInfo> open_inputs_;  // Those that no NAME=PATH gives.
  /// By input, a file for each item or one for all. Under "" are files for the open inputs.
  std::map<std::string, std::vector<std::string>> columns_;
  std::vector<std::string> names_;
  std::vector<std::string> result_names_;
  std::string image_input_;
};

}  // namespace sanderling::cli
