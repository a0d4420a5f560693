#include "formats/coreml/block_importer.h"

#include <algorithm>

#include "base/half.h"
#include "formats/coreml/rules.h"
#include "formats/scoped_names.h"

namespace sanderling::coreml {
namespace {

const Rule* rule_for(const Operation& operation) {
  if (operation.layer) return find_rule(std::string(kLayerPrefix) + operation.type);
  return operation.type.starts_with(kLayerPrefix) ? nullptr : find_rule(operation.type);
}

/// Whether the sizes of the graph's inputs decide its elements.
bool is_decided_by_sizes(const Value* x) {
  return x->fact.contents && std::ranges::all_of(*x->fact.contents, &Dim::is_known);
}

/// Whether its result's shape rests on conventions of padding or rounding, which could be misread.
bool has_subtle_shape(std::string_view type) {
  return type.starts_with("conv") || type.ends_with("_pool") || type.starts_with("upsample");
}

}  // namespace

bool has_rule(const Operation& operation) { return rule_for(operation) != nullptr; }

void BlockImporter::bind(std::string_view name, Value* value) {
  require(values_.emplace(name, value).second, "value '{}' is defined twice", name);
}

Value* BlockImporter::find(std::string_view name) const {
  const auto found = values_.find(name);
  require(found != values_.end(), "nothing defines value '{}'", name);
  return found->second;
}

Value* BlockImporter::constant(const Tensor& data) const {
  // Passes look for scales and biases as constants of float32.
  constexpr std::size_t kLargestWidened = 1 << 14;
  if (data.dtype() != DType::kFloat16) return builder_.constant(data);
  if (data.size() > kLargestWidened)
    return builder_.add_glue(ops::Cast{DType::kFloat32}, {builder_.constant(data)});
  std::vector<float> wide(data.size());
  for (std::int64_t i = 0; i < std::ssize(wide); ++i)
    wide[i] = from_float16(load_unaligned<std::uint16_t>(data.bytes().data(), i));
  return builder_.constant(make_tensor(wide, data.shape()));
}

Values BlockImporter::run(std::size_t first) {
  place_.file->charge_operations(block_.operations.size() - first + 1);
  for (std::size_t index = first; index < block_.operations.size(); ++index) {
    stop_.check();
    if (std::optional<Need> need = add_operation(block_.operations[index])) {
      refusals_.throw_if_any();
      return defer(index, std::move(*need));
    }
  }
  refusals_.throw_if_any();
  Values results;
  for (const Port& port : block_.outputs) {
    Value* value = ops::reinterpret(builder_, find(port.name), nullptr);
    if (port.dtype && value->type().has_rank) value = formats::cast(builder_, value, *port.dtype);
    results.push_back(value);
  }
  return results;
}

bool BlockImporter::can_import(const Operation& operation) const {
  const auto is_refused = [&](std::string_view name) { return refused_.contains(name); };
  bool can = has_rule(operation) && operation.refusal.empty();
  for (const auto& [parameter, bindings] : operation.arguments)
    can = can && std::ranges::none_of(bindings, is_refused, &Binding::name);
  for (const Block& block : operation.blocks) {
    can = can && std::ranges::none_of(block.captures, is_refused);
    for_each_operation(block, [&](const Operation& inner) {
      can = can && has_rule(inner) && inner.refusal.empty();
    });
  }
  return can;
}

std::optional<BlockImporter::Need> BlockImporter::add_operation(const Operation& operation) {
  if (can_import(operation)) {
    if (operation.type != "const") {
      SourceOperator source{operation.name, operation.type, place_.path + "/" + operation.name};
      formats::read_scoped_name(source);
      builder_.begin_source(std::move(source));
    }
    std::optional<Need> need;
    if (refusals_.attempt(operation.type, operation.name, [&] { need = apply(operation); }))
      return need;
  }
  for (const Port& output : operation.outputs) refuse(output.name);
  return std::nullopt;
}

std::optional<BlockImporter::Need> BlockImporter::apply(const Operation& operation) {
  Operator::Arguments arguments;
  Values operands;
  for (const auto& [parameter, bindings] : operation.arguments) {
    for (const Binding& binding : bindings) {
      operands.push_back(binding.literal ? constant(*binding.literal) : find(binding.name));
      if (!operands.back()->type().has_rank) return Need();
      arguments[parameter].push_back(operands.back());
    }
  }
  try {
    Operator op(*this, operation, std::move(arguments));
    const Values results = rule_for(operation)->import(op).values;
    op.refuse_unread_arguments();
    require(results.size() >= operation.outputs.size(), "it has {} outputs, but gives {}",
            operation.outputs.size(), results.size());
    for (std::size_t i = 0; i < operation.outputs.size(); ++i)
      define(operation, operation.outputs[i], results[i]);
    return std::nullopt;
  } catch (const NeedsRunTime& need) {
    return formats::operands_to_reveal(need, operands);
  }
}

void BlockImporter::define(const Operation& operation, const Port& port, Value* value) {
  if (value->type().has_rank) {
    if (port.dtype) value = formats::cast(builder_, value, computed_dtype(*port.dtype));
    if (port.shape) value = in_declared_shape(operation, value, *port.shape);
    value = formats::named(builder_, value, port.name);
  }
  bind(port.name, value);
}

Value* BlockImporter::in_declared_shape(const Operation& operation, Value* value,
                                        const Shape& declared) {
  // Converters are loose about whether one number has an axis.
  if (value->rank() != std::ssize(declared) && product(value->shape()) == 1 &&
      std::ranges::count(declared, 1) == std::ssize(declared))
    return ops::reshape(builder_, value, to_dims(declared));
  const auto fits = [](const Dim& size, std::int64_t wanted) {
    return wanted == -1 || !provably_differ(size, wanted);
  };
  if (!place_.checks_shapes || std::ranges::equal(value->shape(), declared, fits)) return value;
  support(!has_subtle_shape(operation.type), "a result of shape {}, where the file declares {}",
          to_string(value->shape()), to_string(declared));
  // coremltools misjudges a few shapes, such as that of a select between scalars, and then all that
  // follow from them.
  place_.checks_shapes = false;
  return value;
}

Values BlockImporter::defer(std::size_t first, Need revealed) {
  const std::vector<std::string> names = names_read_from(block_, first);
  Values values;
  for (const std::string& name : names) {
    values.push_back(find(name));
    // Each of these could otherwise cost another deferral.
    if (is_decided_by_sizes(values.back())) revealed.push_back(values.back());
  }
  std::vector<Type> claims;
  for (const Port& port : block_.outputs) {
    const auto known = values_.find(port.name);
    const DType fallback = known == values_.end() ? DType::kFloat32 : known->second->dtype();
    claims.push_back({{port.dtype.value_or(fallback)}, {}, ValueKind::kTensor, /*has_rank=*/false});
  }
  Place later = place_;
  later.checks_shapes = false;
  const auto remainder = [later, block = &block_, first, names](
                             Builder& builder, std::span<Value* const> given, const Stop& stop) {
    later.file->begin_import();
    BlockImporter importer(later, *block, builder, stop);
    for (std::size_t i = 0; i < names.size(); ++i) importer.bind(names[i], given[i]);
    return importer.run(first);
  };
  return formats::defer(builder_, values, revealed, std::move(claims), remainder);
}

}  // namespace sanderling::coreml
