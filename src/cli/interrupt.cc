#include "cli/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

#include "cli/command.h"

namespace sanderling::cli {
namespace {

std::atomic<bool> is_gentle = false;

void on_interrupt(int /*signal*/) {
  if (!is_gentle || interrupt_token().cancelled()) exit_interrupted();
  interrupt_token().cancel();
}

}  // namespace

void handle_interrupts() {
  interrupt_token();  // The handler must not be the one to allocate it.
  struct sigaction action = {};
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, nullptr);
}

const CancelToken& interrupt_token() {
  // Never destroyed, since a signal can come while the process exits.
  static const auto* const token = new CancelToken();
  return *token;
}

void exit_interrupted() {
  constexpr std::string_view kMessage = "sanderling: interrupted\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(static_cast<int>(ExitStatus::kInterrupted));
}

GentleInterrupts::GentleInterrupts() : was_gentle_(is_gentle.exchange(true)) {}
GentleInterrupts::~GentleInterrupts() { is_gentle = was_gentle_; }

}  // namespace sanderling::cli
