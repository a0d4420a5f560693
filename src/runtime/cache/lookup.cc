#include "runtime/cache/lookup.h"

#include <fmt/core.h>
#include <link.h>

#include "runtime/cache/entry.h"
#include "runtime/cache/folder.h"

// The linker's name for the start of this library in memory.
extern "C" const ElfW(Ehdr) __ehdr_start;  // NOLINT(readability-identifier-naming)

namespace sanderling::cache {
namespace {

using Bytes = std::span<const std::byte>;

/// They hold the build ID, the linker's hash of all our code. They lie where they do in the file.
std::vector<Bytes> notes_of_this_build() {
  // Through an integer, since the compiler knows of the header alone.
  const auto* start =
      reinterpret_cast<const std::byte*>(reinterpret_cast<std::uintptr_t>(&__ehdr_start));
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(start + __ehdr_start.e_phoff),
                           __ehdr_start.e_phnum);
  std::vector<Bytes> notes;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_NOTE) notes.emplace_back(start + segment.p_offset, segment.p_filesz);
  }
  return notes;
}

}  // namespace

Lookup::Lookup(const LoadOptions& options, kernels::InstructionSet set,
               std::span<const Bytes> files, const Workers& workers, const Stop& stop)
    : options_(options), workers_(workers), stop_(stop) {
  // A custom operator's shape rule can change what is packed, and no key can hold it.
  // With a GPU, the device's limits decide it too.
  if (options.cache_folder.empty() || !options.optimize || !options.custom_operators.empty() ||
      options.device != "cpu")
    return;
  std::string settings =
      fmt::format("{} {} {}", to_string(set), options.precision, options.save_memory);
  for (const auto& [name, data] : options.external_data)
    settings += fmt::format(" {}:{}", name.size(), name);
  std::vector<Bytes> parts = notes_of_this_build();
  parts.push_back(std::as_bytes(std::span(settings)));
  parts.insert(parts.end(), files.begin(), files.end());
  key_ = digest(parts, workers, stop);
  path_ = entry_path(options.cache_folder, key_);
}

std::vector<Blob> Lookup::read() {
  if (path_.empty()) return {};
  use_ = use_entry(path_);
  std::optional<std::vector<Blob>> blobs = read_entry(path_, key_, workers_, stop_);
  is_hit_ = blobs.has_value();
  return std::move(blobs).value_or(std::vector<Blob>());
}

std::shared_ptr<const void> Lookup::finish(std::span<const Blob> blobs,
                                           std::string_view model_name) {
  if (path_.empty()) return nullptr;
  if (!is_hit_ && entry_bytes(blobs) <= options_.cache_limit) {
    try {
      write_entry(path_, key_, model_name, blobs, workers_, stop_);
      use_ = use_entry(path_);
    } catch (const Error& error) {
      // A full or read-only folder costs only time.
      if (error.code() != ErrorCode::kFileAccess) throw;
    }
  }
  enforce_limit(options_.cache_folder, options_.cache_limit);
  return use_;
}

}  // namespace sanderling::cache
