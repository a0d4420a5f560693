#include "runtime/format_table.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "formats/coreml/importer.h"
#include "formats/onnx/importer.h"
#include "formats/openvino/importer.h"
#include "formats/tflite/importer.h"

namespace sanderling {
namespace {

// Core ML comes before ONNX, which takes any protobuf file that ends early for its own.
constexpr std::array kFormats = {
#ifdef SANDERLING_WITH_TFLITE
    &tflite::kFormat,
#endif
#ifdef SANDERLING_WITH_OPENVINO
    &openvino::kFormat,
#endif
#ifdef SANDERLING_WITH_COREML
    &coreml::kFormat,
#endif
#ifdef SANDERLING_WITH_ONNX
    &onnx::kFormat,
#endif
};

void refuse_if_left_out(std::string_view name, std::string_view title) {
  if (std::ranges::count(kFormats, name, &Format::name) > 0) return;
  fail(ErrorCode::kUnsupported,
       "it looks like a model in the {} format, which was left out of this build of Sanderling; "
       "build with '{}' in SANDERLING_FORMATS",
       title, name);
}

/// Whether a protobuf file's second field begins as Core ML's description does, with an input or a
/// function. ONNX has the name of its producer there.
bool is_description(std::string_view field) {
  if (!field.starts_with('\x12')) return false;
  std::size_t last_of_length = 1;
  while (last_of_length < field.size() && (field[last_of_length] & 0x80) != 0) ++last_of_length;
  const std::string_view contents = field.substr(std::min(last_of_length + 1, field.size()));
  return contents.starts_with('\x0A') || contents.starts_with('\xA2');
}

/// A format that was left out has no parser here, so its first bytes must tell.
void refuse_left_out_formats(std::string_view text) {
  constexpr std::size_t kMostRead = 1 << 16;
  if (text.substr(0, 8).find("TFL3") == 4) return refuse_if_left_out("tflite", "TFLite");
  // Both protobuf formats begin with a version.
  if (text.starts_with('\x08') && text.size() > 2) {
    if (is_description(text.substr(2))) return refuse_if_left_out("coreml", "Core ML");
    return refuse_if_left_out("onnx", "ONNX");
  }
  if (text.substr(0, kMostRead).find("<net") != std::string_view::npos) {
    refuse_if_left_out("openvino", "OpenVINO IR");
  }
}

}  // namespace

const Format& recognize_format(std::span<const std::byte> bytes) {
  if (bytes.empty()) fail(ErrorCode::kInvalidModel, "it is empty");
  for (const Format* format : kFormats) {
    if (format->recognizes(bytes)) return *format;
  }
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with("version https://git-lfs")) {
    fail(ErrorCode::kInvalidModel, "it is a Git LFS pointer; fetch the model with `git lfs pull`");
  }
  if (text.substr(0, 8).find("ORTM") == 4) {
    fail(ErrorCode::kUnsupported,
         "it is in ONNX Runtime's own .ort format; load the .onnx file that it came from");
  }
  refuse_left_out_formats(text);
  fail(ErrorCode::kInvalidModel, "it is not a TFLite, ONNX, OpenVINO IR or Core ML model");
}

std::filesystem::path model_file_at(const std::filesystem::path& path) {
  for (const Format* format : kFormats) {
    if (format->refuse_companion != nullptr) format->refuse_companion(path);
  }
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return path;
  for (const Format* format : kFormats) {
    if (format->find_in_folder == nullptr) continue;
    if (auto file = format->find_in_folder(path)) return *std::move(file);
  }
  if ((path / "").parent_path().extension() == ".mlpackage")
    refuse_if_left_out("coreml", "Core ML");
  return path;
}

}  // namespace sanderling
