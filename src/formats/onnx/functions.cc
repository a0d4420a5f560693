#include "formats/onnx/functions.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/limits.h"
#include "formats/refusals.h"

namespace sanderling::onnx {
namespace {

constexpr std::size_t kMostInlinedBytes = 256 << 20;

using Nodes = std::vector<NodeMessage>;

/// One call, while its function's nodes are copied.
struct Call {
  const FunctionMessage& function;
  std::string_view name;
  std::size_t number;
  std::map<std::string_view, const Attribute*> attributes = {};
  /// From the function's names to the graph's.
  std::map<std::string_view, std::string_view> tensors = {};
};

template <typename... Lists>
std::size_t bytes_in(const Lists&... lists) {
  return (std::span(lists).size_bytes() + ...);
}

std::size_t bytes_in_tensor(const TensorMessage& tensor) {
  return sizeof(tensor) + bytes_in(tensor.shape, tensor.floats, tensor.doubles, tensor.integers,
                                   tensor.strings, tensor.external_data);
}

/// What a copy takes, short of its nodes, which are counted one by one.
std::size_t bytes_in_graph(const GraphMessage& graph) {
  std::size_t bytes = sizeof(graph) + bytes_in(graph.inputs, graph.outputs);
  for (const TensorMessage& tensor : graph.initializers) bytes += bytes_in_tensor(tensor);
  for (const SparseTensorMessage& tensor : graph.sparse_initializers) {
    bytes +=
        bytes_in_tensor(tensor.values) + bytes_in_tensor(tensor.indices) + bytes_in(tensor.shape);
  }
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) bytes += port.type.shape ? bytes_in(*port.type.shape) : 0;
  }
  return bytes;
}

class Inliner {
 public:
  Inliner(std::span<const FunctionMessage> functions,
          const std::function<bool(const NodeMessage&)>& keeps, std::deque<std::string>& names,
          const Stop& stop)
      : keeps_(keeps), names_(names), stop_(stop) {
    for (const FunctionMessage& function : functions) {
      functions_[{function.domain, function.name, function.overload}] = &function;
    }
  }

  /// `call` is null for nodes whose names are final.
  Nodes expand(Nodes nodes, Call* call, int depth) {
    if (depth > kMaxNesting) {
      fail(ErrorCode::kLimitExceeded,
           "functions and subgraphs are nested above the limit of {}; does a function call itself?",
           kMaxNesting);
    }
    Nodes expanded;
    for (NodeMessage& node : nodes) {
      stop_.check();
      if (call) adopt(node, *call);
      expand_attributes(node, call, depth);
      const auto function = functions_.find({node.domain, node.type, node.overload});
      if (function == functions_.end() || keeps_(node)) {
        expanded.push_back(std::move(node));
      } else {
        std::ranges::move(expand_call(node, *function->second, depth + 1),
                          std::back_inserter(expanded));
      }
    }
    return expanded;
  }

 private:
  void charge(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ <= kMostInlinedBytes) return;
    fail(ErrorCode::kLimitExceeded, "its functions expand beyond the limit of {} MiB",
         kMostInlinedBytes >> 20);
  }

  const Nodes& charged(const Nodes& nodes) {
    for (const NodeMessage& node : nodes) {
      charge(sizeof(node) + bytes_in(node.inputs, node.outputs));
      for (const Attribute& attribute : node.attributes) charged(attribute);
    }
    return nodes;
  }

  const Attribute& charged(const Attribute& attribute) {
    charge(sizeof(attribute) + bytes_in(attribute.reals, attribute.integers, attribute.strings));
    return attribute;
  }

  std::string_view keep(std::string name) {
    charge(sizeof(std::string) + name.size());
    return names_.emplace_back(std::move(name));
  }

  /// The call's number tells apart calls that have one name.
  std::string_view fresh_name(std::string_view name, const Call& call) {
    return keep(fmt::format("{}/{}#{}", call.name, name, call.number));
  }

  void rename(std::string_view& name, Call& call) {
    if (name.empty()) return;
    const auto [entry, is_new] = call.tensors.try_emplace(name);
    if (is_new) entry->second = fresh_name(name, call);
    name = entry->second;
  }

  void adopt(NodeMessage& node, Call& call) {
    const std::string_view own =
        node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    node.name = keep(fmt::format("{}/{}", call.name, own));
    node.opsets = &call.function.opsets;
    for (std::string_view& name : node.inputs) rename(name, call);
    for (std::string_view& name : node.outputs) rename(name, call);
  }

  void expand_attributes(NodeMessage& node, Call* call, int depth) {
    std::erase_if(node.attributes, [&](const Attribute& attribute) {
      return !attribute.reference.empty() &&
             !(call && call->attributes.contains(attribute.reference));
    });
    for (Attribute& attribute : node.attributes) {
      const bool is_callers = !attribute.reference.empty();
      if (is_callers) {
        const std::string_view name = attribute.name;
        attribute = charged(*call->attributes.at(attribute.reference));
        attribute.name = name;
      }
      if (!attribute.graph) continue;
      charge(bytes_in_graph(*attribute.graph));
      charged(attribute.graph->nodes);
      attribute.graph = std::make_shared<GraphMessage>(*attribute.graph);
      expand_subgraph(*attribute.graph, is_callers ? nullptr : call, depth + 1);
    }
  }

  void expand_subgraph(GraphMessage& graph, Call* call, int depth) {
    if (!call) {
      graph.nodes = expand(std::move(graph.nodes), nullptr, depth);
      return;
    }
    // The subgraph's own names hide the function's.
    std::map<std::string_view, std::string_view> hidden;
    const auto declare = [&](std::string_view& name) {
      const std::string_view own = name;
      rename(name, *call);
      hidden.emplace(own, name);
      name = call->tensors[own] = fresh_name(own, *call);
    };
    for (Port& port : graph.inputs) declare(port.name);
    for (TensorMessage& tensor : graph.initializers) declare(tensor.name);
    for (SparseTensorMessage& tensor : graph.sparse_initializers) declare(tensor.values.name);
    graph.nodes = expand(std::move(graph.nodes), call, depth);
    for (Port& port : graph.outputs) rename(port.name, *call);
    for (const auto& [own, name] : hidden) call->tensors[own] = name;
  }

  Nodes expand_call(const NodeMessage& node, const FunctionMessage& function, int depth) {
    Call call{function, node.name.empty() ? node.type : node.name, ++call_count_};
    formats::require(node.inputs.size() <= function.inputs.size() &&
                         node.outputs.size() <= function.outputs.size(),
                     "{} '{}': it has more inputs or outputs than its function", node.type,
                     call.name);
    charge(bytes_in(function.inputs, function.defaults));
    for (const Attribute& attribute : function.defaults)
      call.attributes[attribute.name] = &attribute;
    for (const Attribute& attribute : node.attributes) call.attributes[attribute.name] = &attribute;
    for (std::size_t i = 0; i < function.inputs.size(); ++i) {
      call.tensors[function.inputs[i]] = i < node.inputs.size() ? node.inputs[i] : "";
    }
    // An output that is an input, or another output, needs a node to give it its second name.
    Nodes copies;
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      const auto [entry, is_new] = call.tensors.emplace(function.outputs[i], node.outputs[i]);
      if (is_new) continue;
      NodeMessage& copy = copies.emplace_back();
      copy.type = "Identity";
      copy.inputs = {entry->second};
      copy.outputs = {node.outputs[i]};
      copy.opsets = &function.opsets;
    }
    Nodes nodes = expand(charged(function.nodes), &call, depth);
    std::ranges::copy(charged(copies), std::back_inserter(nodes));
    return nodes;
  }

  const std::function<bool(const NodeMessage&)>& keeps_;
  std::deque<std::string>& names_;
  const Stop& stop_;
  std::map<std::array<std::string_view, 3>, const FunctionMessage*> functions_;
  std::size_t call_count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

void inline_functions(GraphMessage& graph, std::span<const FunctionMessage> functions,
                      const std::function<bool(const NodeMessage&)>& keeps,
                      std::deque<std::string>& names, const Stop& stop) {
  if (functions.empty()) return;
  graph.nodes = Inliner(functions, keeps, names, stop).expand(std::move(graph.nodes), nullptr, 0);
}

}  // namespace sanderling::onnx
