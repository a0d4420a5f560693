#pragma once

#include <sanderling/classifier.h>

#include <cstdio>
#include <string>

namespace sanderling::vision {

/// A page that is written as results come, and appears under its name only when it is whole.
class ContactSheet {
 public:
  explicit ContactSheet(const std::filesystem::path& path);
  ContactSheet(const ContactSheet&) = delete;
  ContactSheet& operator=(const ContactSheet&) = delete;
  ~ContactSheet();

  /// A JPEG file. Any thread may call this.
  std::string make_thumbnail(const Image& image) const;
  void add(const FileResult& result, std::string_view thumbnail);
  void finish(const FolderSummary& summary, const Recipe& recipe);

 private:
  void write(std::string_view text);
  [[noreturn]] void fail_to_write() const;

  Model shrinker_;
  std::filesystem::path path_;
  std::filesystem::path partial_path_;
  std::FILE* file_;
};

}  // namespace sanderling::vision
