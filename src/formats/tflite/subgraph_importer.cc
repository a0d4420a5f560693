#include "formats/tflite/subgraph_importer.h"

#include <algorithm>

namespace sanderling::tflite {
namespace {

constexpr std::int64_t kLeftOut = -1;

}  // namespace

SubgraphImporter::SubgraphImporter(ModelFile& file, const schema::Subgraph& subgraph, Graph& graph,
                                   formats::Refusals& refusals)
    : file_(file),
      subgraph_(subgraph),
      builder_(graph),
      refusals_(refusals),
      states_ranks_(
          std::ranges::any_of(file.tables(subgraph.tensors()), &schema::Tensor::has_rank)) {}

Shape SubgraphImporter::add_input(std::int64_t index) {
  const schema::Tensor& input = tensor(index);
  const auto add = [&] {
    define(index, builder_.input(file_.encoding(input), input_shape(input)));
  };
  if (!refusals_.attempt("input", tensor_name(index), add)) refused_.insert(index);
  return file_.integers(input.shape());
}

void SubgraphImporter::add_operators(const Stop& stop) {
  for (const schema::Operator* table : file_.tables(subgraph_.operators())) {
    stop.check();
    add_operator(*table);
  }
}

void SubgraphImporter::add_output(std::int64_t index) {
  if (refused_.contains(index)) return;
  refusals_.attempt("output", tensor_name(index), [&] { builder_.output(find(index)); });
}

std::string SubgraphImporter::tensor_name(std::int64_t index) {
  std::string name = file_.string(tensor(index).name());
  return name.empty() ? fmt::format("tensor_{}", index) : name;
}

const schema::Tensor& SubgraphImporter::tensor(std::int64_t index) const {
  return element(subgraph_.tensors(), index, "tensor");
}

Shape SubgraphImporter::input_shape(const schema::Tensor& input) {
  Shape shape = file_.integers(input.shape());
  Shape signature = file_.integers(input.shape_signature());
  // No shape means a scalar, unless this file says so when a tensor has a rank.
  support(!shape.empty() || (signature.empty() && (input.has_rank() || !states_ranks_)),
          "unknown rank; convert it with a shape");
  return signature.empty() ? shape : signature;
}

void SubgraphImporter::add_operator(const schema::Operator& table) {
  const Integers inputs = file_.integers(table.inputs());
  const Integers outputs = file_.integers(table.outputs());
  const std::string type = file_.operator_type(table);
  const std::string name = outputs.empty() ? type : tensor_name(outputs[0]);
  const auto is_refused = [&](std::int64_t input) { return refused_.contains(input); };
  const Rule* rule = find_rule(type);
  if (rule == nullptr) {
    refusals_.add(type, name);
  } else if (std::ranges::none_of(inputs, is_refused)) {
    const std::string scope = file_.string(subgraph_.name());
    builder_.begin_source({name, type, (scope.empty() ? "main" : scope) + "/" + name});
    if (refusals_.attempt(type, name, [&] { apply(*rule, table, inputs, outputs); })) return;
  }
  refused_.insert(outputs.begin(), outputs.end());
}

void SubgraphImporter::apply(const Rule& rule, const schema::Operator& table,
                             const Integers& inputs, const Integers& outputs) {
  require(!outputs.empty(), "it has no output");
  std::vector<Value*> operands;
  for (const std::int64_t index : inputs) {
    operands.push_back(index == kLeftOut ? nullptr : find(index));
  }
  std::vector<Encoding> declared;
  for (const std::int64_t index : outputs) declared.push_back(file_.encoding(tensor(index)));

  Operator op(builder_, file_, table, std::move(operands), declared);
  const std::vector<Value*> results = rule.import(op).values;
  require(results.size() == outputs.size(), "it lists {} outputs, but has {}", outputs.size(),
          results.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    support(results[i]->dtype() == declared[i].dtype, "an output of {} where its inputs give {}",
            to_string(declared[i].dtype), to_string(results[i]->dtype()));
    define(outputs[i], ops::reinterpret(builder_, results[i], declared[i].quantization));
  }
}

Value* SubgraphImporter::find(std::int64_t index) {
  if (const auto found = values_.find(index); found != values_.end()) return found->second;
  const schema::Tensor& constant = tensor(index);
  const Encoding encoding = file_.encoding(constant);
  const auto load = [&] {
    std::optional<Tensor> data = file_.data(constant);
    if (!data)
      fail(ErrorCode::kInvalidModel, "it has no data, and no earlier operator computes it");
    return builder_.constant(*std::move(data), encoding.quantization);
  };
  return define(index,
                with_context(load, [&] { return fmt::format("tensor '{}'", tensor_name(index)); }));
}

Value* SubgraphImporter::define(std::int64_t index, Value* value) {
  const std::string name = tensor_name(index);
  require(!values_.contains(index), "tensor '{}' is defined twice", name);
  return values_[index] = formats::named(builder_, value, name);
}

}  // namespace sanderling::tflite
