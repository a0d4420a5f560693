#include "formats/coreml/package.h"

#include <nlohmann/json.hpp>

#include "formats/refusals.h"
#include "formats/weight_files.h"

namespace sanderling::coreml {
namespace {

namespace fs = std::filesystem;

constexpr const char* kManifest = "Manifest.json";
constexpr const char* kUsualModel = "Data/com.apple.CoreML/model.mlmodel";

bool holds(const fs::path& folder, const char* name) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(folder / name, ignored));
}

/// Relative to the package.
fs::path read_manifest(const fs::path& folder) {
  constexpr std::size_t kLargestManifest = 1 << 20;
  const MappedFile file(formats::confine(folder, kManifest));
  const std::string_view text(reinterpret_cast<const char*>(file.bytes().data()),
                              file.bytes().size());
  if (text.size() > kLargestManifest)
    fail(ErrorCode::kLimitExceeded, "it is larger than the limit of 1 MiB");
  formats::require(!text.starts_with("version https://git-lfs"),
                   "it is a Git LFS pointer; fetch the model with `git lfs pull`");
  try {
    const auto manifest = nlohmann::json::parse(text);
    const auto root = manifest.at("rootModelIdentifier").get<std::string>();
    return fs::path("Data") / manifest.at("itemInfoEntries").at(root).at("path").get<std::string>();
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail(ErrorCode::kInvalidModel, "it does not name a root model ({:.200})",
         cause.substr(cause.find(' ') + 1));
  }
}

}  // namespace

std::optional<fs::path> find_in_package(const fs::path& folder) {
  if (holds(folder, "coremldata.bin") || holds(folder, "model.mil") ||
      holds(folder, "model.espresso.net"))
    refuse_compiled_model();
  const bool has_manifest = holds(folder, kManifest);
  const bool is_named_so = (folder / "").parent_path().extension() == ".mlpackage";
  if (!has_manifest && !is_named_so && !holds(folder, kUsualModel)) return std::nullopt;
  const fs::path inside =
      has_manifest ? with_context([&] { return read_manifest(folder); }, [] { return kManifest; })
                   : kUsualModel;
  // Links stay as they are, since the weights lie beside the link and not beside its target. So the
  // folder that holds the link must be inside too.
  const auto check = [&] {
    formats::confine(folder, inside.native());
    formats::confine(folder, (inside.lexically_normal().parent_path() / ".").native());
  };
  with_context(check, [&] { return fmt::format("its model file '{}'", inside.string()); });
  return folder / inside.lexically_normal();
}

void refuse_compiled_model() {
  fail(ErrorCode::kUnsupported,
       "it is a compiled Core ML model (.mlmodelc), which only Apple's runtime reads; load the "
       ".mlpackage or .mlmodel that it was compiled from");
}

}  // namespace sanderling::coreml
