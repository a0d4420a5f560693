#include "cli/pipeline_items.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/samples.h"
#include "cli/terminal.h"

namespace sanderling::cli {
namespace {

std::set<std::string> input_names(const PipelineConfig& config) {
  std::set<std::string> names;
  for (const Stage& stage : config.stages) {
    for (const auto& [input, source] : stage.inputs) {
      if (source.stage.empty()) names.insert(source.tensor);
    }
  }
  for (const PipelineOutput& output : config.outputs) {
    if (output.source.stage.empty()) names.insert(output.source.tensor);
  }
  return names;
}

}  // namespace

PipelineItems::PipelineItems(const PipelineConfig& config, const std::vector<std::string>& files,
                             const std::vector<std::string>& named) {
  std::set<std::string> open = input_names(config);
  const std::string known = fmt::format("'{}'", fmt::join(open, "', '"));
  std::vector<std::string> unnamed = files;
  for (const std::string& text : named) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
      unnamed.push_back(text);
      continue;
    }
    const std::string input = text.substr(0, equals);
    if (columns_.contains(input)) refuse("--input is given twice for '{}'", input);
    if (open.erase(input) == 0)
      refuse("the pipeline has no input named '{}'; its inputs are {}", input, known);
    add_column(input, list_samples(text.substr(equals + 1)));
  }
  for (const std::string& name : open) open_inputs_.push_back({name});
  std::vector<std::string> samples;
  for (const std::string& path : unnamed)
    std::ranges::copy(list_samples(path), std::back_inserter(samples));
  if (!samples.empty()) add_column({}, std::move(samples));
  if (names_.empty() || (unnamed.empty() && !open.empty()))
    refuse("give files for all of the pipeline's inputs: {}", known);
  name_results();
}

void PipelineItems::add_column(const std::string& input, std::vector<std::string> paths) {
  const auto tensors =
      std::ranges::count_if(paths, [](const auto& x) { return is_tensor_file(x); });
  if (tensors != 0 && tensors != std::ssize(paths))
    refuse("the items must be all images or all tensors");
  if (tensors == 0) {
    if (!image_input_.empty() || (input.empty() && open_inputs_.size() != 1))
      refuse("images feed one input; give each of the others a .npy file with --input");
    image_input_ = input.empty() ? open_inputs_[0].name : input;
  }
  if (paths.size() > 1 && names_.size() > 1 && paths.size() != names_.size())
    refuse("one input has {} files and another has {}", names_.size(), paths.size());
  if (paths.size() >= names_.size()) names_ = paths;
  columns_[tensors == 0 ? image_input_ : input] = std::move(paths);
}

void PipelineItems::name_results() {
  std::set<std::string> taken;
  for (const std::string& path : names_) {
    const std::string stem = std::filesystem::path(path).stem();
    std::string name = stem;
    for (std::size_t number = taken.size(); !taken.insert(name).second; ++number)
      name = fmt::format("{}-{}", stem, number);
    result_names_.push_back(name);
  }
}

std::vector<std::string> PipelineItems::files() const {
  std::vector<std::string> all;
  for (const auto& [input, paths] : columns_) all.insert(all.end(), paths.begin(), paths.end());
  return all;
}

Tensors PipelineItems::read(std::size_t item, const Pipeline& pipeline) const {
  Tensors tensors;
  for (const auto& [input, paths] : columns_) {
    const std::string& path = paths[item % paths.size()];
    if (!is_tensor_file(path)) {
      const auto& info = std::ranges::find(pipeline.inputs(), input, &PipelinePort::name)->info;
      tensors[input] = read_pixels(path, info.value_or(TensorInfo{.shape = {1}})).tensor;
      continue;
    }
    for (NamedTensor& each :
         read_tensors(path, input.empty() ? open_inputs_ : std::vector<TensorInfo>{{input}}))
      tensors[each.name] = std::move(each.tensor);
  }
  return tensors;
}

}  // namespace sanderling::cli
