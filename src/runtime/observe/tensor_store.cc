#include "runtime/observe/tensor_store.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/elements.h"

namespace sanderling {
namespace {

bool are_identical(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  return a.dtype() == DType::kString
             ? std::ranges::equal(a.values<std::string>(), b.values<std::string>())
             : std::ranges::equal(a.bytes(), b.bytes());
}

/// The same values, in a type that a .npy file can hold.
Tensor in_numpy_type(const Tensor& tensor, const Stop& stop) {
  const DType dtype = tensor.dtype();
  if (dtype != DType::kBFloat16 && dtype <= DType::kString) return tensor;
  Tensor wide = allocate_tensor(is_float(dtype) ? DType::kFloat32 : DType::kInt8, tensor.shape());
  const Reader reader(tensor);
  Writer writer(wide);
  Poller poller(stop);
  for (std::int64_t index = 0; index < reader.size(); ++index) {
    writer.set_real(index, reader.real(index));
    poller.poll();
  }
  return wide;
}

}  // namespace

TensorStore::TensorStore(const RunOptions& options, const Signature& signature, const Stop& stop)
    : limit_(options.capture_limit),
      stop_(stop),
      taken_(options.outputs.begin(), options.outputs.end()) {
  if (options.outputs.empty()) {
    for (const TensorInfo& output : signature.outputs) taken_.insert(output.name);
  }
  for (const std::string& name : taken_) outputs_[name];
  if (!options.capture_file.empty()) file_.emplace(options.capture_file);
}

void TensorStore::add(TensorEvent event) {
  const auto output = outputs_.find(event.name);
  if (output == outputs_.end()) return put(std::move(event));
  if (auto earlier = std::exchange(output->second, std::move(event))) put(std::move(*earlier));
}

void TensorStore::put(TensorEvent event) {
  const std::int64_t number = event.occurrence;
  std::string name = number > 1 ? fmt::format("{}#{}", event.name, number) : event.name;
  while (!taken_.insert(name).second) name += fmt::format("#{}", number);
  if (file_) return file_->add(name, in_numpy_type(event.tensor, stop_), stop_);
  kept_bytes_ += std::ssize(event.tensor.bytes());
  if (kept_bytes_ > limit_) {
    fail(ErrorCode::kMemoryLimit,
         "the captured tensors pass capture_limit, {} bytes, at '{}'; stream them to a "
         "capture_file or a sink",
         limit_, name);
  }
  kept_.push_back({std::move(name), std::move(event.tensor)});
}

std::vector<NamedTensor> TensorStore::finish(const FindOutput& find_output) {
  for (auto& [name, latest] : outputs_) {
    const Tensor& output = find_output(name);
    if (latest && !are_identical(latest->tensor, output)) put(std::move(*latest));
    if (file_) file_->add(name, in_numpy_type(output, stop_), stop_);
  }
  if (file_) file_->commit(stop_);
  return std::move(kept_);
}

}  // namespace sanderling
