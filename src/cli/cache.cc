#include <fmt/chrono.h>
#include <sanderling/cache.h>

#include "cli/json.h"
#include "cli/model_arguments.h"

namespace sanderling::cli {
namespace {

std::string mebibytes(std::int64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

std::string last_use(const CacheEntry& entry) {
  return fmt::format("{:%FT%TZ}",
                     fmt::gmtime(std::chrono::system_clock::to_time_t(entry.last_used)));
}

void print_as_json(const std::vector<CacheEntry>& entries) {
  Json list = Json::array();
  for (const CacheEntry& entry : entries) {
    list.push_back({{"path", entry.path.string()},
                    {"model", entry.model},
                    {"bytes", entry.bytes},
                    {"last_used", last_use(entry)},
                    {"in_use", entry.in_use}});
  }
  print_json({{"entries", list}});
}

void print_as_text(const std::vector<CacheEntry>& entries, std::string_view verb) {
  std::vector<std::vector<std::string>> rows;
  std::int64_t total = 0;
  for (const CacheEntry& entry : entries) {
    rows.push_back({entry.path.stem(), mebibytes(entry.bytes),
                    entry.in_use ? "in use" : last_use(entry), entry.model});
    total += entry.bytes;
  }
  print_table("<><<", rows);
  print(fmt::format("{} {} {}, {}\n", verb, entries.size(),
                    entries.size() == 1 ? "entry" : "entries", mebibytes(total)));
}

class Cache : public Command {
 public:
  Usage usage() override {
    return {"cache",
            "List or clear the cache of packed weights",
            {{"ACTION", &action_, "", "list, or clear, which spares entries in use"},
             {"--cache", &folder_, "FOLDER", "The cache (default: $SANDERLING_CACHE)"},
             {"--json", &json_, "", "Print JSON"}},
            {"list --cache ~/.cache/models", "clear --cache ~/.cache/models"}};
  }

  ExitStatus run() override {
    if (action_ != "list" && action_ != "clear")
      refuse("unknown action '{}'; there are list and clear", action_);
    const std::string folder = cache_folder_or_default(folder_);
    const bool clears = action_ == "clear";
    std::vector<CacheEntry> entries;
    if (folder.empty()) {
      print_notice("the cache is off; give --cache FOLDER, or set SANDERLING_CACHE");
    } else {
      entries = clears ? clear_cache(folder) : list_cache(folder);
      if (clears && !list_cache(folder).empty()) print_notice("entries that are in use remain");
    }
    json_ ? print_as_json(entries) : print_as_text(entries, clears ? "Removed" : "The cache holds");
    return ExitStatus::kDone;
  }

 private:
  std::string action_;
  std::string folder_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_cache() { return std::make_unique<Cache>(); }

}  // namespace sanderling::cli
