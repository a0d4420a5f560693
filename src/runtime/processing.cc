#include "runtime/processing.h"

#include <algorithm>

#include "base/error.h"
#include "graph/copy.h"
#include "passes/processing/image_input.h"
#include "passes/processing/processing.h"
#include "runtime/model_state.h"
#include "runtime/signature.h"

namespace sanderling {
namespace {

const std::vector<std::string> kBestNames = {"scores", "indices"};

/// The given name if any signature has it, or else the one name among all that are `suitable`.
template <typename Suitable>
std::string choose_tensor(const ImportedModel& model, std::vector<TensorInfo> Signature::* role,
                          const std::string& given, const char* wanted, const Suitable& suitable) {
  std::vector<TensorInfo> all;
  for (const EntryPoint& entry_point : model.entry_points) {
    const Signature signature = describe_signature(entry_point);
    for (const TensorInfo& info : signature.*role) {
      if (std::ranges::count(all, info.name, &TensorInfo::name) == 0) all.push_back(info);
    }
  }
  const auto is_wanted = [&](const TensorInfo& info) {
    return given.empty() ? suitable(info) : info.name == given;
  };
  if (std::ranges::count_if(all, is_wanted) == 1) return std::ranges::find_if(all, is_wanted)->name;
  std::string listed;
  for (const TensorInfo& info : all) {
    listed += fmt::format("{}'{}' {}{}", listed.empty() ? "" : ", ", info.name,
                          to_string(info.dtype), to_string(info.shape));
  }
  fail(ErrorCode::kUnknownName, "name {} among: {:.1000}", wanted, listed);
}

class Wrapper {
 public:
  Wrapper(const ImportedModel& model, const LoadOptions& options) : options_(options) {
    if (options.preprocess) {
      input_ = choose_tensor(model, &Signature::inputs, options.preprocess->input,
                             "the input that takes grey or RGB images", passes::may_be_image);
      const std::vector<std::string>& names = model.entry_points.front().input_names;
      if (names.empty() || names.front() == input_) input_metadata_ = model.metadata;
    }
    if (options.postprocess) {
      output_metadata_ = model.metadata;
      output_ =
          choose_tensor(model, &Signature::outputs, options.postprocess->output,
                        "the output that holds scores", [](const TensorInfo&) { return true; });
    }
  }

  void wrap(EntryPoint& entry_point) {
    const Signature signature = describe_signature(entry_point);
    if (std::ranges::count(entry_point.input_names, input_) +
            std::ranges::count(entry_point.output_names, output_) ==
        0)
      return;
    const Graph& original = *entry_point.graph;
    const auto graph = std::make_shared<Graph>(original.provenance);
    Copier copier(*graph);
    Recipe recipe;
    for (std::size_t i = 0; i < original.inputs.size(); ++i) {
      if (!options_.preprocess || signature.inputs[i].name != input_) {
        copier.input_for(*original.inputs[i]);
        continue;
      }
      copier.substitute(*original.inputs[i],
                        passes::add_preprocess(copier, signature.inputs[i], input_metadata_,
                                               *options_.preprocess, recipe));
      if (i < entry_point.suggested_shapes.size()) entry_point.suggested_shapes[i] = {};
    }
    for (const Node& node : original.nodes) copier.copy(node);
    entry_point.output_names = add_outputs(copier, original, signature, recipe);
    entry_point.graph = graph;
    entry_point.reimport = nullptr;
    if (recipe.entries.size() > recipe_.entries.size()) recipe_ = std::move(recipe);
  }

  const Recipe& recipe() const { return recipe_; }

 private:
  /// Returns their names.
  std::vector<std::string> add_outputs(Copier& copier, const Graph& original,
                                       const Signature& signature, Recipe& recipe) const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < original.outputs.size(); ++i) {
      const TensorInfo& info = signature.outputs[i];
      Value* output = copier.twin(*original.outputs[i]);
      if (!options_.postprocess || info.name != output_) {
        copier.output(output);
        names.push_back(info.name);
        continue;
      }
      for (Value* best : passes::add_postprocess(copier, output, info, output_metadata_,
                                                 *options_.postprocess, recipe))
        copier.output(best);
      names.insert(names.end(), kBestNames.begin(), kBestNames.end());
    }
    for (const std::string& name : kBestNames) {
      if (!recipe.output.empty() && std::ranges::count(names, name) > 1)
        fail(ErrorCode::kInvalidArgument, "a Postprocess adds an output '{}', which the model has",
             name);
    }
    return names;
  }

  const LoadOptions& options_;
  std::optional<std::string> input_;
  std::optional<std::string> output_;
  Metadata input_metadata_;  // It describes only a first input.
  Metadata output_metadata_;
  Recipe recipe_;  // Of the signature that has the most of the steps.
};

/// `build(builder, entry point, recipe)` fills in a graph and its names.
template <typename Build>
Model make_steps(LoadOptions options, const Build& build) {
  check_load_options(options);
  options.cache_folder.clear();
  EntryPoint entry_point{"serving_default",
                         std::make_shared<Graph>(std::make_shared<Provenance>())};
  Builder builder(*entry_point.graph);
  Recipe recipe;
  build(builder, entry_point, recipe);
  return compile_model({.format = "sanderling", .recipe = std::move(recipe)},
                       {{std::move(entry_point)}}, options, Stop(options, "loading"));
}

}  // namespace

Recipe add_processing(ImportedModel& model, const LoadOptions& options) {
  if (!options.preprocess && !options.postprocess) return {};
  Wrapper wrapper(model, options);
  for (EntryPoint& entry_point : model.entry_points) wrapper.wrap(entry_point);
  return wrapper.recipe();
}

Model make_preprocessor(const TensorInfo& input, const Metadata& metadata,
                        const LoadOptions& options) {
  return make_steps(options, [&](Builder& builder, EntryPoint& entry_point, Recipe& recipe) {
    TensorInfo described = input;
    if (described.example_shape.size() != input.shape.size())
      described.example_shape = example_shape(input.shape, {});
    builder.output(passes::add_preprocess(builder, described, metadata,
                                          options.preprocess.value_or(Preprocess()), recipe));
    entry_point.input_names = {"pixels"};
    entry_point.output_names = {input.name};
  });
}

Model make_postprocessor(const TensorInfo& output, const LoadOptions& options) {
  return make_steps(options, [&](Builder& builder, EntryPoint& entry_point, Recipe& recipe) {
    Value* x =
        builder.input(output.quantization ? Encoding::quantized(output.dtype, *output.quantization)
                                          : Encoding{output.dtype},
                      output.shape);
    for (Value* best : passes::add_postprocess(builder, x, output, {},
                                               options.postprocess.value_or(Postprocess()), recipe))
      builder.output(best);
    entry_point.input_names = {output.name};
    entry_point.output_names = kBestNames;
  });
}

}  // namespace sanderling
