// From a file or bytes to a Model.
#include "runtime/load.h"

#include "base/error.h"
#include "base/float_mode.h"
#include "runtime/devices.h"
#include "runtime/format_table.h"
#include "runtime/model_state.h"
#include "runtime/processing.h"

namespace sanderling {
namespace {

/// The bytes, kept alive and aligned as importers need them.
Tensor hold(const FileBytes& file, const Stop& stop) {
  constexpr std::uintptr_t kAlignment = 16;
  const TensorView view(DType::kUInt8, {std::ssize(file.bytes)}, file.bytes);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(file.bytes.data()) % kAlignment == 0;
  return file.owner && is_aligned ? Tensor(view, file.owner) : copy_of(view, stop);
}

/// Where a model's bytes are mapped from, if they are.
struct Source {
  std::shared_ptr<const MappedFile> file = nullptr;
  std::optional<std::filesystem::path> folder = {};
  std::string name = {};
  std::filesystem::path path = {};
  Alterations alterations = {};
};

Model build(ModelOrigin origin, const Stop& stop) {
  const ScopedFloatMode mode(/*flush_subnormals=*/false);
  const auto& [weights, cut] = origin.alterations;
  // The cache knows a model by its files.
  if (cut || !weights.empty()) origin.options.cache_folder.clear();
  origin.bytes.overrides = std::make_shared<WeightOverrides>(weights);
  ImportedModel imported = origin.format->import(origin.bytes, stop);
  origin.bytes.overrides->check();
  if (origin.file) imported.weight_files.push_back(origin.file);
  if (cut) apply_cut(imported, *cut);
  Recipe recipe = add_processing(imported, origin.options);
  const auto kept = std::make_shared<const ModelOrigin>(std::move(origin));
  const std::span<const std::byte> bytes = kept->bytes.bytes;
  const Tensor file({DType::kUInt8, {std::ssize(bytes)}, bytes}, kept->bytes.owner);
  return compile_model(
      {std::string(kept->format->name), file, kept->bytes.file_name, std::move(recipe), kept},
      std::move(imported), kept->options, stop);
}

Model load_bytes(const FileBytes& given, const Source& source, const LoadOptions& options) {
  const Stop stop(options, "loading");
  stop.check();
  const Format& format = recognize_format(given.bytes);
  const Tensor file = hold(given, stop);
  ModelOrigin origin = {&format,     {file.bytes(), file.owner(), source.folder},
                        source.file, source.path,
                        options,     source.alterations};
  origin.bytes.file_name = source.name;
  for (auto& [name, data] : origin.options.external_data) {
    const Tensor& held = origin.bytes.external_data[name] = hold(data, stop);
    data = {held.bytes(), held.owner()};
  }
  origin.bytes.custom_operators.insert(options.custom_operators.begin(),
                                       options.custom_operators.end());
  origin.options.timeout.reset();
  origin.options.cancel.reset();
  origin.options.should_abort = nullptr;
  return build(std::move(origin), stop);
}

}  // namespace

void check_load_options(const LoadOptions& options) {
  if (options.threads < 0) {
    fail(ErrorCode::kInvalidArgument, "threads is {}; give a count, or 0 for all", options.threads);
  }
  check_device_options(options);
  if (options.cache_limit <= 0) {
    fail(ErrorCode::kInvalidArgument, "cache_limit is {}; give a number of bytes above 0",
         options.cache_limit);
  }
  for (const auto& [type, custom] : options.custom_operators) {
    if (custom.shape_rule && custom.run) continue;
    fail(ErrorCode::kInvalidArgument, "custom operator '{}' needs a shape rule and a run function",
         type);
  }
}

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  return load_altered(path, options, {});
}

Model load_altered(const std::filesystem::path& path, const LoadOptions& options,
                   const Alterations& alterations) {
  check_load_options(options);
  const auto load_file = [&] {
    const std::filesystem::path inner = model_file_at(path);
    const auto file = std::make_shared<const MappedFile>(inner);
    // Absolute, since a deferred part may read its weights after the host has changed folder.
    std::error_code ignored;
    const std::filesystem::path folder = std::filesystem::absolute(inner, ignored).parent_path();
    const std::filesystem::path whole =
        (std::filesystem::absolute(path, ignored) / "").parent_path();
    return load_bytes({file->bytes(), file}, {file, folder, whole.filename(), whole, alterations},
                      options);
  };
  return with_context(load_file, [&] { return fmt::format("cannot load '{}'", path.string()); });
}

Model reload(const Model& model, const Alterations& alterations) {
  const std::shared_ptr<const ModelOrigin>& origin = Model::State::of(model)->source.origin;
  if (!origin) fail(ErrorCode::kUnsupported, "a model of processing steps alone cannot be altered");
  ModelOrigin next = *origin;
  for (const auto& [name, tensor] : alterations.weights) next.alterations.weights[name] = tensor;
  if (alterations.cut) next.alterations.cut = alterations.cut;
  return with_context([&] { return build(std::move(next), Stop()); },
                      [&] { return fmt::format("cannot alter '{}'", origin->bytes.file_name); });
}

Model load(std::span<const std::byte> bytes, const LoadOptions& options,
           std::shared_ptr<const void> owner) {
  check_load_options(options);
  return with_context([&] { return load_bytes({bytes, std::move(owner)}, {}, options); },
                      [] { return "cannot load the model from memory"; });
}

}  // namespace sanderling
