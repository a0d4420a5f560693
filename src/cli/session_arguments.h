#pragma once

#include <sanderling/model.h>

#include <string>

#include "cli/command.h"

namespace sanderling::cli {

/// The arguments that say what a Session starts with and may use.
struct SessionArguments {
  std::string state;
  std::string folder;
  std::string memory_limit;

  Argument state_argument();
  Argument folder_argument();
  Argument memory_argument();

  Session open(const Model& model) const;
};

}  // namespace sanderling::cli
