#include "formats/coreml/model_file.h"

#include <algorithm>

#include "formats/coreml/read_network.h"
#include "formats/coreml/read_program.h"
#include "formats/refusals.h"

namespace sanderling::coreml {
namespace {

constexpr std::int64_t kImportsPerOperation = 64;
constexpr std::int64_t kImportsAlwaysAllowed = 1 << 16;

// The fields of a Model that tell its kind.
constexpr Message::Number kFirstKind = 200;
constexpr Message::Number kLastPipeline = 202;
constexpr Message::Number kNetworkRegressor = 303;
constexpr Message::Number kNetworkClassifier = 403;
constexpr Message::Number kNetwork = 500;
constexpr Message::Number kProgram = 502;

std::string_view kind_name(Message::Number kind) {
  switch (kind) {
    case 300:
    case 400: return "a linear model";
    case 301:
    case 401: return "a support vector machine";
    case 302:
    case 402: return "a tree ensemble";
    case 404: return "a nearest-neighbours classifier";
    case 501: return "a recommender";
    case 555: return "a custom model";
    case 556: return "a link to another model";
    case 610: return "a non-maximum suppression";
    default: return kind >= 2000 ? "a model built on Apple's system" : "not a neural network";
  }
}

[[noreturn]] void refuse_kind(Message::Number kind) {
  formats::require(kind != 0, "the Core ML file holds no model; it may be truncated");
  formats::support(kind > kLastPipeline,
                   "it is a Core ML pipeline; supply the ML Program or NeuralNetwork among its "
                   "models, which coremltools can save by itself");
  fail(ErrorCode::kUnsupported,
       "this Core ML model is {}; supply an ML Program (.mlpackage) or a NeuralNetwork (.mlmodel), "
       "or an ONNX export of the original",
       kind_name(kind));
}

}  // namespace

ModelFile::ModelFile(const ModelBytes& bytes, const Stop& stop)
    : bytes_(bytes), weight_files_(bytes_, budget_) {
  budget_.add_file(bytes_.bytes.size());
  read_functions(stop);
  for (const Function& function : functions_) {
    for (const Port& state : function.states) {
      with_context([&] { add_state(function, state); },
                   [&] { return fmt::format("state '{}'", state.name); });
    }
    for_each_operation(function.block, [&](const Operation&) { ++operation_count_; });
  }
}

void ModelFile::read_functions(const Stop& stop) {
  const Message model(bytes_.bytes);
  const Message::Number kind = model.choice(kFirstKind);
  if (kind == kProgram) {
    LiteralReader literals(bytes_, weight_files_, budget_, stop);
    functions_ =
        read_program(model.message(kind), model.message(2), literals, *bytes_.overrides, stop);
  } else if (kind == kNetwork || kind == kNetworkClassifier || kind == kNetworkRegressor) {
    functions_.push_back(read_network(model.message(kind), model.message(2), bytes_.owner, stop));
  } else {
    refuse_kind(kind);
  }
}

void ModelFile::add_state(const Function& function, const Port& state) {
  if (!state.dtype || !state.shape || std::ranges::count(*state.shape, -1) > 0)
    fail(ErrorCode::kUnsupported, "it is not a tensor of a fixed shape");
  const Type type{{computed_dtype(*state.dtype)}, to_dims(*state.shape)};
  verify(type);
  std::string name = state.name;
  const auto is_taken = [&] {
    const auto found = variables_by_name_.find(name);
    if (found == variables_by_name_.end()) return false;
    const Type& other = variables_[found->second].type;
    return other.dtype() != type.dtype() || other.shape != type.shape;
  };
  while (is_taken()) name = fmt::format("{}/{}", function.name, name);
  const auto [entry, is_new] = variables_by_name_.emplace(name, variables_.size());
  states_[{&function, state.name}] = entry->second;
  if (!is_new) return;
  // A language model's cache of keys and values is large, but in proportion to its weights.
  budget_.charge_dense(byte_count(type.dtype(), *state.shape));
  variables_.push_back({name, type, Tensor(type.dtype(), *state.shape)});
}

int ModelFile::find_state(const Function& function, const std::string& name) const {
  const auto found = states_.find({&function, name});
  formats::require(found != states_.end(), "the function has no state '{}'", name);
  return found->second;
}

void ModelFile::begin_import() {
  budget_ = {};
  budget_.add_file(bytes_.bytes.size());
  for (const auto& [name, data] : bytes_.external_data) budget_.add_file(data.bytes().size());
  for (const auto& file : weight_files_.files()) budget_.add_file(file->bytes().size());
  operations_left_ = kImportsAlwaysAllowed + kImportsPerOperation * operation_count_;
}

void ModelFile::charge_operations(std::size_t count) {
  operations_left_ -= static_cast<std::int64_t>(count);
  if (operations_left_ >= 0) return;
  fail(ErrorCode::kLimitExceeded,
       "the shapes in its nested loops do not settle within the limit of {} passes",
       kImportsPerOperation);
}

}  // namespace sanderling::coreml
