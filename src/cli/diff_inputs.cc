#include "cli/diff_inputs.h"

#include <algorithm>

#include "cli/samples.h"
#include "cli/terminal.h"

namespace sanderling::cli {
namespace {

constexpr std::string_view kNoModel =
    "recorded tensors take no inputs, and neither side is a model";

template <typename Item>
bool has_name(const std::vector<Item>& items, const std::string& name) {
  return std::ranges::count(items, name, &Item::name) > 0;
}

bool names_an_input(const InputArguments& arguments, const std::string& name) {
  const auto names_it = [&](const std::string& text) { return text.starts_with(name + "="); };
  return std::ranges::any_of(arguments.files, names_it) ||
         std::ranges::any_of(arguments.shapes, names_it);
}

}  // namespace

DiffInputs::DiffInputs(const std::vector<Side>& sides, const InputArguments& arguments)
    : arguments_(arguments) {
  const Side& first = sides.front().model() ? sides.front() : sides.back();
  if (!first.model()) {
    if (!arguments.files.empty() || !arguments.shapes.empty()) refuse(kNoModel);
    return;
  }
  const std::vector<TensorInfo>& own = first.signature()->inputs;
  const std::vector<TensorInfo>& other =
      (sides.back().model() ? sides.back() : first).signature()->inputs;
  names_ = *first.signature();
  for (const TensorInfo& input : other) {
    // A twin that is not named would keep a lone input's name from being left out.
    if (!has_name(own, input.name) && (own.size() > 1 || names_an_input(arguments, input.name)))
      names_.inputs.push_back(input);
  }
  shapes_ = arguments.shapes_by_name(names_);
  shared_ = arguments.read_files(names_);
  const bool uses_other_names = std::ranges::any_of(
      shared_, [&](const NamedTensor& given) { return !has_name(own, given.name); });
  open_inputs_ = uses_other_names ? other : own;
  std::erase_if(open_inputs_,
                [&](const TensorInfo& input) { return has_name(shared_, input.name); });
  for (const TensorInfo& input : own) {
    if (input.name == first.model()->recipe().input) pixels_ = input;
  }
}

std::vector<NamedTensor> DiffInputs::for_sample(const std::string& path) const {
  if (path.empty()) return shared_;
  if (names_.key.empty()) refuse(kNoModel);
  std::vector<NamedTensor> tensors;
  if (is_tensor_file(path)) {
    tensors = read_tensors(path, open_inputs_);
  } else {
    if (!pixels_) refuse("'{}' has no input that takes an image", names_.key);
    tensors = {read_pixels(path, *pixels_)};
  }
  for (const NamedTensor& given : shared_) {
    if (has_name(tensors, given.name)) refuse("both --input and '{}' give '{}'", path, given.name);
    tensors.push_back(given);
  }
  return tensors;
}

}  // namespace sanderling::cli
