#include "formats/onnx/exporter_notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "formats/scoped_names.h"

namespace sanderling::onnx {
namespace {

/// A function's notes are read once for each call of it, so only so much of one is.
constexpr std::size_t kLongestNote = 8192;

struct StackFrame {
  std::string_view file;
  std::string_view line;

  /// Those are the same for every model, and so tell nothing.
  bool is_in_pytorch() const {
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{"-packages/torch/", "-packages\\torch\\",
                                                "/torch/nn/"},
        [&](std::string_view folder) { return file.find(folder) != file.npos; });
  }

  std::string symbol() const {
    return fmt::format("{}:{}", file.substr(file.find_last_of("/\\") + 1), line);
  }
};

/// The file is all before the last `marker`, and the line is the digits after it.
std::optional<StackFrame> frame_around(std::string_view text, std::string_view marker) {
  const std::size_t at = text.rfind(marker);
  if (at == text.npos) return std::nullopt;
  std::string_view digits = text.substr(at + marker.size());
  digits = digits.substr(0, digits.find_first_not_of("0123456789"));
  if (digits.empty()) return std::nullopt;
  return StackFrame{text.substr(0, at), digits};
}

/// The innermost frame outside PyTorch, or else the innermost. Python writes `File "a.py", line 3`,
/// outermost first. TorchScript's tracer writes `a.py(3): forward`, innermost first.
std::optional<StackFrame> telling_frame(std::string_view trace) {
  constexpr std::string_view kPythonFrame = "File \"";
  const bool is_python = trace.substr(0, kLongestNote).find(kPythonFrame) != trace.npos;
  const std::size_t length = std::min(trace.size(), kLongestNote);
  trace = trace.substr(is_python ? trace.size() - length : 0, length);
  std::optional<StackFrame> innermost;
  while (!trace.empty()) {
    const std::size_t cut = is_python ? trace.rfind('\n') : trace.find('\n');
    const std::string_view before = trace.substr(0, cut);
    const std::string_view after = trace.substr(cut + 1);
    const std::string_view row = is_python ? after : before;
    trace = cut == trace.npos ? "" : (is_python ? before : after);
    std::optional<StackFrame> frame;
    if (const std::size_t at = row.find(is_python ? kPythonFrame : "): "); at != row.npos) {
      frame = is_python ? frame_around(row.substr(at + kPythonFrame.size()), "\", line ")
                        : frame_around(row.substr(0, at), "(");
    }
    if (frame && !frame->is_in_pytorch()) return frame;
    if (!innermost) innermost = frame;
  }
  return innermost;
}

std::string symbol_of(const NodeMessage& node) {
  constexpr std::size_t kLongestRemark = 200;
  for (const std::string_view trace : {node.stack_trace, node.description}) {
    if (const std::optional<StackFrame> frame = telling_frame(trace)) return frame->symbol();
  }
  std::string_view remark = node.description.substr(0, kLongestRemark + 1);
  remark = remark.substr(0, remark.find_first_of("\r\n"));
  return std::string(remark.size() > kLongestRemark ? "" : remark);
}

/// From "['', 'layer1', 'layer1.0', 'conv2d']", which ends in the operation's own name.
std::string_view innermost_module(std::string_view scopes) {
  if (scopes.size() > kLongestNote) return {};
  const std::size_t end = scopes.rfind("', '");
  if (end == scopes.npos) return {};
  const std::string_view before = scopes.substr(0, end);
  const std::string_view module = before.substr(before.rfind('\'') + 1);
  // Nodes that the exporter itself adds have this in the place of a module.
  return module.starts_with("_empty_nn_module_stack") ? "" : module;
}

/// Exports without scopes still name a layer's weights after it.
std::string_view module_of_weights(const NodeMessage& node) {
  constexpr std::string_view kSuffix = ".weight";
  for (const std::string_view name : node.inputs) {
    if (name.ends_with(kSuffix) && name.size() <= kLongestNote)
      return name.substr(0, name.size() - kSuffix.size());
  }
  return {};
}

}  // namespace

void read_exporter_notes(const NodeMessage& node, SourceOperator& source) {
  source.debug_symbol = symbol_of(node);
  source.module = innermost_module(node.name_scopes);
  formats::read_scoped_name(source);
  if (source.module.empty() && node.name_scopes.empty()) source.module = module_of_weights(node);
}

}  // namespace sanderling::onnx
