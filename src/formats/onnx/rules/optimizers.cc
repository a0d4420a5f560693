// One step of gradient descent, from ai.onnx.preview.training.
//
// The operands are the rate, the count of steps, and then lists of equal length: the tensors to
// update, their gradients, and each kind of state. The results leave out the gradients.
#include <functional>

#include "formats/logic.h"
#include "formats/onnx/rules.h"

namespace sanderling::onnx {
namespace {

/// What the update of one tensor reads, and arithmetic in its type.
struct Update {
  Builder& builder;
  Value* x;
  Value* rate;
  Value* steps;
  Value* gradient;  ///< With the term for regularisation.
  std::vector<Value*> state;

  Value* number(double value) const { return ops::scalar(builder, value, x->encoding()); }
  Value* add(Value* a, Value* b) const { return ops::binary(builder, BinaryFunction::kAdd, a, b); }
  Value* subtract(Value* a, Value* b) const {
    return ops::binary(builder, BinaryFunction::kSubtract, a, b);
  }
  Value* multiply(Value* a, Value* b) const {
    return ops::binary(builder, BinaryFunction::kMultiply, a, b);
  }
  Value* divide(Value* a, Value* b) const {
    return ops::binary(builder, BinaryFunction::kDivide, a, b);
  }
  Value* scale(Value* a, double factor) const { return multiply(a, number(factor)); }
  Value* root(Value* a) const { return formats::unary(builder, UnaryFunction::kSqrt, a); }
  /// `later`, but 1 in the first step.
  Value* after_first_step(Value* later) const {
    Value* has_begun = formats::compare_with_number(builder, formats::Relation::kGreater, steps, 0);
    return formats::select(builder, has_begun, later, number(1));
  }
};

/// `step` gives a tensor's next value and next state.
Results update_each(Operator& op, int state_count,
                    const std::function<std::vector<Value*>(const Update&)>& step) {
  const int count = (op.input_count() - 2) / (2 + state_count);
  require(count > 0 && op.input_count() == 2 + count * (2 + state_count),
          "it cannot take {} inputs", op.input_count());
  Builder& builder = op.builder();
  const float norm_coefficient = op.real("norm_coefficient", 0);
  std::vector<Value*> results(static_cast<std::size_t>(count) * (1 + state_count));
  for (int i = 0; i < count; ++i) {
    Value* x = op.input(2 + i);
    require(is_float(x->dtype()), "it cannot update {}", to_string(x->type()));
    Update update{builder,
                  x,
                  formats::cast(builder, op.input(0), x->dtype()),
                  formats::cast(builder, op.input(1), x->dtype()),
                  nullptr,
                  {}};
    update.gradient = update.add(update.scale(x, norm_coefficient), op.input(2 + count + i));
    for (int kind = 0; kind < state_count; ++kind)
      update.state.push_back(op.input(2 + (2 + kind) * count + i));
    const std::vector<Value*> next = step(update);
    for (std::size_t kind = 0; kind < next.size(); ++kind) results[kind * count + i] = next[kind];
  }
  return results;
}

Results momentum(Operator& op) {
  const float alpha = op.real("alpha");
  const float beta = op.real("beta");
  const bool looks_ahead = op.choice<bool>("mode", {{"standard", false}, {"nesterov", true}});
  return update_each(op, 1, [&](const Update& u) {
    Value* velocity = u.add(u.scale(u.state[0], alpha),
                            u.multiply(u.gradient, u.after_first_step(u.number(beta))));
    Value* direction = looks_ahead ? u.add(u.gradient, u.scale(velocity, alpha)) : velocity;
    return std::vector{u.subtract(u.x, u.multiply(u.rate, direction)), velocity};
  });
}

Results adagrad(Operator& op) {
  const float decay = op.real("decay_factor", 0);
  const float epsilon = op.real("epsilon", 1e-6F);
  return update_each(op, 1, [&](const Update& u) {
    Value* rate = u.divide(u.rate, u.add(u.number(1), u.scale(u.steps, decay)));
    Value* squares = u.add(u.state[0], u.multiply(u.gradient, u.gradient));
    Value* direction = u.divide(u.gradient, u.add(u.root(squares), u.number(epsilon)));
    return std::vector{u.subtract(u.x, u.multiply(rate, direction)), squares};
  });
}

Results adam(Operator& op) {
  const double alpha = op.real("alpha", 0.9F);
  const double beta = op.real("beta", 0.999F);
  const float epsilon = op.real("epsilon", 1e-6F);
  const double shrinkage = op.real("norm_coefficient_post", 0);
  return update_each(op, 2, [&](const Update& u) {
    const auto average = [&](Value* past, Value* present, double memory) {
      return u.add(u.scale(past, memory), u.scale(present, 1 - memory));
    };
    const auto bias = [&](double memory) {
      return u.subtract(u.number(1),
                        ops::binary(u.builder, BinaryFunction::kPower, u.number(memory), u.steps));
    };
    Value* mean = average(u.state[0], u.gradient, alpha);
    Value* squares = average(u.state[1], u.multiply(u.gradient, u.gradient), beta);
    Value* rate = u.multiply(u.rate, u.after_first_step(u.divide(u.root(bias(beta)), bias(alpha))));
    Value* direction = u.divide(mean, u.add(u.root(squares), u.number(epsilon)));
    return std::vector{u.scale(u.subtract(u.x, u.multiply(rate, direction)), 1 - shrinkage), mean,
                       squares};
  });
}

constexpr Rule kRules[] = {
    {"ai.onnx.preview.training.Adagrad", adagrad},
    {"ai.onnx.preview.training.Adam", adam},
    {"ai.onnx.preview.training.Momentum", momentum},
};

}  // namespace

std::span<const Rule> optimizers_rules() { return kRules; }

}  // namespace sanderling::onnx
