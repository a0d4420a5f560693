/// What every fuzzer is made of. Each file in targets/ defines `fuzz::kTarget`.
#pragma once

#include <sanderling/model.h>

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

namespace sanderling::fuzz {

/// How a part of an input is mutated. kAny tells the others apart by the content.
enum class Syntax { kBytes, kText, kProtobuf, kWords, kAny };

/// An input is one or more files with a separator between them. Those that it lacks are empty.
using Parts = std::vector<std::string_view>;

struct Target {
  std::vector<Syntax> parts;
  void (*run)(const Parts& parts);
};

extern const Target kTarget;

/// Whether the work succeeded. Aborts if it throws anything but an Error that blames the input.
bool attempt(const std::function<void()>& work);

/// A file in this process's own folder, which starts as a copy of the fixtures that seeds.py made.
std::filesystem::path scratch(std::string_view name);
std::filesystem::path write_scratch(std::string_view name, std::string_view content);

/// One thread, and a short timeout.
LoadOptions quick_load();
/// A low memory limit, and no files but those in the scratch folder.
SessionOptions small_session();
RunOptions quick_run();

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// Reads every byte, so that the sanitizer sees a tensor that overstates its memory.
void touch(const TensorView& tensor);

}  // namespace sanderling::fuzz
