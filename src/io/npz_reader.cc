// Reads NumPy's .npz format: a zip archive of .npy files.
#include <sanderling/tensor_file.h>
#include <zip.h>

#include <memory>
#include <set>
#include <string_view>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/tensor.h"
#include "io/npy.h"

namespace sanderling {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_npz(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.empty()) fail(ErrorCode::kInvalidFile, "it is empty");
  if (text.starts_with("\x93NUMPY"))
    fail(ErrorCode::kInvalidFile, "it is a .npy file of one unnamed array; save it with np.savez");
  if (!text.starts_with("PK")) fail(ErrorCode::kInvalidFile, "it is not a NumPy .npz file");
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  Archive archive(source ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr,
                  zip_discard);
  if (archive) return archive;
  zip_source_free(source);
  fail(ErrorCode::kInvalidFile, "it is truncated or damaged");
}

/// `room` is how much of the file the entries before this one have left. So no file asks for more
/// memory than its bytes could unpack to.
Tensor read_npz_entry(zip_t* archive, const zip_stat_t& entry, zip_uint64_t room) {
  constexpr zip_uint64_t kBestDeflation = 1032;
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE)
    fail(ErrorCode::kUnsupported, "it is compressed by a method other than deflate");
  if (entry.comp_size > room ||
      entry.size > entry.comp_size * (entry.comp_method == ZIP_CM_STORE ? 1 : kBestDeflation)) {
    fail(ErrorCode::kInvalidFile, "its stated size is more than the file can hold");
  }
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!file) fail(ErrorCode::kInvalidFile, "{}", zip_strerror(archive));
  Tensor contents = allocate_tensor(DType::kUInt8, {static_cast<std::int64_t>(entry.size)});
  for (std::span rest = contents.mutable_bytes(); !rest.empty();) {
    const zip_int64_t count = zip_fread(file.get(), rest.data(), rest.size());
    if (count <= 0) fail(ErrorCode::kInvalidFile, "it is damaged");
    rest = rest.subspan(count);
  }
  // Reading past the end is what makes libzip compare the checksum.
  char extra = 0;
  if (zip_fread(file.get(), &extra, 1) != 0) fail(ErrorCode::kInvalidFile, "it is damaged");
  return io::parse_npy(contents.bytes());
}

std::vector<NamedTensor> parse_npz(std::span<const std::byte> bytes) {
  constexpr std::string_view kSuffix = ".npy";
  const Archive archive = open_npz(bytes);
  std::vector<NamedTensor> tensors;
  std::set<std::string_view> names;
  zip_uint64_t room = bytes.size();
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &entry) != 0)
      fail(ErrorCode::kInvalidFile, "{}", zip_strerror(archive.get()));
    std::string_view name = entry.name;
    // Zipping .npy files by hand adds folders, and macOS adds notes of its own.
    if (name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
    if (!names.insert(name).second) fail(ErrorCode::kInvalidFile, "it has '{}' twice", name);
    tensors.push_back(
        {std::string(name), with_context([&] { return read_npz_entry(archive.get(), entry, room); },
                                         [&] { return fmt::format("entry '{}'", name); })});
    room -= entry.comp_size;
  }
  return tensors;
}

}  // namespace

std::vector<NamedTensor> load_npz(const std::filesystem::path& path) {
  return with_context([&] { return parse_npz(MappedFile(path).bytes()); },
                      [&] { return fmt::format("cannot read '{}'", path.string()); });
}

}  // namespace sanderling
