/// A page is the files of pages/ around the report's JSON, from which its script builds the rest.
#include <sanderling/diff.h>
#include <sanderling/profile.h>

#include <map>
#include <string>
#include <string_view>

namespace sanderling {
namespace {

constexpr std::string_view kFrame =
#include "analysis/reports/pages/frame.html.inc"
    ;
constexpr std::string_view kStyle =
#include "analysis/reports/pages/style.css.inc"
    ;
constexpr std::string_view kSharedScript =
#include "analysis/reports/pages/chart.js.inc"
#include "analysis/reports/pages/elements.js.inc"
#include "analysis/reports/pages/table.js.inc"
    ;
constexpr std::string_view kProfileBody =
#include "analysis/reports/pages/profile.html.inc"
    ;
constexpr std::string_view kTimelineScript =
#include "analysis/reports/pages/timeline.js.inc"
    ;
constexpr std::string_view kProfileScript =
#include "analysis/reports/pages/profile.js.inc"
    ;
constexpr std::string_view kDiffBody =
#include "analysis/reports/pages/diff.html.inc"
    ;
constexpr std::string_view kDiffScript =
#include "analysis/reports/pages/diff.js.inc"
    ;

/// Without a "<", no name can end the element that holds the JSON. It occurs only within strings.
std::string without_markup(std::string_view json) {
  std::string text;
  for (const char letter : json) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

std::string page_of(std::string_view body, std::string_view script, std::string_view json) {
  const std::string data = without_markup(json);
  const std::map<std::string_view, std::string_view> parts = {{"style", kStyle},
                                                              {"body", body},
                                                              {"data", data},
                                                              {"shared_script", kSharedScript},
                                                              {"script", script}};
  std::string page;
  std::string_view rest = kFrame;
  for (std::size_t open = rest.find("{{"); open != rest.npos; open = rest.find("{{")) {
    const std::size_t close = rest.find("}}", open);
    page.append(rest.substr(0, open)).append(parts.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  return page.append(rest);
}

}  // namespace

std::string to_html(const Profile& profile) {
  // A class must be defined before the script that uses it runs.
  return page_of(kProfileBody, std::string(kTimelineScript).append(kProfileScript),
                 to_json(profile));
}

std::string to_html(const Diff& diff) { return page_of(kDiffBody, kDiffScript, to_json(diff)); }

}  // namespace sanderling
