#include "analysis/diff/feeding.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>

#include "analysis/diff/adapt.h"
#include "analysis/diff/layout.h"
#include "base/error.h"
#include "runtime/signature.h"

namespace sanderling::diffing {
namespace {

using Twins = Feeder::Twins;

/// Whether the sizes are the same in some order, as far as they are known.
bool have_like_shapes(const TensorInfo& a, const TensorInfo& b) {
  return std::ranges::is_permutation(squeezed(a.example_shape), squeezed(b.example_shape));
}

bool have_like_types(const TensorInfo& a, const TensorInfo& b) {
  const auto is_real = [](const TensorInfo& x) { return is_float(x.dtype) || x.quantization; };
  return is_real(a) == is_real(b);
}

template <typename Map>
const typename Map::mapped_type* find_for(const Map& map, const Twins& twins) {
  for (const TensorInfo* input : twins) {
    if (input && map.contains(input->name)) return &map.find(input->name)->second;
  }
  return nullptr;
}

/// Integers are 0 or 1, which suits indices and masks, unless they are bytes or are quantised.
Reals random_reals(const Twins& twins, std::int64_t count, bool allows_negative,
                   std::mt19937_64& generator) {
  Reals reals(count);
  const auto integers = std::ranges::find_if(
      twins, [](const TensorInfo* input) { return input && !is_float(input->dtype); });
  if (integers == twins.end()) {
    std::normal_distribution<float> normal;
    for (double& x : reals) x = allows_negative ? normal(generator) : std::abs(normal(generator));
    return reals;
  }
  const Encoding encoding = encoding_of(**integers);
  const bool is_whole_range = encoding.is_per_tensor() || is_8_bit(encoding.dtype);
  const IntegerRange range = is_whole_range ? integer_range(encoding.dtype) : IntegerRange{0, 1};
  std::uniform_int_distribution<std::int64_t> uniform(range.lowest, range.highest);
  for (double& x : reals) {
    x = static_cast<double>(uniform(generator));
    if (encoding.is_per_tensor())
      x = static_cast<float>(x - encoding.zero_point()) * encoding.scale();
  }
  return reals;
}

}  // namespace

std::string bare_name(std::string_view name) {
  if (constexpr std::string_view kPrefix = "serving_default_"; name.starts_with(kPrefix))
    name.remove_prefix(kPrefix.size());
  if (name.ends_with(":0")) name.remove_suffix(2);
  std::string bare(name);
  for (char& letter : bare)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return bare;
}

Feeder::Feeder(const std::array<Side, 2>& sides, const DiffOptions& options)
    : sides_(sides), options_(options) {
  for (std::size_t side = 0; side < 2; ++side) {
    if (!sides[side].signature()) continue;
    for (const TensorInfo& input : sides[side].signature()->inputs)
      twins_.emplace_back()[side] = &input;
  }
  pair_inputs();
  for (const auto& [name, shape] : options.shapes) check_name(name);
}

void Feeder::pair_inputs() {
  using Input = const TensorInfo&;
  const std::vector<std::function<bool(Input, Input)>> rules = {
      [&](Input a, Input b) {
        return options_.pairs.contains(a.name) && options_.pairs.at(a.name) == b.name;
      },
      [](Input a, Input b) { return a.name == b.name; },
      [](Input a, Input b) { return bare_name(a.name) == bare_name(b.name); },
      [](Input a, Input b) { return have_like_shapes(a, b) && have_like_types(a, b); },
      have_like_shapes,
      [&](Input, Input) {
        return sides_[0].signature()->inputs.size() == sides_[1].signature()->inputs.size();
      }};
  for (const auto& are_twins : rules) {
    for (Twins& a : twins_) {
      for (Twins& b : twins_) {
        if (a[0] && !a[1] && !b[0] && b[1] && are_twins(*a[0], *b[1])) std::swap(a[1], b[1]);
      }
    }
  }
  std::erase(twins_, Twins{});
}

void Feeder::check_name(const std::string& name) const {
  std::vector<TensorInfo> inputs;
  for (const auto& [a, b] : twins_) {
    if (a) inputs.push_back(*a);
    if (b && !(a && a->name == b->name)) inputs.push_back(*b);
  }
  if (std::ranges::find(inputs, name, &TensorInfo::name) != inputs.end()) return;
  fail(ErrorCode::kUnknownName, "there is no input named '{}'; the inputs are {}", name,
       quote_names(inputs, &TensorInfo::name));
}

const NamedTensor* Feeder::find_recorded(const Twins& twins) const {
  const RecordedTensors* recorded = sides_[twins[0] ? 1 : 0].recorded();
  if (!recorded) return nullptr;
  std::string name = twins[twins[0] ? 0 : 1]->name;
  for (const auto& [in_a, in_b] : options_.pairs) {
    if ((twins[0] ? in_a : in_b) != name) continue;
    name = twins[0] ? in_b : in_a;
    break;
  }
  const auto& tensors = recorded->tensors;
  auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  if (found == tensors.end()) {
    found = std::ranges::find(tensors, bare_name(name),
                              [](const NamedTensor& each) { return bare_name(each.name); });
  }
  return found == tensors.end() ? nullptr : &*found;
}

Shape Feeder::random_shape(const Twins& twins) const {
  if (const Shape* shape = find_for(options_.shapes, twins)) return *shape;
  const auto open_sizes = [](const TensorInfo* input) {
    return input && input->has_rank ? std::ranges::count(input->shape, -1) : INT64_MAX - !!input;
  };
  return std::ranges::min(twins, {}, open_sizes)->example_shape;
}

Feed Feeder::feed(const Inputs& given, std::size_t sample, bool allows_negative,
                  const Stop& stop) const {
  for (const auto& [name, tensor] : given) check_name(name);
  Feed feed;
  for (std::size_t side = 0; side < 2; ++side)
    feed.inputs[side].resize(sides_[side].signature() ? sides_[side].signature()->inputs.size()
                                                      : 0);
  std::seed_seq seeds{options_.seed, options_.seed >> 32, std::uint64_t{sample}};
  std::mt19937_64 generator(seeds);
  for (const Twins& twins : twins_) {
    const TensorInfo& first = *twins[twins[0] ? 0 : 1];
    const TensorView* tensor = find_for(given, twins);
    if (const NamedTensor* recorded = find_recorded(twins); !tensor && recorded)
      tensor = &recorded->tensor;
    if (!tensor && (sides_[0].recorded() || sides_[1].recorded())) {
      fail(ErrorCode::kMissingInput,
           "input '{}' is not among the recorded tensors; give the one that they came from",
           first.name);
    }
    Tensor random;
    if (!tensor) {
      const Shape shape = random_shape(twins);
      random =
          first.dtype == DType::kString
              ? Tensor(DType::kString, shape)
              : make_tensor(random_reals(twins, element_count(shape), allows_negative, generator),
                            shape);
      feed.has_random = true;
    }
    // Its integers mean what they do to the side under whose name it was given.
    const bool is_for_b = twins[1] && !given.contains(first.name) && given.contains(twins[1]->name);
    const Offer offer = {tensor ? *tensor : random, is_for_b ? Twins{twins[1], twins[0]} : twins,
                         !tensor};
    for (std::size_t side = 0; side < 2; ++side) {
      if (!twins[side]) continue;
      const std::size_t place = twins[side] - sides_[side].signature()->inputs.data();
      feed.inputs[side][place] = with_context([&] { return adapt(offer, *twins[side], stop); },
                                              [&] { return sides_[side].name(); });
    }
  }
  return feed;
}

}  // namespace sanderling::diffing
