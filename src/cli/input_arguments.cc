#include "cli/input_arguments.h"

#include <sanderling/tensor_file.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "cli/random_tensor.h"
#include "cli/terminal.h"
#include "cli/values.h"

namespace sanderling::cli {
namespace {

/// Splits NAME=VALUE, either of which may hold '='. A model's only input need not be named.
std::pair<std::string, std::string> split_assignment(std::string_view option,
                                                     const std::string& text,
                                                     const Signature& signature) {
  const TensorInfo* named = nullptr;
  std::string names;
  for (const TensorInfo& input : signature.inputs) {
    const bool is_longer = named == nullptr || input.name.size() > named->name.size();
    if (is_longer && text.starts_with(input.name + "=")) named = &input;
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", input.name);
  }
  if (names.empty()) refuse("{} was given, but '{}' has no inputs", option, signature.key);
  if (named) return {named->name, text.substr(named->name.size() + 1)};
  const std::size_t equals = text.find('=');
  std::error_code ignored;
  if (equals != std::string::npos && !std::filesystem::exists(text, ignored)) {
    refuse("there is no input named '{}'; the inputs are {}", text.substr(0, equals), names);
  }
  if (signature.inputs.size() != 1) {
    refuse("{} '{}' must start with an input's name and '='; the inputs are {}", option, text,
           names);
  }
  return {signature.inputs[0].name, text};
}

std::map<std::string, std::string> by_name(std::string_view option,
                                           const std::vector<std::string>& assignments,
                                           const Signature& signature) {
  std::map<std::string, std::string> values;
  for (const std::string& assignment : assignments) {
    const auto [entry, is_new] = values.insert(split_assignment(option, assignment, signature));
    if (!is_new) refuse("{} is given twice for '{}'", option, entry->first);
  }
  return values;
}

std::vector<NamedTensor> random_tensors(const Signature& signature,
                                        const std::map<std::string, Shape>& shapes) {
  std::mt19937_64 generator(0);
  std::vector<NamedTensor> tensors;
  std::string listing;
  bool has_guess = false;
  for (const TensorInfo& input : signature.inputs) {
    const Shape& shape = shapes.contains(input.name) ? shapes.at(input.name) : input.example_shape;
    has_guess =
        has_guess || (!shapes.contains(input.name) && (!input.has_rank || shape != input.shape));
    tensors.push_back({input.name, random_tensor(input, shape, generator)});
    listing += fmt::format("{}'{}' {}", listing.empty() ? "" : ", ", input.name,
                           type_text(input.dtype, shape));
  }
  if (has_guess) listing += " (--shape sets the sizes that the model leaves open)";
  if (!tensors.empty()) {
    print_notice("no input was given; using seeded random values for " + listing);
  }
  return tensors;
}

/// A string input takes the text itself, unless that names a .npy file.
bool names_a_file(const TensorInfo& input, const std::string& value) {
  return input.dtype != DType::kString || value.ends_with(".npy");
}

Tensor read_input(const TensorInfo& input, const std::string& value) {
  if (names_a_file(input, value)) return load_npy(value);
  if (std::ranges::any_of(input.shape, [](std::int64_t size) { return size != 1 && size != -1; })) {
    refuse("input '{}' is {}, so give a .npy file of strings", input.name, type_text(input));
  }
  Tensor text(DType::kString, Shape(input.shape.size(), 1));
  text.mutable_values<std::string>()[0] = value;
  return text;
}

}  // namespace

Argument InputArguments::signature_argument() {
  return {"--signature", &signature, "KEY", "Which of the model's signatures to use"};
}

Argument InputArguments::file_argument() {
  return {"--input", &files, "NAME=FILE.npy",
          "An input's values, or a string input's text (default: seeded random values)"};
}

Argument InputArguments::shape_argument() {
  return {"--shape", &shapes, "NAME=1x3x224x224", "The shape of an input with dynamic dimensions"};
}

std::map<std::string, Shape> InputArguments::shapes_by_name(const Signature& chosen) const {
  std::map<std::string, Shape> parsed;
  for (const auto& [name, text] : by_name("--shape", shapes, chosen)) {
    parsed[name] = parse_shape("--shape", text);
  }
  return parsed;
}

bool InputArguments::reads(const Signature& chosen, const std::string& path) const {
  const std::map<std::string, std::string> values = by_name("--input", files, chosen);
  return std::ranges::any_of(chosen.inputs, [&](const TensorInfo& input) {
    const auto given = values.find(input.name);
    std::error_code ignored;
    return given != values.end() && names_a_file(input, given->second) &&
           std::filesystem::equivalent(given->second, path, ignored);
  });
}

std::vector<NamedTensor> InputArguments::tensors(const Model& model) const {
  const Signature& chosen = model.signature(signature);
  if (files.empty()) {
    const std::map<std::string, Shape> parsed = shapes_by_name(chosen);
    // Planning refuses a shape that does not suit the model, before any memory is filled.
    if (!parsed.empty()) model.plan(signature, parsed);
    return random_tensors(chosen, parsed);
  }
  if (!shapes.empty()) refuse("--shape is for random inputs; a file has its own shape");
  return read_files(chosen);
}

std::vector<NamedTensor> InputArguments::read_files(const Signature& chosen) const {
  std::vector<NamedTensor> loaded;
  for (const auto& [name, value] : by_name("--input", files, chosen)) {
    const TensorInfo& input = *std::ranges::find(chosen.inputs, name, &TensorInfo::name);
    loaded.push_back({name, read_input(input, value)});
  }
  return loaded;
}

Inputs views_of(const std::vector<NamedTensor>& tensors) {
  Inputs inputs;
  for (const auto& [name, tensor] : tensors) inputs.emplace(name, tensor);
  return inputs;
}

}  // namespace sanderling::cli
