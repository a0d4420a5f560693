// libzip writes nothing until an archive is closed, and so cannot stream. The records here follow
// PKWARE's APPNOTE, always in their Zip64 form, which has no limit on sizes or counts.
#include "io/npz.h"

#include <sanderling/tensor_file.h>
#include <zlib.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "io/npy.h"
#include "io/npy_strings.h"

namespace sanderling::io {
namespace {

constexpr std::uint16_t kZip64Version = 45;
constexpr std::uint16_t kZip64Field = 1;
// In a narrow field, these say that the value is in the Zip64 record.
constexpr std::uint16_t kWide16 = std::numeric_limits<std::uint16_t>::max();
constexpr std::uint32_t kWide32 = std::numeric_limits<std::uint32_t>::max();
constexpr std::uint16_t kZero16 = 0;
constexpr std::uint32_t kZero32 = 0;

/// The numbers' bytes, end to end.
template <typename... Numbers>
std::string zip_fields(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
  return bytes;
}

std::uint32_t extend_checksum(std::uint32_t checksum, std::span<const std::byte> bytes,
                              const Stop& stop) {
  constexpr std::size_t kPiece = 1 << 18;
  for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
    stop.check();
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(&bytes[at]),
                       std::min(kPiece, bytes.size() - at));
  }
  return checksum;
}

struct ZipEntry {
  std::string name;
  std::uint32_t checksum = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;

  std::string header() const {
    const std::string wide = zip_fields(kZip64Field, std::uint16_t{16}, size, size);
    return "PK\3\4" + shared_fields(wide) + name + wide;
  }

  std::string directory_record() const {
    const std::string wide = zip_fields(kZip64Field, std::uint16_t{24}, size, size, offset);
    // No comment, the first disk, and no attributes.
    return "PK\1\2" + zip_fields(kZip64Version) + shared_fields(wide) +
           zip_fields(kZero16, kZero16, kZero16, kZero32, kWide32) + name + wide;
  }

  std::string shared_fields(const std::string& wide) const {
    constexpr std::uint16_t kUtf8Flag = 1 << 11;
    constexpr std::uint16_t kStored = 0;
    constexpr std::uint16_t kFirstDay = 0x21;  // Of 1980, so that equal tensors give equal files.
    return zip_fields(kZip64Version, is_utf8(name) ? kUtf8Flag : kZero16, kStored, kZero16,
                      kFirstDay, checksum, kWide32, kWide32,
                      static_cast<std::uint16_t>(name.size()),
                      static_cast<std::uint16_t>(wide.size()));
  }
};

/// What follows a directory of `size` bytes at `offset`.
std::string end_records(std::uint64_t count, std::uint64_t size, std::uint64_t offset) {
  // NumPy knows an empty archive by its starting with the narrow record.
  if (count == 0) return "PK\5\6" + std::string(18, '\0');
  constexpr std::uint64_t kRestOfRecord = 44;
  constexpr std::uint32_t kDisks = 1;
  return "PK\6\6" +
         zip_fields(kRestOfRecord, kZip64Version, kZip64Version, kZero32, kZero32, count, count,
                    size, offset) +
         "PK\6\7" + zip_fields(kZero32, offset + size, kDisks) + "PK\5\6" +
         zip_fields(kZero16, kZero16, kWide16, kWide16, kWide32, kWide32, kZero16);
}

template <typename Work>
decltype(auto) writing_archive(const std::filesystem::path& path, const Work& work) {
  return with_context(work, [&] { return fmt::format("cannot write '{}'", path.string()); });
}

}  // namespace

NpzWriter::NpzWriter(const std::filesystem::path& path)
    : path_(path), file_(writing_archive(path, [&] { return AtomicFile(path); })) {}

void NpzWriter::add(const std::string& name, const Tensor& tensor, const Stop& stop) {
  writing_archive(path_, [&] {
    with_context([&] { add_entry(name, tensor, stop); },
                 [&] { return fmt::format("tensor '{:.200}'", name); });
  });
}

void NpzWriter::add_entry(const std::string& name, const Tensor& tensor, const Stop& stop) {
  ensure(is_writable_, "an archive is not added to after a failed write or a commit");
  ZipEntry entry{name + ".npy"};
  if (entry.name.size() > kWide16)
    fail(ErrorCode::kLimitExceeded, "its name is above the limit of {} bytes", kWide16 - 4);
  if (name.find('\0') != std::string::npos)
    fail(ErrorCode::kInvalidArgument, "its name has a null character");
  if (names_.contains(name)) fail(ErrorCode::kInvalidArgument, "another tensor has that name");
  const NpyFile npy = to_npy(tensor);
  const std::span<const std::byte> header = std::as_bytes(std::span(npy.header));
  entry.checksum = extend_checksum(extend_checksum(0, header, stop), npy.elements.bytes(), stop);
  entry.size = header.size() + npy.elements.bytes().size();
  entry.offset = size_;
  is_writable_ = false;
  const std::string headers = entry.header() + npy.header;
  write(std::as_bytes(std::span(headers)), stop);
  write(npy.elements.bytes(), stop);
  directory_ += entry.directory_record();
  names_.insert(name);
  is_writable_ = true;
}

void NpzWriter::write(std::span<const std::byte> bytes, const Stop& stop) {
  file_.write(bytes, stop);
  size_ += bytes.size();
}

void NpzWriter::commit(const Stop& stop) {
  ensure(is_writable_, "an archive is not committed after a failed write or a commit");
  is_writable_ = false;
  writing_archive(path_, [&] {
    directory_ += end_records(names_.size(), directory_.size(), size_);
    write(std::as_bytes(std::span(directory_)), stop);
    file_.commit(stop);
  });
}

}  // namespace sanderling::io

namespace sanderling {

void save_npz(const std::filesystem::path& path, std::span<const NamedTensor> tensors) {
  const Stop never;
  io::NpzWriter writer(path);
  for (const NamedTensor& entry : tensors) writer.add(entry.name, entry.tensor, never);
  writer.commit(never);
}

}  // namespace sanderling
