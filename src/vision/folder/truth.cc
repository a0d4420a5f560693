#include "vision/folder/truth.h"

#include <unordered_map>

#include "vision/text.h"
#include "vision/text_file.h"

namespace sanderling::vision {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxTruthMebibytes = 256;

fs::path whole_path(const fs::path& path) { return fs::absolute(path).lexically_normal(); }

/// The text, and then what follows each '/' in it.
std::vector<std::string> endings_of(const std::string& path) {
  std::vector<std::string> endings = {path};
  for (std::size_t slash = path.find('/'); slash != kNotFound; slash = path.find('/', slash + 1))
    endings.push_back(path.substr(slash + 1));
  return endings;
}

/// Pairs images with the rows whose paths end most like theirs.
class RowMatcher {
 public:
  explicit RowMatcher(const std::vector<TruthRow>& rows) {
    for (const TruthRow& row : rows) {
      const TruthRow& earlier = *exact_.emplace(row.image, &row).first->second;
      if (earlier.index != row.index) {
        fail(ErrorCode::kInvalidFile, "lines {} and {} give '{}' different classes", earlier.line,
             row.line, row.image);
      }
      if (&earlier == &row) add(loose_, lower_case(row.image), &row);
    }
  }

  /// For a file from another machine, with other folders above the images. A row whose own file
  /// exists, here or in `folder`, means that file and no namesake.
  void ignore_upper_folders(const fs::path& folder) {
    loose_.clear();
    for (const auto& [image, row] : exact_) {
      std::error_code ignored;
      if (fs::exists(image, ignored) || fs::exists(folder / image, ignored)) continue;
      for (const std::string& ending : endings_of(lower_case(image))) add(loose_, ending, row);
    }
  }

  /// Null if there is none. Throws if another image has taken the row.
  const TruthRow* match(const std::string& image) {
    const fs::path path = whole_path(image);
    const TruthRow* row = find(exact_, path);
    if (!row) row = find(exact_, fs::path(path).replace_extension());
    if (!row) row = find(loose_, lower_case(path.native()));
    if (!row) return nullptr;
    const std::string& taker = *takers_.emplace(row, &image).first->second;
    if (whole_path(taker) == path) return row;
    fail(ErrorCode::kInvalidFile, "line {} could mean '{}' or '{}'; give its folder too", row->line,
         taker, image);
  }

 private:
  using Rows = std::unordered_map<std::string, const TruthRow*>;

  static void add(Rows& rows, const std::string& name, const TruthRow* row) {
    const auto [entry, is_new] = rows.emplace(name, row);
    if (!is_new) entry->second = nullptr;
  }

  static const TruthRow* find(const Rows& rows, const std::string& path) {
    for (const std::string& ending : endings_of(path)) {
      if (const auto found = rows.find(ending); found != rows.end()) return found->second;
    }
    return nullptr;
  }

  Rows exact_;
  Rows loose_;  // In lower case. Null where rows share a name.
  std::unordered_map<const TruthRow*, const std::string*> takers_;
};

std::vector<std::int64_t> truth_from_file(const std::vector<ListedImage>& images,
                                          const fs::path& file, const ClassFinder& finder) {
  const std::vector<TruthRow> rows = parse_truth(read_text(file, kMaxTruthMebibytes), finder);
  RowMatcher matcher(rows);
  const auto has_row = [&](const ListedImage& image) { return matcher.match(image.path); };
  if (std::ranges::none_of(images, has_row)) matcher.ignore_upper_folders(file.parent_path());
  std::vector<std::int64_t> truth;
  bool has_match = false;
  for (const ListedImage& image : images) {
    const TruthRow* row = matcher.match(image.path);
    truth.push_back(row ? row->index : kNoClass);
    has_match = has_match || row;
  }
  if (has_match || images.empty()) return truth;
  fail(ErrorCode::kInvalidFile,
       "it names none of the images: line {} has '{}', and the first image is '{}'", rows[0].line,
       rows[0].image, images[0].path);
}

std::vector<std::int64_t> truth_from_subfolders(const std::vector<ListedImage>& images,
                                                const fs::path& root, const ClassFinder& finder) {
  std::vector<std::int64_t> truth;
  for (const ListedImage& image : images) {
    const fs::path inside = whole_path(image.path).lexically_relative(whole_path(root));
    const std::string folder = *inside.begin();
    std::optional<std::int64_t> index = kNoClass;
    if (inside.has_parent_path() && folder != "..") index = finder.by_name(folder);
    if (!index) index = finder.by_number(folder);
    if (!index) fail(ErrorCode::kInvalidArgument, "the folder '{}' does not name a class", folder);
    truth.push_back(*index);
  }
  return truth;
}

/// The nearest folder that names a class, up to the one that was given. Beside labels, a number is
/// more likely a date.
std::int64_t class_of_folders(const ListedImage& image, const ClassFinder& finder) {
  fs::path folder = whole_path(image.path);
  for (int depth = image.depth; depth >= 0; --depth) {
    folder = folder.parent_path();
    const std::string name = folder.filename();
    try {
      std::optional<std::int64_t> index = finder.by_name(name);
      if (!finder.has_labels() && depth > 0) index = finder.by_number(name);
      if (index) return *index;
    } catch (const Error&) {
      return kNoClass;  // Nobody said that it is a class.
    }
  }
  return kNoClass;
}

std::vector<std::int64_t> guess_truth(const std::vector<ListedImage>& images,
                                      const ClassFinder& finder, Notices& notices) {
  std::vector<std::int64_t> truth(images.size());
  std::ranges::transform(images, truth.begin(),
                         [&](const ListedImage& image) { return class_of_folders(image, finder); });
  const auto unknown = std::ranges::count(truth, kNoClass);
  if (unknown == std::ssize(images)) return truth;
  if (unknown == 0) {
    notices.emplace_back("the images' folders name classes, and are taken as the truth");
    return truth;
  }
  notices.push_back(
      fmt::format("some folders name classes, but not that of '{}', so no accuracy is measured",
                  images[std::ranges::find(truth, kNoClass) - truth.begin()].path));
  std::ranges::fill(truth, kNoClass);
  return truth;
}

}  // namespace

std::vector<std::int64_t> find_truth(const std::vector<ListedImage>& images, const fs::path& source,
                                     const ClassFinder& finder, Notices& notices) {
  if (source.empty()) return guess_truth(images, finder, notices);
  std::vector<std::int64_t> truth =
      explained(fmt::format("cannot use the truth in '{}'", source.string()), [&] {
        std::error_code ignored;
        return (fs::is_directory(source, ignored) ? truth_from_subfolders : truth_from_file)(
            images, source, finder);
      });
  if (const auto unknown = std::ranges::find(truth, kNoClass); unknown != truth.end()) {
    notices.push_back(fmt::format(
        "the truth gives none of the model's classes for {} of {} images, such as '{}'; "
        "accuracy leaves them out",
        std::ranges::count(truth, kNoClass), images.size(), images[unknown - truth.begin()].path));
  }
  return truth;
}

}  // namespace sanderling::vision
