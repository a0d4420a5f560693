#include "formats/openvino/network.h"

#include <algorithm>
#include <charconv>
#include <pugixml.hpp>
#include <set>

#include "base/limits.h"
#include "formats/node_limit.h"
#include "formats/openvino/order.h"
#include "formats/refusals.h"

namespace sanderling::openvino {
namespace {

using formats::require;

Attributes attributes_of(pugi::xml_node element) {
  std::vector<Attributes::Entry> entries;
  for (const pugi::xml_attribute attribute : element.attributes())
    entries.push_back({attribute.name(), attribute.value()});
  return Attributes(std::move(entries));
}

std::vector<Attributes> attributes_of_each(pugi::xml_node parent, const char* tag) {
  std::vector<Attributes> list;
  for (const pugi::xml_node child : parent.children(tag)) list.push_back(attributes_of(child));
  return list;
}

/// Some types have two spellings.
std::string usual_spelling(std::string_view type) {
  for (const std::string_view usual : {"ReLU", "PReLU", "SoftMax"}) {
    if (is_one_of(type, {usual})) return std::string(usual);
  }
  return std::string(type == "Constant" ? "Const" : type);
}

/// Commas separate names, unless a backslash comes before.
std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names(1);
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == ',') {
      names.emplace_back();
    } else {
      if (list.substr(i).starts_with("\\,")) ++i;
      names.back() += list[i];
    }
  }
  std::erase(names, "");
  return names;
}

/// A tensor may have many names, of which converters make some up by counting. Empty for none.
std::string best_name(std::string_view list, std::string_view layer_name) {
  const auto rank = [&](const std::string& name) {
    const bool is_number = name.find_first_not_of("0123456789") == name.npos;
    return std::tuple(name != layer_name, is_number, std::string_view(name));
  };
  const std::vector<std::string> names = split_names(list);
  return names.empty() ? "" : *std::ranges::min_element(names, {}, rank);
}

std::string layout_of(pugi::xml_node element) {
  const pugi::xml_node entry =
      element.child("rt_info").find_child_by_attribute("attribute", "name", "layout");
  return entry.attribute("layout").value();
}

class NetworkReader {
 public:
  NetworkReader(std::int64_t version, int depth, const Stop& stop)
      : version_(version), depth_(depth), stop_(stop) {}

  /// Call it once.
  Network read(pugi::xml_node element) {
    if (depth_ > kMaxNesting) {
      fail(ErrorCode::kLimitExceeded, "its bodies are nested beyond the limit of {}", kMaxNesting);
    }
    const auto layers = element.child("layers").children("layer");
    formats::check_operator_count(std::distance(layers.begin(), layers.end()));
    for (const pugi::xml_node layer : layers) {
      stop_.check();
      with_context([&] { read_layer(layer); },
                   [&] { return fmt::format("layer '{}'", layer.attribute("name").value()); });
    }
    for (const pugi::xml_node edge : element.child("edges").children("edge")) {
      stop_.check();
      with_context([&] { connect(attributes_of(edge)); }, [] { return "an edge"; });
    }
    for (const Layer& layer : layers_) {
      const auto open = std::ranges::find(layer.inputs, kUnconnected);
      require(open == layer.inputs.end(), "no edge leads to input {} of layer '{}'",
              open - layer.inputs.begin(), layer.name);
    }
    name_tensors();
    return arrange_layers(std::move(layers_), std::move(tensors_));
  }

 private:
  static constexpr TensorId kUnconnected = -1;
  /// The ids of a layer and of one of its ports.
  using Address = std::pair<std::int64_t, std::int64_t>;

  void read_layer(pugi::xml_node element) {
    const Attributes own = attributes_of(element);
    Layer layer{own.integer("id"), std::string(own.text("name", own.text("id"))),
                usual_spelling(own.text("type")), std::string(own.text("version", "")),
                attributes_of(element.child("data"))};
    require(ids_.insert(layer.id).second, "another layer has id {} too", layer.id);
    for (const pugi::xml_node port : element.child("input").children("port")) {
      const Address address(layer.id, attributes_of(port).integer("id"));
      inputs_[address] = {layers_.size(), layer.inputs.size()};
      layer.inputs.push_back(kUnconnected);
    }
    for (const pugi::xml_node port : element.child("output").children("port")) {
      outputs_[{layer.id, attributes_of(port).integer("id")}] = tensors_.size();
      layer.outputs.push_back(tensors_.size());
      tensors_.push_back(read_port(port, layer));
    }
    for (const std::string prefix : {"", "then_", "else_"}) {
      if (element.child((prefix + "body").c_str()))
        layer.bodies.push_back(read_body(element, prefix));
    }
    if (layer.type == "Result") {
      require(layer.inputs.size() == 1 && layer.outputs.empty(), "a Result has one port, an input");
      result_names_[layers_.size()] = best_name(own.text("output_names", ""), layer.name);
    }
    if (layer.type == "Parameter" || layer.type == "Const") {
      require(layer.inputs.empty() && layer.outputs.size() == 1, "a {} has one port, an output",
              layer.type);
    }
    layers_.push_back(std::move(layer));
  }

  Port read_port(pugi::xml_node element, const Layer& layer) const {
    Port port{.precision = element.attribute("precision").value(), .layout = layout_of(element)};
    // Version 10 knows tensors by their layers.
    if (version_ > 10) port.name = best_name(element.attribute("names").value(), layer.name);
    for (const pugi::xml_node size : element.children("dim"))
      port.shape.push_back(parse_size(size.child_value()));
    return port;
  }

  Body read_body(pugi::xml_node layer, const std::string& prefix) const {
    const std::string tag = prefix + "body";
    const pugi::xml_node map = layer.child((prefix + "port_map").c_str());
    Network network = NetworkReader(version_, depth_ + 1, stop_).read(layer.child(tag.c_str()));
    return {tag, std::make_shared<const Network>(std::move(network)),
            attributes_of_each(map, "input"), attributes_of_each(map, "output"),
            attributes_of_each(layer.child("back_edges"), "edge")};
  }

  void connect(const Attributes& edge) {
    const Address from(edge.integer("from-layer"), edge.integer("from-port"));
    const Address to(edge.integer("to-layer"), edge.integer("to-port"));
    require(outputs_.contains(from), "layer {} has no output port {}", from.first, from.second);
    require(inputs_.contains(to), "layer {} has no input port {}", to.first, to.second);
    const auto [layer, place] = inputs_[to];
    TensorId& input = layers_[layer].inputs[place];
    require(input == kUnconnected, "another leads to port {} of layer {} too", to.second, to.first);
    input = outputs_[from];
  }

  /// The inputs choose first, then the outputs, then all others.
  void name_tensors() {
    std::vector<bool> is_computed(tensors_.size(), true);
    std::vector<TensorId> order;
    for (const Layer& layer : layers_) {
      if (layer.type != "Parameter") continue;
      order.push_back(layer.outputs[0]);
      is_computed[order.back()] = false;
    }
    for (const auto& [place, name] : result_names_) {
      order.push_back(layers_[place].inputs[0]);
      if (is_computed[order.back()] && !name.empty()) tensors_[order.back()].name = name;
      is_computed[order.back()] = false;
    }
    for (const Layer& layer : layers_) {
      for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
        std::string& name = tensors_[order.emplace_back(layer.outputs[i])].name;
        if (!name.empty()) continue;
        name = layer.outputs.size() == 1 ? layer.name : fmt::format("{}.{}", layer.name, i);
      }
    }
    std::map<std::string, TensorId> owners;
    for (const TensorId id : order) {
      std::string& name = tensors_[id].name;
      while (owners.emplace(name, id).first->second != id) name += fmt::format("_{}", id);
    }
  }

  std::int64_t version_;
  int depth_;
  const Stop& stop_;
  std::vector<Layer> layers_;
  std::vector<Port> tensors_;
  std::set<std::int64_t> ids_;
  std::map<Address, std::pair<std::size_t, std::size_t>> inputs_;  // A layer, and its input.
  std::map<Address, TensorId> outputs_;
  std::map<std::size_t, std::string> result_names_;  // By the place of the Result.
};

/// An entry is `<key value="...">` or `<info name="key" value="...">`.
std::string_view key_of(pugi::xml_node entry) {
  const std::string_view tag = entry.name();
  return tag == "info" && entry.attribute("name") ? entry.attribute("name").value() : tag;
}

std::map<std::string, std::string> read_model_info(pugi::xml_node net) {
  std::map<std::string, std::string> values;
  for (const pugi::xml_node section : net.child("rt_info").children()) {
    if (key_of(section) != "model_info") continue;
    for (const pugi::xml_node entry : section.children())
      values[std::string(key_of(entry))] = entry.attribute("value").value();
  }
  return values;
}

Attributes read_conversion(pugi::xml_node net) {
  std::vector<Attributes::Entry> entries;
  for (const pugi::xml_node list : {net.child("meta_data").child("cli_parameters"),
                                    net.child("rt_info").child("conversion_parameters")}) {
    for (const pugi::xml_node entry : list.children())
      entries.push_back({std::string(key_of(entry)), entry.attribute("value").value()});
  }
  return Attributes(std::move(entries));
}

}  // namespace

int Layer::opset() const {
  constexpr std::string_view kPrefix = "opset";
  int number = 0;
  if (version.starts_with(kPrefix))
    std::from_chars(version.data() + kPrefix.size(), version.data() + version.size(), number);
  return number;
}

bool looks_like_document(std::span<const std::byte> bytes) {
  constexpr std::size_t kMostRead = 1 << 16;
  // Leaving out all but ASCII passes over a byte order mark, and reads UTF-16 too.
  std::string text;
  for (const std::byte byte : bytes.first(std::min(bytes.size(), kMostRead))) {
    const auto code = std::to_integer<int>(byte);
    if (code > ' ' && code < 0x80) text += static_cast<char>(code);
  }
  std::string_view rest = text;
  while (rest.starts_with("<?") || rest.starts_with("<!")) {
    const std::string_view close = rest.starts_with("<!--") ? "-->" : ">";
    const std::size_t end = rest.find(close);
    if (end == rest.npos) return false;
    rest.remove_prefix(end + close.size());
  }
  return rest.starts_with("<net");
}

Document parse_document(std::span<const std::byte> bytes, const Stop& stop) {
  pugi::xml_document xml;
  const pugi::xml_parse_result outcome = xml.load_buffer(bytes.data(), bytes.size());
  if (outcome.status == pugi::status_out_of_memory) throw std::bad_alloc();
  require(outcome.status == pugi::status_ok, "its XML is damaged or cut short near byte {}: {}",
          outcome.offset, outcome.description());
  const pugi::xml_node net = xml.child("net");
  require(net.child("layers") != nullptr, "it is XML, but not an OpenVINO IR model");
  const std::int64_t version = attributes_of(net).integer("version");
  formats::support(version == 10 || version == 11,
                   "it is OpenVINO IR of version {}, not 10 or 11; convert the original model "
                   "again with OpenVINO 2020 or later",
                   version);
  return {version, NetworkReader(version, 0, stop).read(net), read_model_info(net),
          read_conversion(net)};
}

void for_each_layer(const Network& network,
                    const std::function<void(const Network&, const Layer&)>& visit) {
  for (const Layer& layer : network.layers) {
    visit(network, layer);
    for (const Body& body : layer.bodies) for_each_layer(*body.network, visit);
  }
}

}  // namespace sanderling::openvino
