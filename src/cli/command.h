/// What a subcommand is. CLI11 is slow to compile, so parser.cc alone includes it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace sanderling::cli {

enum class ExitStatus : std::uint8_t {
  kDone = 0,
  kSomeFailed = 1,
  kError = 2,
  kTimedOut = 124,
  kInterrupted = 130
};

struct Argument {
  /// "--name" is an option. A name without dashes is positional, and required.
  std::string name;
  /// A bool is a flag. A vector collects repeats.
  std::variant<bool*, std::optional<int>*, std::string*, std::vector<std::string>*> target;
  std::string placeholder;
  std::string help;
  bool may_be_absent = false;  ///< For a positional one.
};

struct Usage {
  std::string name;  ///< Two words make it one of a group's, as in "pipeline run".
  std::string summary;
  std::vector<Argument> arguments;
  std::vector<std::string> examples;  ///< Each is what follows "sanderling <name> ".
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  /// Its arguments point into this object, which the parser fills before `run`.
  virtual Usage usage() = 0;
  virtual ExitStatus run() = 0;
};

std::unique_ptr<Command> make_classify();
std::unique_ptr<Command> make_inspect();
std::unique_ptr<Command> make_run();
std::unique_ptr<Command> make_bench();
std::unique_ptr<Command> make_profile();
std::unique_ptr<Command> make_diff();
std::unique_ptr<Command> make_pipeline_run();
std::unique_ptr<Command> make_pipeline_split();
std::unique_ptr<Command> make_cache();
std::unique_ptr<Command> make_devices();

/// Returns the command to run, or null after printing the help or the version. Throws Error.
Command* parse_command_line(std::span<const std::unique_ptr<Command>> commands, int argc,
                            const char* const* argv);

}  // namespace sanderling::cli
