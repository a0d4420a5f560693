#include "vision/folder/contact_sheet.h"

#include <unistd.h>

#include <cerrno>

#include "vision/codecs/codecs.h"

namespace sanderling::vision {
namespace {

constexpr std::string_view kPage =
#include "vision/folder/contact_sheet.html.inc"
    ;
constexpr std::string_view kStyle =
#include "vision/folder/contact_sheet.css.inc"
    ;
constexpr int kThumbnailWidth = 192;
constexpr int kThumbnailHeight = 144;

/// The part of the page between two of its markers.
std::string_view page_between(std::string_view first, std::string_view last) {
  const std::size_t start = kPage.find(first) + first.size();
  return kPage.substr(start, last.empty() ? last.npos : kPage.find(last) - start);
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i)
      bits |= static_cast<std::uint8_t>(group[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string caption(const FileResult& result) {
  if (result.error) return fmt::format("<p class=reason>{}</p>", escaped(result.error->what()));
  std::string text = result.predictions.empty() ? "<p>No class passes the threshold</p>" : "";
  for (const Prediction& best :
       std::span(result.predictions).first(std::min<std::size_t>(5, result.predictions.size()))) {
    text += fmt::format("<p class=\"prediction{}\"><span>{}</span><span>{:.3f}</span></p>",
                        result.truth && result.truth->index == best.index ? " hit" : "",
                        escaped(best.label), best.score);
  }
  if (result.truth && !result.correct)
    text += fmt::format("<p class=truth>Truth: {}</p>", escaped(result.truth->label));
  return text;
}

std::string figure(std::string_view name, const std::string& value) {
  return fmt::format("<div><dd>{}</dd><dt>{}</dt></div>", value, name);
}

std::string header(const FolderSummary& summary, const Recipe& recipe) {
  std::string text = "<dl>" + figure("images", std::to_string(summary.images));
  if (summary.failed > 0) text += figure("unreadable", std::to_string(summary.failed));
  if (summary.top1) text += figure("top-1", fmt::format("{:.1f}%", 100 * *summary.top1));
  if (summary.top5) text += figure("top-5", fmt::format("{:.1f}%", 100 * *summary.top5));
  text += figure("images a second", fmt::format("{:.0f}", summary.images_per_second)) + "</dl>";
  for (const Notices* notices : {&recipe.notices, &summary.notices}) {
    for (const std::string& notice : *notices)
      text += fmt::format("<p class=notice>Notice: {}.</p>", escaped(notice));
  }
  const auto row = [](std::string_view a, std::string_view b, std::string_view c) {
    return fmt::format("<tr><td>{}<td>{}<td>{}", escaped(a), escaped(b), escaped(c));
  };
  if (!summary.confusions.empty()) {
    text += "<details><summary>Most confused</summary><table><tr><th>Truth<th>Predicted<th>Images";
    for (const auto& [truth, predicted, count] : summary.confusions)
      text += row(truth, predicted, std::to_string(count));
    text += "</table></details>";
  }
  text += "<details><summary>Recipe</summary><table><tr><th>Setting<th>Value<th>From";
  for (const auto& [setting, value, source] : recipe.entries) text += row(setting, value, source);
  return text + "</table></details>";
}

/// False, with errno set, if it fails.
bool copy_to_new_file(std::FILE* source, const std::filesystem::path& path) {
  std::FILE* target = std::fopen(path.c_str(), "wbxe");
  if (target == nullptr) return false;
  std::rewind(source);
  std::vector<char> piece(1 << 16);
  while (const std::size_t count = std::fread(piece.data(), 1, piece.size(), source)) {
    if (std::fwrite(piece.data(), 1, count, target) != count) break;
  }
  const bool is_whole = std::ferror(source) == 0 && std::ferror(target) == 0;
  return std::fclose(target) == 0 && is_whole;
}

Model make_shrinker() {
  const TensorInfo thumbnail = {
      "thumbnail", DType::kUInt8, {1, kThumbnailHeight, kThumbnailWidth, 3}};
  return make_preprocessor(
      thumbnail, {},
      {.threads = 1,
       .preprocess = Preprocess{.preset = "raw", .resize = "letterbox", .pad_value = 32}});
}

}  // namespace

ContactSheet::ContactSheet(const std::filesystem::path& path)
    : shrinker_(make_shrinker()),
      path_(path),
      partial_path_(fmt::format("{}.{}.partial", path.string(), getpid())),
      file_(std::fopen(partial_path_.c_str(), "w+bxe")) {
  if (!file_) fail_to_write();
  // Without a name, nothing is left if the process is killed, as by a closed pipe.
  static_cast<void>(std::remove(partial_path_.c_str()));
  // The stream keeps any error, which finish() finds.
  for (const std::string_view part :
       {page_between("", "{{style}}"), kStyle, page_between("{{style}}", "{{images}}")})
    static_cast<void>(std::fwrite(part.data(), 1, part.size(), file_));
}

ContactSheet::~ContactSheet() {
  static_cast<void>(std::fclose(file_));
  static_cast<void>(std::remove(partial_path_.c_str()));
}

void ContactSheet::fail_to_write() const {
  fail(ErrorCode::kFileAccess, "cannot write '{}': {}", path_.string(),
       std::generic_category().message(errno));
}

void ContactSheet::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_) != text.size()) fail_to_write();
}

std::string ContactSheet::make_thumbnail(const Image& image) const {
  const TensorView pixels(image.pixels, {1, image.height, image.width, 3});
  const Outputs small = shrinker_.session().run({{"pixels", pixels}});
  return encode_jpeg(small[0].values<std::uint8_t>().data(), kThumbnailWidth, kThumbnailHeight);
}

void ContactSheet::add(const FileResult& result, std::string_view thumbnail) {
  std::string_view verdict = result.truth ? "wrong" : "unknown";
  if (result.correct) verdict = "right";
  if (result.error) verdict = "failed";
  const std::string picture =
      thumbnail.empty()
          ? ""
          : fmt::format("<img alt=\"\" src=\"data:image/jpeg;base64,{}\">", base64(thumbnail));
  write(fmt::format(
      "<figure class={}>{}<figcaption><p class=name title=\"{}\">{}</p>{}</figcaption></figure>\n",
      verdict, picture, escaped(result.path.native()), escaped(result.path.filename().native()),
      caption(result)));
}

void ContactSheet::finish(const FolderSummary& summary, const Recipe& recipe) {
  write(page_between("{{images}}", "{{summary}}"));
  write(header(summary, recipe));
  write(page_between("{{summary}}", ""));
  if (std::fflush(file_) != 0 || std::ferror(file_) != 0 ||
      !copy_to_new_file(file_, partial_path_) ||
      std::rename(partial_path_.c_str(), path_.c_str()) != 0)
    fail_to_write();
}

}  // namespace sanderling::vision
