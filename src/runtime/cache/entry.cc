#include "runtime/cache/entry.h"

#include <algorithm>
#include <array>

#include "base/checked.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "io/atomic_file.h"

namespace sanderling::cache {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::array<char, 16> kMagic = std::to_array("sanderling blob");
constexpr std::uint64_t kVersion = 1;

struct Header {
  std::array<char, 16> magic = kMagic;
  std::uint64_t version = kVersion;
  std::uint64_t key = 0;
  std::uint64_t checksum = 0;  // Of the blobs.
  std::uint64_t blobs = 0;
  std::array<char, 256> model = {};  // Padded with zeros.
};

struct OpenEntry {
  std::shared_ptr<const MappedFile> file;
  Header header;
};

std::optional<OpenEntry> open_entry(const std::filesystem::path& path) {
  try {
    const auto file = std::make_shared<const MappedFile>(path);
    if (file->bytes().size() < sizeof(Header)) return std::nullopt;
    const auto header = load_unaligned<Header>(file->bytes().data());
    if (header.magic != kMagic || header.version != kVersion) return std::nullopt;
    return OpenEntry{file, header};
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::uint64_t checksum(std::span<const Blob> blobs, const Workers& workers, const Stop& stop) {
  std::vector<Bytes> parts;
  for (const Blob& blob : blobs) parts.push_back(blob.bytes);
  return digest(parts, workers, stop);
}

}  // namespace

std::uint64_t digest(std::span<const Bytes> parts, const Workers& workers, const Stop& stop) {
  constexpr std::size_t kPiece = 1 << 19;
  std::vector<Bytes> pieces;
  for (const Bytes part : parts) {
    // The last piece is short, or even empty, which marks the end.
    for (std::size_t first = 0; first <= part.size(); first += kPiece) {
      pieces.push_back(part.subspan(first, std::min(kPiece, part.size() - first)));
    }
  }
  std::vector<std::uint64_t> hashes(pieces.size());
  workers.pool->run(std::ssize(pieces), workers.threads, stop,
                    [&](const Turn& turn) { hashes[turn.tile] = hash_of(pieces[turn.tile]); });
  return hash_of(std::as_bytes(std::span(hashes)));
}

std::optional<std::vector<Blob>> read_entry(const std::filesystem::path& path, std::uint64_t key,
                                            const Workers& workers, const Stop& stop) {
  const std::optional<OpenEntry> entry = open_entry(path);
  if (!entry || entry->header.key != key) return std::nullopt;
  const Bytes bytes = entry->file->bytes();
  const std::uint64_t count = entry->header.blobs;
  if (count > (bytes.size() - sizeof(Header)) / sizeof(std::int64_t)) return std::nullopt;
  std::vector<Blob> blobs;
  auto end = static_cast<std::int64_t>(sizeof(Header) + count * sizeof(std::int64_t));
  for (std::int64_t i = 0; std::cmp_less(i, count); ++i) {
    const auto size = load_unaligned<std::int64_t>(&bytes[sizeof(Header)], i);
    const std::int64_t first = round_up(end, kCacheLine);
    if (size < 0 || size > std::ssize(bytes) - first) return std::nullopt;
    blobs.push_back({bytes.subspan(first, size), entry->file});
    end = first + size;
  }
  if (end != std::ssize(bytes) || checksum(blobs, workers, stop) != entry->header.checksum)
    return std::nullopt;
  return blobs;
}

std::int64_t entry_bytes(std::span<const Blob> blobs) {
  auto end = static_cast<std::int64_t>(sizeof(Header) + blobs.size() * sizeof(std::int64_t));
  for (const Blob& blob : blobs) end = round_up(end, kCacheLine) + blob.size();
  return end;
}

void write_entry(const std::filesystem::path& path, std::uint64_t key, std::string_view model,
                 std::span<const Blob> blobs, const Workers& workers, const Stop& stop) {
  Header header = {.key = key, .checksum = checksum(blobs, workers, stop), .blobs = blobs.size()};
  model.copy(header.model.data(), header.model.size());
  Integers sizes;
  for (const Blob& blob : blobs) sizes.push_back(blob.size());
  io::AtomicFile file(path);
  std::int64_t end = 0;
  const auto put = [&](Bytes bytes) {
    file.write(bytes, stop);
    end += std::ssize(bytes);
  };
  put(std::as_bytes(std::span(&header, 1)));
  put(std::as_bytes(std::span(sizes)));
  for (const Blob& blob : blobs) {
    static constexpr std::array<std::byte, kCacheLine> kPadding = {};
    put(Bytes(kPadding).first(round_up(end, kCacheLine) - end));
    put(blob.bytes);
  }
  file.commit(stop);
}

std::string model_name_in(const std::filesystem::path& path) {
  const std::optional<OpenEntry> entry = open_entry(path);
  if (!entry) return {};
  const auto& name = entry->header.model;
  return {name.begin(), std::ranges::find(name, '\0')};
}

}  // namespace sanderling::cache
