// From a file or bytes to a Model.
#include <algorithm>
#include <array>

#include "backends/cpu/lower.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "formats/onnx/importer.h"
#include "formats/tflite/importer.h"
#include "passes/optimize.h"
#include "runtime/model_state.h"
#include "runtime/signature.h"

namespace sanderling {
namespace {

constexpr std::array kFormats = {&tflite::kFormat, &onnx::kFormat};

void check_options(const LoadOptions& options) {
  if (options.threads < 0) {
    fail(ErrorCode::kInvalidArgument, "threads is {}; give a count, or 0 for all", options.threads);
  }
  if (options.precision != "f32") {
    fail(ErrorCode::kInvalidArgument, "unknown precision '{}'; there is 'f32'", options.precision);
  }
  if (options.device != "cpu") {
    fail(ErrorCode::kInvalidArgument, "unknown device '{}'; there is 'cpu'", options.device);
  }
}

Workers choose_workers(int threads) {
  // A host that asks for one thread gets no other started.
  static auto* const caller_alone = new ThreadPool(1);
  if (threads == 1) return {caller_alone, 1};
  ThreadPool& pool = ThreadPool::shared();
  return {&pool, threads == 0 ? pool.size() : std::min(threads, pool.size())};
}

const Format& recognize(std::span<const std::byte> bytes) {
  if (bytes.empty()) fail(ErrorCode::kInvalidModel, "it is empty");
  for (const Format* format : kFormats) {
    if (format->recognizes(bytes)) return *format;
  }
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with("version https://git-lfs")) {
    fail(ErrorCode::kInvalidModel, "it is a Git LFS pointer; fetch the model with `git lfs pull`");
  }
  fail(ErrorCode::kInvalidModel, "it is not a TFLite or ONNX model");
}

Model load_bytes(const ModelBytes& bytes, const LoadOptions& options) {
  const ScopedFloatMode mode(/*flush_subnormals=*/false);
  const Stop stop;
  const Format& format = recognize(bytes.bytes);
  return compile_model(format.name, format.import(bytes, stop), options, stop);
}

}  // namespace

Model compile_model(std::string_view format, ImportedModel imported, const LoadOptions& options,
                    const Stop& stop) {
  auto state =
      std::make_shared<Model::State>(Model::State{std::string(format), std::move(imported)});
  state->instruction_set = kernels::choose_instruction_set();
  state->workers = choose_workers(options.threads);
  state->flush_subnormals = options.flush_subnormals;
  const Lowering lower = [&](const Node& node) {
    return options.optimize ? cpu::lower(node, state->instruction_set, stop) : Step();
  };
  for (const EntryPoint& entry_point : state->imported.entry_points) {
    state->signatures.push_back(describe_signature(entry_point));
    const std::shared_ptr<Graph> graph = clone(*entry_point.graph);
    if (options.optimize) passes::optimize(*graph, stop);
    state->programs.push_back(compile(graph, lower, stop));
  }
  for (const auto& file : state->imported.weight_files) file->release_pages();
  return Model(std::move(state));
}

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  check_options(options);
  const auto load_file = [&] {
    const auto file = std::make_shared<const MappedFile>(path);
    const Model model = load_bytes({file->bytes(), file, path.parent_path()}, options);
    file->release_pages();
    return model;
  };
  return with_context(load_file, [&] { return fmt::format("cannot load '{}'", path.string()); });
}

Model load(std::span<const std::byte> bytes, const LoadOptions& options,
           std::shared_ptr<const void> owner) {
  constexpr std::uintptr_t kAlignment = 16;
  check_options(options);
  const auto load_memory = [&] {
    if (!owner || reinterpret_cast<std::uintptr_t>(bytes.data()) % kAlignment != 0) {
      const Tensor copy = Tensor::copy_of(TensorView(DType::kUInt8, {std::ssize(bytes)}, bytes));
      bytes = copy.bytes();
      owner = copy.owner();
    }
    return load_bytes({bytes, owner, std::nullopt}, options);
  };
  return with_context(load_memory, [] { return "cannot load the model from memory"; });
}

}  // namespace sanderling
