#include "runtime/state_file.h"

#include <deque>
#include <vector>

#include "base/error.h"
#include "base/hash.h"
#include "io/safetensors.h"

namespace sanderling {
namespace {

constexpr const char* kFormat = "sanderling-state";
constexpr const char* kVersion = "1";

std::string hexadecimal(std::uint64_t hash) { return fmt::format("{:016x}", hash); }

std::string checksum(const std::map<std::string, Tensor>& tensors, const Stop& stop) {
  std::deque<std::string> headings;
  std::vector<std::span<const std::byte>> pieces;
  for (const auto& [name, tensor] : tensors) {
    headings.push_back(
        fmt::format("{}\n{}{}\n", name, to_string(tensor.dtype()), to_string(tensor.shape())));
    pieces.push_back(std::as_bytes(std::span(headings.back())));
    pieces.push_back(tensor.bytes());
  }
  return hexadecimal(hash_of(pieces, stop));
}

void require_usable(const std::filesystem::path& path) {
  if (path.empty()) fail(ErrorCode::kFileAccess, "the path is empty");
  if (path.native().find('\0') != std::string::npos) {
    fail(ErrorCode::kFileAccess, "the path has a null character");
  }
}

SavedState read_checked(const std::filesystem::path& path, std::uint64_t model, const Stop& stop) {
  require_usable(path);
  auto [metadata, tensors] = io::read_safetensors(path);
  if (metadata["format"] != kFormat) {
    fail(ErrorCode::kInvalidFile, "it is a safetensors file, but not state that Sanderling saved");
  }
  if (metadata["version"] != kVersion) {
    fail(ErrorCode::kUnsupported, "it has version '{}', and this release reads version {}",
         metadata["version"], kVersion);
  }
  if (metadata["model"] != hexadecimal(model)) {
    fail(ErrorCode::kStateMismatch, "it belongs to model {}, and this is model {}",
         metadata["model"], hexadecimal(model));
  }
  const bool is_checkpoint = metadata["content"] == "checkpoint";
  if (metadata["checksum"] != checksum(tensors, stop) ||
      (!is_checkpoint && metadata["content"] != "variables")) {
    fail(ErrorCode::kInvalidFile, "it is damaged: its content does not match its metadata");
  }
  for (auto& [name, tensor] : tensors) tensor = copy_of(tensor, stop);
  using enum SavedState::Content;
  return {is_checkpoint ? kCheckpoint : kVariables, std::move(tensors)};
}

}  // namespace

void write_state(const std::filesystem::path& path, const SavedState& state, std::uint64_t model,
                 const Stop& stop) {
  const auto write = [&] {
    require_usable(path);
    const bool is_checkpoint = state.content == SavedState::Content::kCheckpoint;
    const std::map<std::string, std::string> metadata = {
        {"format", kFormat},
        {"version", kVersion},
        {"content", is_checkpoint ? "checkpoint" : "variables"},
        {"model", hexadecimal(model)},
        {"checksum", checksum(state.tensors, stop)}};
    io::write_safetensors(path, {metadata, state.tensors}, stop);
  };
  with_context(write, [&] { return fmt::format("cannot save state to '{}'", path.string()); });
}

SavedState read_state(const std::filesystem::path& path, std::uint64_t model, const Stop& stop) {
  return with_context([&] { return read_checked(path, model, stop); },
                      [&] { return fmt::format("cannot restore state from '{}'", path.string()); });
}

}  // namespace sanderling
