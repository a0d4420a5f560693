#include "cli/diff_sides.h"

#include <sanderling/tensor_file.h>

#include <filesystem>
#include <utility>

#include "cli/samples.h"
#include "cli/terminal.h"

namespace sanderling::cli {

std::vector<Argument> SideArguments::around(std::vector<Argument> own) {
  own.push_back({"--signature", &signature_, "KEY", "Which of each model's signatures to use"});
  own.push_back(shared_.symbols_argument());
  std::vector<Argument> all = shared_.around(preprocess_.after(std::move(own)));
  all.front() = {
      "MODEL_A", &a_.path, "",
      "A TFLite, ONNX, OpenVINO IR or Core ML model, or recorded tensors in an .npz file"};
  all.insert(all.begin() + 1, {"MODEL_B", &b_.path, "",
                               "Another (default: compare A with its reference operators)", true});
  for (const auto& [side, suffix] : {std::pair(&a_, std::string("-a")), {&b_, "-b"}}) {
    all.push_back(
        {"--signature" + suffix, &side->signature, "KEY", "--signature, for that model alone"});
    all.push_back({"--debug-symbols" + suffix, &side->debug_symbols, "FILE.json",
                   "--debug-symbols, for that model alone"});
    all.push_back({"--device" + suffix, &side->device, "NAME", "--device, for that model alone"});
    all.push_back(
        {"--precision" + suffix, &side->precision, "NAME", "--precision, for that model alone"});
    all = side->preprocess.after(std::move(all), suffix);
  }
  return all;
}

std::vector<std::string> SideArguments::files() const {
  std::vector<std::string> files = {shared_.debug_symbols, preprocess_.parse().config_file};
  for (const Own* own : {&a_, &b_})
    files.insert(files.end(), {own->path, own->debug_symbols, own->preprocess.parse().config_file});
  return files;
}

std::vector<Side> SideArguments::load(bool takes_pixels) const {
  for (const Own* own : {&a_, &b_}) {
    takes_pixels |= own->preprocess.parse_over(preprocess_) != Preprocess();
    const bool has_options = !own->signature.empty() || !own->debug_symbols.empty() ||
                             !own->device.empty() || !own->precision.empty() ||
                             own->preprocess.parse() != Preprocess();
    if (has_options && b_.path.empty()) refuse("options that end in -a or -b need two models");
    if (has_options && is_npz(own->path))
      refuse("'{}' holds recorded tensors, so it takes no options of its own", own->path);
  }
  std::vector<Side> sides = {load_side('A', a_, takes_pixels)};
  if (!b_.path.empty()) sides.push_back(load_side('B', b_, takes_pixels));
  return sides;
}

Side SideArguments::load_side(char letter, const Own& own, bool takes_pixels) const {
  if (is_npz(own.path))
    return {letter,
            RecordedTensors{load_npz(own.path), std::filesystem::path(own.path).filename()}};
  ModelArguments arguments = shared_;
  arguments.path = own.path;
  if (!own.debug_symbols.empty()) arguments.debug_symbols = own.debug_symbols;
  if (!own.device.empty()) arguments.options.device = own.device;
  if (!own.precision.empty()) arguments.options.precision = own.precision;
  if (takes_pixels) arguments.options.preprocess = own.preprocess.parse_over(preprocess_);
  return {letter, arguments.load(), own.signature.empty() ? signature_ : own.signature};
}

}  // namespace sanderling::cli
