#include <sanderling/model.h>

#include <CLI/CLI.hpp>

#include "cli/command.h"
#include "cli/terminal.h"
#include "cli/values.h"

namespace sanderling::cli {
namespace {

/// An unset shell variable must not pass for an option that was left out.
std::string refuse_empty(const std::string& value) { return value.empty() ? "it is empty" : ""; }

CLI::Option* add(CLI::App& app, const Argument& argument, bool* target) {
  return app.add_flag(argument.name, *target, argument.help);
}

CLI::Option* add(CLI::App& app, const Argument& argument, std::string* target) {
  return app.add_option(argument.name, *target, argument.help)->check(refuse_empty);
}

CLI::Option* add(CLI::App& app, const Argument& argument, std::optional<int>* target) {
  const auto store = [target, name = argument.name](const std::string& text) {
    *target = parse_count(name, text);
  };
  return app.add_option_function<std::string>(argument.name, store, argument.help);
}

CLI::Option* add(CLI::App& app, const Argument& argument, std::vector<std::string>* target) {
  CLI::Option* option = app.add_option(argument.name, *target, argument.help)->check(refuse_empty);
  // An option takes one value each time, so that it cannot swallow the model's path.
  return option->allow_extra_args(option->get_positional());
}

std::string example_line(const Usage& usage, const std::string& example) {
  return fmt::format("\n  sanderling {} {}", usage.name, example);
}

CLI::App& group_named(CLI::App& app, const std::string& name) {
  const auto found = app.get_subcommands([&](CLI::App* each) { return each->get_name() == name; });
  if (!found.empty()) return *found[0];
  return *app.add_subcommand(name, "Run a graph of models, or split one model into stages")
              ->require_subcommand(1);
}

CLI::App* add_subcommand(CLI::App& app, const Usage& usage) {
  const std::size_t space = usage.name.find(' ');
  CLI::App& parent =
      space == std::string::npos ? app : group_named(app, usage.name.substr(0, space));
  CLI::App& subcommand = *parent.add_subcommand(usage.name.substr(space + 1), usage.summary);
  for (const Argument& argument : usage.arguments) {
    CLI::Option* option = std::visit(
        [&](auto* target) { return add(subcommand, argument, target); }, argument.target);
    option->type_name(argument.placeholder)
        ->required(option->get_positional() && !argument.may_be_absent);
  }
  std::string footer = "Examples:";
  for (const std::string& example : usage.examples) footer += example_line(usage, example);
  return subcommand.footer(footer);
}

}  // namespace

Command* parse_command_line(std::span<const std::unique_ptr<Command>> commands, int argc,
                            const char* const* argv) {
  CLI::App app("Runs TFLite, ONNX, OpenVINO IR and Core ML models.", "sanderling");
  app.set_version_flag("--version", fmt::format("sanderling {}", version()));
  app.require_subcommand(0, 1);
  std::vector<std::string> names;
  std::vector<const CLI::App*> parsers;
  std::string footer = "Examples:";
  for (const std::unique_ptr<Command>& command : commands) {
    const Usage usage = command->usage();
    parsers.push_back(add_subcommand(app, usage));
    names.push_back(usage.name);
    footer += example_line(usage, usage.examples.front());
  }
  app.footer(footer + "\n\nRun 'sanderling COMMAND --help' for a command's options.");
  const std::string advice = fmt::format("the commands are {}", fmt::join(names, ", "));
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print(text.str());
    return nullptr;
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty()) refuse("unknown command '{}'; {}", argv[1], advice);
    const std::size_t chosen = std::ranges::find_if(parsers, &CLI::App::parsed) - parsers.begin();
    refuse("{}; see 'sanderling {} --help'", error.what(),
           chosen < names.size() ? names[chosen] : app.get_subcommands()[0]->get_name());
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (parsers[i]->parsed()) return commands[i].get();
  }
  refuse("no command was given; {} (see 'sanderling --help')", advice);
}

}  // namespace sanderling::cli
