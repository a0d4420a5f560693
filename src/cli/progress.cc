#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace sanderling::cli {
namespace {

constexpr double kUpdateMilliseconds = 100;
constexpr int kBarWidth = 24;

}  // namespace

Progress::Progress(std::string unit)
    : unit_(std::move(unit)),
      is_terminal_(isatty(STDERR_FILENO) != 0),
      next_update_ms_(kUpdateMilliseconds) {}

void Progress::show(std::int64_t done, std::int64_t count) {
  if (!is_terminal_) return;
  if (const double now = elapsed_.milliseconds(); now >= next_update_ms_) {
    next_update_ms_ = now + kUpdateMilliseconds;
    const double rate = static_cast<double>(done) / now * 1000;
    line_ = fmt::format("\r[{:<{}}] {}/{} {}, {:.0f} a second, {:.0f} s left\x1b[K",
                        std::string(kBarWidth * done / count, '#'), kBarWidth, done, count, unit_,
                        rate, static_cast<double>(count - done) / rate);
  }
  is_shown_ = !line_.empty();
  static_cast<void>(std::fputs(line_.c_str(), stderr));
}

void Progress::hide() {
  if (std::exchange(is_shown_, false)) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

}  // namespace sanderling::cli
