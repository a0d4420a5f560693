/// Ctrl-C. It ends the process at once, except where work can be cancelled or must be finished.
#pragma once

#include <sanderling/cancel.h>

namespace sanderling::cli {

void handle_interrupts();

/// Cancelled by Ctrl-C.
const CancelToken& interrupt_token();

/// Says so, and exits with status 130. Safe in a signal handler.
[[noreturn]] void exit_interrupted();

/// While one lives, the first Ctrl-C only cancels the token, so nothing is left half written.
class GentleInterrupts {
 public:
  GentleInterrupts();
  GentleInterrupts(const GentleInterrupts&) = delete;
  GentleInterrupts& operator=(const GentleInterrupts&) = delete;
  ~GentleInterrupts();

 private:
  bool was_gentle_;
};

}  // namespace sanderling::cli
