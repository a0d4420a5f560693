#include "formats/scoped_names.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace sanderling::formats {
namespace {

using Scopes = std::vector<std::string>;

void append_scope(std::string& module, char separator, std::string_view scope) {
  if (!module.empty()) module += separator;
  module += scope;
}

/// From "/layer1/layer1.0/conv1/Conv". A numbered child repeats its parent's name.
std::string torchscript_module(const Scopes& scopes) {
  std::string module;
  for (std::size_t i = 0; i + 1 < scopes.size(); ++i) {
    std::string_view scope = scopes[i];
    if (i > 0 && scope.starts_with(scopes[i - 1] + '.'))
      scope.remove_prefix(scopes[i - 1].size() + 1);
    append_scope(module, '.', scope);
  }
  return module;
}

/// From "my.Net/my._Block_block/torch.nn.modules.conv.Conv2d_conv_1", in which each scope but the
/// first is a class and then an attribute.
std::string litert_torch_module(const Scopes& scopes) {
  std::string module;
  for (std::size_t i = 1; i < scopes.size(); ++i) {
    const std::string_view scope = scopes[i];
    const std::size_t class_name = scope.find_first_not_of('_', scope.rfind('.') + 1);
    append_scope(module, '.', scope.substr(scope.find('_', class_name) + 1));
  }
  return module;
}

bool are_python_classes(const Scopes& scopes) {
  return std::ranges::all_of(scopes, [](const std::string& scope) {
    const std::size_t dot = scope.rfind('.');
    const std::size_t letter = scope.find_first_not_of('_', dot + 1);
    return dot != scope.npos && letter != scope.npos && scope[letter] >= 'A' &&
           scope[letter] <= 'Z';
  });
}

/// From "model/conv2d/Conv2D", without the scopes that only mark a call.
std::string tensorflow_module(const Scopes& scopes) {
  std::string module;
  for (std::size_t i = 0; i + 1 < scopes.size(); ++i) {
    if (!scopes[i].ends_with("PartitionedCall") && !scopes[i].starts_with("jit("))
      append_scope(module, '/', scopes[i]);
  }
  return module;
}

/// TensorFlow's converter joins the names of all that it fuses with semicolons. The first is the
/// result's own. The others include those of shared constants, which belong to other layers.
std::string_view first_scoped_part(std::string_view name) {
  const std::size_t slash = name.find('/');
  if (slash == name.npos) return {};
  const std::size_t begin = name.rfind(';', slash) + 1;
  return name.substr(begin, name.find(';', slash) - begin);
}

}  // namespace

void read_scoped_name(SourceOperator& source) {
  constexpr std::size_t kLongestScopedName = 4096;
  const std::string_view name = first_scoped_part(source.name);
  if (name.empty() || name.size() > kLongestScopedName) return;
  if (source.debug_symbol.empty() && name != source.name) source.debug_symbol = name;
  if (!source.module.empty()) return;
  const Scopes scopes = sanderling::split(name, "/");
  if (name.starts_with('/')) {
    source.module = torchscript_module(scopes);
  } else {
    source.module =
        are_python_classes(scopes) ? litert_torch_module(scopes) : tensorflow_module(scopes);
  }
}

}  // namespace sanderling::formats
