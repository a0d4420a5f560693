// NumPy's .npz format: a zip archive of .npy files.
#include <sanderling/tensor_file.h>
#include <zip.h>

#include <array>
#include <deque>
#include <memory>

#include "base/error.h"
#include "io/npy.h"

namespace sanderling {
namespace {

namespace fs = std::filesystem;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive create_archive(const fs::path& path) {
  // The finished archive is renamed to the path, which must not replace a device.
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    fail(ErrorCode::kFileAccess, "it is not a regular file");
  }
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail(ErrorCode::kFileAccess, "{}", cause);
}

zip_buffer_fragment_t fragment(std::span<const std::byte> bytes) {
  return {reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(bytes.data())), bytes.size()};
}

/// libzip reads the file's parts only when the archive is closed.
void add_entry(zip_t* archive, const std::string& name, const io::NpyFile& file) {
  if (name.find('\0') != std::string::npos) {
    fail(ErrorCode::kInvalidArgument, "its name has a null character");
  }
  const std::array fragments = {fragment(std::as_bytes(std::span(file.header))),
                                fragment(file.elements.bytes())};
  zip_source_t* source =
      zip_source_buffer_fragment(archive, fragments.data(), file.elements.size() == 0 ? 1 : 2, 0);
  const zip_int64_t index = zip_file_add(archive, (name + ".npy").c_str(), source, 0);
  if (index < 0) zip_source_free(source);
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0) {
    const bool is_repeated = zip_error_code_zip(zip_get_error(archive)) == ZIP_ER_EXISTS;
    fail(ErrorCode::kInvalidArgument, "{}",
         is_repeated ? "another tensor has that name" : zip_strerror(archive));
  }
}

void write_archive(const fs::path& path, std::span<const NamedTensor> tensors) {
  // libzip would take an empty archive as a request to delete the file.
  if (tensors.empty()) fail(ErrorCode::kInvalidArgument, "there is no tensor to write");
  std::deque<io::NpyFile> files;
  Archive archive = create_archive(path);
  for (const NamedTensor& entry : tensors) {
    with_context(
        [&] { add_entry(archive.get(), entry.name, files.emplace_back(io::to_npy(entry.tensor))); },
        [&] { return fmt::format("tensor '{}'", entry.name); });
  }
  // Closing writes a temporary file and renames it. It frees the archive only if it succeeds.
  zip_t* closing = archive.release();
  if (zip_close(closing) == 0) return;
  archive.reset(closing);
  fail(ErrorCode::kFileAccess, "{}", zip_strerror(closing));
}

}  // namespace

void save_npz(const fs::path& path, std::span<const NamedTensor> tensors) {
  with_context([&] { write_archive(path, tensors); },
               [&] { return fmt::format("cannot write '{}'", path.string()); });
}

}  // namespace sanderling
