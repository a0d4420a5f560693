#include <sanderling/custom_operator.h>

#include <variant>

#include "bindings.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

/// Lets Python ask whether a call must stop, even after the call has ended.
struct Cancellation {
  const OperatorCall* call;

  bool requested() const { return call == nullptr || call->cancelled(); }
};

class CancellationScope {
 public:
  explicit CancellationScope(const OperatorCall& call) : object_(nb::cast(Cancellation{&call})) {}
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope() { nb::inst_ptr<Cancellation>(object_)->call = nullptr; }

  nb::handle object() const { return object_; }

 private:
  nb::object object_;
};

// What follows builds only plain containers, so that all Python code runs inside call_back().

nb::list pack_all(std::span<const Tensor> tensors) {
  nb::list results;
  for (const Tensor& tensor : tensors) results.append(pack(tensor));
  return results;
}

nb::list pack_all(const std::vector<std::optional<Quantization>>& quantizations) {
  nb::list results;
  for (const auto& each : quantizations) {
    if (each) {
      results.append(nb::make_tuple(each->scales, each->zero_points, each->axis, each->block_size));
    } else {
      results.append(nb::none());
    }
  }
  return results;
}

nb::object pack_attribute(const Tensor& tensor) { return pack(tensor); }
nb::object pack_attribute(const auto& value) { return nb::cast(value); }

nb::tuple pack_node(const OperatorNode& node) {
  const nb::dict attributes;
  for (const auto& [name, value] : node.attributes) {
    attributes[nb::cast(name)] =
        std::visit([](const auto& held) { return pack_attribute(held); }, value);
  }
  return nb::make_tuple(node.name, attributes, nb::bytes(node.options.data(), node.options.size()),
                        pack_all(node.input_quantization), pack_all(node.output_quantization));
}

std::vector<TensorType> ask_shape_rule(nb::handle rule, const OperatorNode& node,
                                       std::span<const TensorType> inputs) {
  nb::list types;
  for (const auto& [dtype, shape] : inputs) {
    types.append(nb::make_tuple(printable(to_string(dtype)), shape));
  }
  std::vector<TensorType> outputs;
  for (const nb::handle output : call_back(rule, nb::make_tuple(pack_node(node), types))) {
    const auto name = nb::cast<std::string>(output[0]);
    const std::optional<DType> dtype = dtype_named(name);
    if (!dtype) throw Error(ErrorCode::kWrongType, name + " is not a supported type");
    outputs.push_back({*dtype, nb::cast<Shape>(output[1])});
  }
  return outputs;
}

void run_operator(nb::handle run, const OperatorCall& call) {
  const CancellationScope cancellation(call);
  const nb::object results =
      call_back(run, nb::make_tuple(pack_node(call.node), pack_all(call.inputs),
                                    pack_all(call.outputs), cancellation.object()));
  for (std::size_t i = 0; i < call.outputs.size(); ++i) {
    const BorrowedTensor result(results[i], "output", std::to_string(i));
    const TensorView& view = result.view();
    Tensor& output = call.outputs[i];
    const bool is_in_place = view.bytes().data() == output.bytes().data() &&
                             view.dtype() == output.dtype() && view.shape() == output.shape();
    if (!is_in_place) output = Tensor::copy_of(view);
  }
}

}  // namespace

CustomOperator to_custom_operator(nb::handle shape_rule, nb::handle run) {
  return {
      .shape_rule =
          [rule = share(shape_rule)](const OperatorNode& node, std::span<const TensorType> inputs) {
            const WithGil gil;
            return ask_shape_rule(rule.get(), node, inputs);
          },
      .run =
          [function = share(run)](const OperatorCall& call) {
            const WithGil gil;
            run_operator(function.get(), call);
          }};
}

void bind_custom_operator(nb::module_& module) {
  nb::class_<Cancellation>(module, "Cancellation").def("requested", &Cancellation::requested);
}

}  // namespace sanderling::python
