#include "support/run_model.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace sanderling::fuzz {
namespace {

constexpr std::size_t kMostSignatures = 4;
constexpr double kMostInputElements = 1 << 16;
// As in harvest.py: an input takes a byte for each of its first elements, and then repeats them.
constexpr std::size_t kChosenElements = 16;
constexpr int kLargestPlainValue = 100;

/// The bits of the first byte of the choices.
enum Option {
  kSeparateTensors = 1,  // Outside the arena, the sanitizer sees each tensor's ends.
  kCapture = 2,
  kProfile = 4,
  kSaveMemory = 8,
  kRunTwice = 16,
  kPlan = 32,
};

struct Choices {
  std::string_view rest;

  std::int8_t next() {
    if (rest.empty()) return 1;
    const char first = rest.front();
    rest.remove_prefix(1);
    return static_cast<std::int8_t>(first);
  }
};

/// Small codes stand for themselves, and the rest for the edges of the types.
std::int64_t integer_for(int code) {
  if (std::abs(code) <= kLargestPlainValue) return code;
  constexpr int kPowers[] = {8, 16, 24, 31, 32, 62, 63};
  const int index = std::abs(code) - kLargestPlainValue;
  const std::uint64_t edge = (std::uint64_t{1} << kPowers[index / 2 % 7]) - index % 2;
  return static_cast<std::int64_t>(code < 0 ? 0 - edge : edge);
}

float real_for(int code) {
  if (code == 127) return std::numeric_limits<float>::quiet_NaN();
  if (code == 126) return std::numeric_limits<float>::infinity();
  if (code == -126) return -std::numeric_limits<float>::infinity();
  const auto whole = static_cast<float>(integer_for(code));
  return code > 114 ? 1 / whole : whole;
}

void set_element(Tensor& tensor, std::size_t index, int code) {
  const std::int64_t integer = integer_for(code);
  const std::size_t size = element_size(tensor.dtype());
  switch (tensor.dtype()) {
    case DType::kFloat32: tensor.mutable_values<float>()[index] = real_for(code); break;
    case DType::kFloat64: tensor.mutable_values<double>()[index] = real_for(code); break;
    case DType::kBool: tensor.mutable_values<bool>()[index] = code != 0; break;
    case DType::kString:
      tensor.mutable_values<std::string>()[index] =
          code < 0 ? scratch("checkpoint").string() : "a b " + std::to_string(code);
      break;
    default: std::memcpy(&tensor.mutable_bytes()[index * size], &integer, size);
  }
}

/// Empty if the model asks for a large one.
std::optional<Tensor> make_input(const TensorInfo& info, Choices& choices) {
  Shape shape =
      info.has_rank ? info.shape : Shape(static_cast<std::uint8_t>(choices.next()) % 6, -1);
  double elements = 1;
  for (std::int64_t& size : shape) {
    if (size < 0) size = static_cast<std::uint8_t>(choices.next());
    elements *= static_cast<double>(size);
  }
  if (elements > kMostInputElements) return std::nullopt;
  Tensor tensor(info.dtype, shape);
  std::vector<int> codes(std::min(tensor.size(), kChosenElements));
  for (int& code : codes) code = choices.next();
  for (std::size_t i = 0; i < tensor.size(); ++i) set_element(tensor, i, codes[i % codes.size()]);
  return tensor;
}

void run_signature(Session& session, const Signature& signature, int options, Choices& choices) {
  std::vector<Tensor> tensors;
  Inputs inputs;
  for (const TensorInfo& info : signature.inputs) {
    const std::optional<Tensor> tensor = make_input(info, choices);
    if (!tensor) return;
    inputs[info.name] = tensors.emplace_back(*tensor);
  }
  RunOptions run = quick_run();
  run.signature = signature.key;
  run.profile = (options & kProfile) != 0;
  if ((options & kCapture) != 0) run.capture = {"*"};
  run.capture_limit = small_session().memory_limit;
  for (const auto& [name, tensor] : session.run(inputs, run)) touch(tensor);
}

void run_model(const Model& model, int options, Choices choices) {
  SessionOptions settings = small_session();
  settings.large_tensor_threshold = options & kSeparateTensors;
  Session session = model.session(settings);
  const std::size_t count = std::min(model.signatures().size(), kMostSignatures);
  for (std::size_t i = 0; i < count * ((options & kRunTwice) != 0 ? 2 : 1); ++i)
    attempt([&] { run_signature(session, model.signatures()[i % count], options, choices); });
  if ((options & kProfile) != 0) to_json(session.profile());
  if ((options & kPlan) != 0) model.plan();
}

}  // namespace

void load_and_run(const Parts& parts, const std::string& weights_name) {
  Choices choices = {parts[2]};
  const int options = choices.next();
  LoadOptions settings = quick_load();
  settings.save_memory = (options & kSaveMemory) != 0;
  // Without an owner these are copied, into allocations of their exact sizes.
  settings.external_data[weights_name] = {bytes_of(parts[1])};
  for (const bool optimize : {false, true}) {
    settings.optimize = optimize;
    run_model(load(bytes_of(parts[0]), settings), options, choices);
  }
}

}  // namespace sanderling::fuzz
