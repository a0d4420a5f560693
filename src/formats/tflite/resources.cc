#include "formats/tflite/resources.h"

#include <algorithm>
#include <optional>

#include "formats/tflite/declarations.h"
#include "formats/tflite/node_definition.h"
#include "graph/elements.h"
#include "ops/control_flow.h"

namespace sanderling::tflite {
namespace {

using formats::support;

constexpr std::int64_t kMostStatefulBytes = std::int64_t{1} << 30;

/// What one use of a variable says of its type. A stronger claim overrules a weaker one, since in
/// TFLite the reads fix a shape and an assignment may have any.
struct Claim {
  enum class Strength { kNoShape, kAssigned, kReadWithoutRank, kRead };
  Strength strength;
  Type type;
};

void merge_claim(std::optional<Claim>& known, const Claim& claim) {
  if (!known || known->strength < claim.strength) {
    known = claim;
  } else if (known->strength == claim.strength) {
    known->type = ops::covering_type(known->type, claim.type);
  }
}

/// Sets of tensors that may hold the same handle, since a call passes one to another.
class HandleSets {
 public:
  Place representative(Place place) {
    for (auto link = links_.find(place); link != links_.end(); link = links_.find(place)) {
      if (const auto next = links_.find(link->second); next != links_.end()) {
        link->second = next->second;
      }
      place = link->second;
    }
    return place;
  }

  void join(Place a, Place b) {
    a = representative(a);
    b = representative(b);
    if (a != b) links_[a] = b;
  }

 private:
  std::map<Place, Place> links_;
};

class ResourceFinder {
 public:
  ResourceFinder(ModelFile& file, bool states_ranks, const Stop& stop)
      : file_(file), states_ranks_(states_ranks), stop_(stop) {}

  Resources run() {
    for (index_ = 0; index_ < length(file_.root().subgraphs()); ++index_) {
      for (const schema::Operator* table : file_.tables(subgraph(index_).operators())) {
        stop_.check();
        const std::string type = file_.operator_type(*table);
        formats::Refusals unused;  // The import meets again what is unsupported, and lists it.
        unused.attempt(type, fmt::format("in subgraph {}", index_), [&] { visit(*table, type); });
      }
    }
    settle_variables();
    settle_tables();
    return std::move(found_);
  }

 private:
  const schema::Subgraph& subgraph(std::int64_t index) const {
    return element(file_.root().subgraphs(), index, "subgraph");
  }
  const schema::Tensor& tensor(std::int64_t index) const {
    return element(subgraph(index_).tensors(), index, "tensor");
  }
  bool exists(std::int64_t index) const {
    return index >= 0 && index < length(subgraph(index_).tensors());
  }

  void visit(const schema::Operator& table, std::string_view type) {
    const Integers inputs = file_.integers(table.inputs());
    const Integers outputs = file_.integers(table.outputs());
    for (const Integers* list : {&inputs, &outputs}) {
      for (const std::int64_t index : *list) {
        if (exists(index) && tensor(index).is_variable()) add_stateful(index);
      }
    }
    for (const std::int64_t callee : called_subgraphs(file_, table, type)) {
      join_handles(inputs, callee, file_.integers(subgraph(callee).inputs()));
      join_handles(outputs, callee, file_.integers(subgraph(callee).outputs()));
    }
    if (type == "CALL_ONCE") {
      found_.initializers.insert(options_of<schema::CallOnceOptions>(table).subgraph());
    }
    if (outputs.size() == 1) visit_maker(table, type, outputs[0]);
    if (!inputs.empty()) visit_user(type, inputs, outputs);
  }

  void visit_maker(const schema::Operator& table, std::string_view type, std::int64_t output) {
    if (type == "VAR_HANDLE") {
      const auto& options = options_of<schema::VariableHandleOptions>(table);
      add_variable_handle(output, file_.string(options.container()), file_.string(options.name()));
    } else if (type == "custom:FlexVarHandleOp") {
      const NodeDefinition node(custom_options_of(file_, table));
      add_variable_handle(output, node.text("container", ""), node.text("shared_name", ""));
    } else if (type == "HASHTABLE") {
      const auto [entry, is_new] = table_ids_.emplace(
          options_of<schema::HashTableOptions>(table).id(), std::ssize(found_.tables));
      if (is_new) found_.tables.emplace_back();
      found_.handles[{index_, output}] = -1 - entry->second;
    }
  }

  void visit_user(std::string_view type, const Integers& inputs, const Integers& outputs) {
    const Place handle = {index_, inputs[0]};
    const bool reads = type == "READ_VARIABLE" || type == "custom:FlexReadVariableOp";
    const bool assigns = type == "ASSIGN_VARIABLE" || type == "custom:FlexAssignVariableOp";
    if (reads && outputs.size() == 1) claims_.emplace_back(handle, read_claim(tensor(outputs[0])));
    if (assigns && inputs.size() == 2) {
      claims_.emplace_back(handle, assignment_claim(tensor(inputs[1])));
    }
    if (type == "HASHTABLE_IMPORT" && inputs.size() == 3) {
      const std::optional<Tensor> keys = file_.data(tensor(inputs[1]));
      const std::optional<Tensor> values = file_.data(tensor(inputs[2]));
      if (!keys || !values) return;
      file_.charge(keys->size() * sizeof(std::int64_t));
      fillings_.emplace_back(handle, std::make_shared<ops::SortedTable>(*keys, *values, stop_));
    }
  }

  Claim read_claim(const schema::Tensor& output) {
    using enum Claim::Strength;
    support(!is_list(output), "a variable that holds a list");
    const Type type = declared_type(file_, output);
    return {type.has_rank ? kRead : (states_ranks_ ? kReadWithoutRank : kNoShape), type};
  }

  Claim assignment_claim(const schema::Tensor& value) {
    using enum Claim::Strength;
    Type type = declared_type(file_, value);
    if (!file_.buffer(value.buffer()).empty()) type.has_rank = true;
    return {type.has_rank ? kAssigned : kNoShape, type};
  }

  /// The lists match from the back, since a branch does not take the condition.
  void join_handles(const Integers& ours, std::int64_t callee, const Integers& theirs) {
    for (std::size_t i = 1; i <= std::min(ours.size(), theirs.size()); ++i) {
      const std::int64_t index = ours[ours.size() - i];
      if (exists(index) && kind_of(tensor(index)) == TensorKind::kHandle) {
        sets_.join({index_, index}, {callee, theirs[theirs.size() - i]});
      }
    }
  }

  int add_variable(std::string name, Type type, std::optional<Tensor> initial) {
    const int index = static_cast<int>(found_.variables.size());
    if (name.empty()) name = "variable";
    while (!names_.insert(name).second) name += fmt::format("_{}", index);
    found_.variables.push_back({std::move(name), std::move(type), std::move(initial)});
    return index;
  }

  void add_variable_handle(std::int64_t output, const std::string& container,
                           const std::string& name) {
    const auto [entry, is_new] = keys_.emplace(std::pair(container, name), 0);
    if (is_new) {
      entry->second = add_variable(container.empty() ? name : container + "/" + name,
                                   {.encoding = {}, .shape = {}, .has_rank = false}, std::nullopt);
    }
    found_.handles[{index_, output}] = entry->second;
  }

  void add_stateful(std::int64_t index) {
    if (found_.stateful.contains({index_, index})) return;
    const schema::Tensor& state = tensor(index);
    const Shape shape = file_.integers(state.shape());
    const Type type{file_.encoding(state), to_dims(shape)};
    support(type.dtype() != DType::kString, "a variable of strings");
    verify(type);
    stateful_bytes_ += byte_count(type.dtype(), shape);
    if (stateful_bytes_ > kMostStatefulBytes) {
      fail(ErrorCode::kLimitExceeded, "stateful tensors are above the limit of {} bytes",
           kMostStatefulBytes);
    }
    found_.stateful[{index_, index}] =
        add_variable(file_.string(state.name()), type, real_zeros(type));
  }

  Tensor real_zeros(const Type& type) const {
    Tensor zeros(type.dtype(), to_shape(type.shape));
    if (!type.is_quantized()) return zeros;
    Writer writer(zeros, type.encoding.quantization.get());
    Poller poller(stop_);
    for (std::int64_t i = 0; i < writer.size(); ++i) {
      writer.set_real(i, 0);
      poller.poll();
    }
    return zeros;
  }

  void settle_variables() {
    std::map<Place, std::optional<Claim>> by_set;
    for (const auto& [place, claim] : claims_)
      merge_claim(by_set[sets_.representative(place)], claim);
    std::map<int, std::optional<Claim>> by_variable;
    for (const auto& [place, handle] : found_.handles) {
      const std::optional<Claim>& claim = by_set[sets_.representative(place)];
      if (handle >= 0 && claim) merge_claim(by_variable[handle], *claim);
    }
    for (const auto& [index, claim] : by_variable) {
      Variable& variable = found_.variables[index];
      variable.type = claim->type;
      formats::Refusals().attempt("variable", variable.name, [&] { verify(variable.type); });
    }
  }

  /// As in TFLite, the first filling of a table counts.
  void settle_tables() {
    std::map<Place, std::set<int>> tables_in_set;
    for (const auto& [place, handle] : found_.handles) {
      if (handle < 0) tables_in_set[sets_.representative(place)].insert(-1 - handle);
    }
    for (const auto& [place, filling] : fillings_) {
      const std::set<int>& tables = tables_in_set[sets_.representative(place)];
      support(tables.size() <= 1, "a subgraph that fills whichever hash table it is given");
      if (!tables.empty() && !found_.tables[*tables.begin()])
        found_.tables[*tables.begin()] = filling;
    }
  }

  ModelFile& file_;
  bool states_ranks_;
  const Stop& stop_;
  std::int64_t index_ = 0;  ///< The subgraph in hand.
  Resources found_;
  HandleSets sets_;
  std::set<std::string> names_;
  std::map<std::pair<std::string, std::string>, int> keys_;
  std::map<std::int32_t, int> table_ids_;
  std::vector<std::pair<Place, Claim>> claims_;
  std::vector<std::pair<Place, std::shared_ptr<const ops::SortedTable>>> fillings_;
  std::int64_t stateful_bytes_ = 0;
};

}  // namespace

Resources find_resources(ModelFile& file, bool states_ranks, const Stop& stop) {
  return ResourceFinder(file, states_ranks, stop).run();
}

}  // namespace sanderling::tflite
