// Constants, and operators that read or change a shape alone.
#include "ops/shape.h"
#include <algorithm>
#include "formats/coreml/rules.h"
#include "formats/indexing.h"
#include "ops/along_axis.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace sanderling::coreml {
namespace {

Results constant(Operator& op) { return op.input("val"); }

Results identity(Operator& op) { return op.input(); }

Results shape(Operator& op) {
  Value* x = op.encoded_input("x");
  return op.builder().add(ops::ShapeOf{ops::axis_sizes(x), {x->rank()}, DType::kInt32}, {x});
}

Value* sizes_in(Operator& op, std::string_view name) {
  return formats::flatten(op.builder(), formats::cast(op.builder(), op.input(name), DType::kInt64));
}

/// A size of 0 stands for that of x, with the two shapes aligned at their ends.
Results reshape(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  Value* sizes = sizes_in(op, "shape");
  const std::int64_t rank = formats::fixed_size(sizes, 0, "sizes");
  if (rank == x->rank()) return builder.add(ops::Reshape{.zero_copies = true}, {x, sizes});
  const Dims given = sizes->fact.contents.value_or(Dims());
  if (std::ranges::count(given, Dim(0)) > 0) {
    Dims own = ops::axis_sizes(x);
    own.insert(own.begin(), std::max<std::int64_t>(rank - x->rank(), 0), 1);
    Integers places = formats::count_up(0, rank);
    for (std::int64_t& place : places) {
      if (given[place] == 0) place += std::ssize(own);
    }
    sizes = formats::pick(builder, sizes, ops::sizes(builder, x, own), places);
  }
  return builder.add(ops::Reshape{}, {x, sizes});
}

Results reshape_like(Operator& op) {
  Builder& builder = op.builder();
  const Values references = op.inputs("ref_tensors");
  const auto entry = [&](std::string_view name, std::size_t index) {
    const Values all = op.inputs(name);
    require(all.size() == references.size(), "'{}' does not fit its reference tensors", name);
    return formats::constant_integer(formats::cast(builder, all[index], DType::kInt64), name);
  };
  Values parts;
  for (std::size_t i = 0; i < references.size(); ++i) {
    Value* sizes = ops::sizes(builder, references[i], ops::axis_sizes(references[i]));
    const std::int64_t end = entry("ends", i);
    parts.push_back(ops::slice(builder, sizes, 0, entry("begins", i),
                               entry("end_masks", i) != 0 ? references[i]->rank() : end));
  }
  return builder.add(ops::Reshape{}, {op.input(), builder.add(ops::Concat{0}, parts)});
}

Results expand_dims(Operator& op) {
  return ops::unsqueeze(op.builder(), op.input(), op.integers("axes"));
}

/// As in PyTorch, a listed axis of another size stays.
Results squeeze(Operator& op) {
  Value* x = op.input();
  const Shape* declared = op.declared_shape();
  Integers axes = op.integers("axes", formats::count_up(0, x->rank()));
  const auto size = [&](std::int64_t axis) {
    return x->shape()[ops::resolve_axis(axis, x->rank())];
  };
  std::erase_if(axes, [&](std::int64_t axis) { return provably_differ(size(axis), 1); });
  if (declared ? std::ssize(*declared) > x->rank() - std::ssize(axes) : !op.has("axes"))
    std::erase_if(axes, [&](std::int64_t axis) { return size(axis) != 1; });
  return ops::squeeze(op.builder(), x, axes);
}

Results flatten2d(Operator& op) {
  Value* x = op.input();
  const int axis = op.integer("axis", 1) == x->rank() ? x->rank() : op.axis(x->rank(), 1);
  return formats::as_matrix(op.builder(), x, axis);
}

Value* filled(Operator& op, Value* sizes) {
  Builder& builder = op.builder();
  Value* element = op.has("value") ? op.input("value") : ops::scalar(builder, 0, {});
  return builder.add(ops::Expand{}, {ops::reshape(builder, element, {}), sizes});
}

Results fill(Operator& op) { return filled(op, sizes_in(op, "shape")); }

Results fill_like(Operator& op) {
  Value* like = op.input("ref_tensor");
  return filled(op, ops::sizes(op.builder(), like, ops::axis_sizes(like)));
}

Results range_1d(Operator& op) {
  const auto number = [&](std::string_view name) {
    return formats::cast(op.builder(), op.input(name), op.input("start")->dtype());
  };
  return formats::range(op.builder(), number("start"), number("end"), number("step"));
}

/// Gives the best class, and the dictionary of probabilities as a row in the order of the classes.
Results classify(Operator& op) {
  Builder& builder = op.builder();
  Value* classes = op.input("classes");
  formats::require_rank(classes, 1, "classes");
  Value* scores = op.input("probabilities");
  require(!provably_differ(product(scores->shape()), classes->shape()[0]),
          "there are {} class labels for scores of shape {}",
          formats::fixed_size(classes, 0, "classes"), to_string(scores->shape()));
  scores = ops::reshape(builder, scores, {1, formats::fixed_size(classes, 0, "classes")});
  Value* best = formats::flatten(builder, builder.add(ops::FindExtreme{1}, {scores}));
  return Values{builder.add(ops::Gather{0}, {classes, best}), scores};
}

constexpr Rule kRules[] = {
    {"classify", classify},
    {"const", constant},
    {"expand_dims", expand_dims},
    {"fill", fill},
    {"fill_like", fill_like},
    {"flatten2d", flatten2d},
    {"identity", identity},
    {"range_1d", range_1d},
    {"reshape", reshape},
    {"reshape_like", reshape_like},
    {"shape", shape},
    {"squeeze", squeeze},
};

}  // namespace

std::span<const Rule> shape_rules() { return kRules; }

}  // namespace sanderling::coreml
