#include <sanderling/error.h>

#include <array>
#include <clocale>
#include <exception>

#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/terminal.h"

namespace sanderling::cli {
namespace {

ExitStatus run_command_line(int argc, const char* const* argv) {
  try {
    const std::array commands = {make_classify(),     make_inspect(),        make_run(),
                                 make_bench(),        make_profile(),        make_diff(),
                                 make_pipeline_run(), make_pipeline_split(), make_cache(),
                                 make_devices()};
    Command* command = parse_command_line(commands, argc, argv);
    return command ? command->run() : ExitStatus::kDone;
  } catch (const Error& error) {
    if (interrupt_token().cancelled()) exit_interrupted();
    print_error(error.what());
    return error.code() == ErrorCode::kDeadlineExceeded ? ExitStatus::kTimedOut
                                                        : ExitStatus::kError;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return ExitStatus::kError;
}

}  // namespace
}  // namespace sanderling::cli

int main(int argc, char** argv) {
  // Output is UTF-8, whatever the user's locale.
  static_cast<void>(std::setlocale(LC_CTYPE, "C.UTF-8"));
  sanderling::cli::handle_interrupts();
  const sanderling::cli::ExitStatus status = sanderling::cli::run_command_line(argc, argv);
  if (sanderling::cli::interrupt_token().cancelled()) sanderling::cli::exit_interrupted();
  return static_cast<int>(status);
}
