#include "runtime/observe/tensor_delivery.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/elements.h"

namespace sanderling {
namespace {

/// Its position, or -1.
std::int64_t first_not_finite(const Tensor& tensor, const Stop& stop) {
  if (!is_float(tensor.dtype())) return -1;
  const Reader reader(tensor);
  const float* plain = tensor.dtype() == DType::kFloat32 ? tensor.values<float>().data() : nullptr;
  Poller poller(stop);
  for (std::int64_t index = 0; index < reader.size(); ++index) {
    if (!std::isfinite(plain ? plain[index] : reader.real(index))) return index;
    poller.poll();
  }
  return -1;
}

}  // namespace

TensorDelivery::TensorDelivery(const RunOptions& options, const Signature& signature,
                               const DebugSymbols& symbols, const Stop& stop)
    : options_(options), symbols_(symbols), stop_(stop), asked_(options.capture) {
  const bool has_file = !options.capture_file.empty();
  if (has_file && options.capture.empty())
    fail(ErrorCode::kInvalidArgument, "capture_file needs capture to say which tensors, or '*'");
  if (has_file || !options.sink.on_tensor) store_.emplace(options, signature, stop);
}

Selection TensorDelivery::selection() const {
  std::vector<std::string> patterns = options_.capture;
  if (options_.check_finite) patterns.emplace_back("*");
  return Selection(std::move(patterns));
}

void TensorDelivery::receive(const Graph& imported, const Value& value, Tensor tensor,
                             bool recomputed) {
  TensorEvent event{value.name, std::move(tensor)};
  if (value.type().is_quantized()) event.quantization = *value.encoding().quantization;
  if (const SourceOperator* source = source_of(imported, value))
    event.source = symbols_.apply(*source);
  event.recomputed = recomputed;
  event.occurrence = ++occurrences_[value.name];
  if (options_.check_finite && !value.constant()) check_finite(event);
  if (options_.check_finite && asked_.match(imported, value).empty()) return;
  if (options_.sink.on_tensor) options_.sink.on_tensor(event);
  if (store_) store_->add(std::move(event));
}

void TensorDelivery::check_finite(const TensorEvent& event) const {
  const std::int64_t index = first_not_finite(event.tensor, stop_);
  if (index < 0) return;
  const char* kind = std::isnan(Reader(event.tensor).real(index)) ? "a NaN" : "an infinity";
  const SourceOperator& source = event.source;
  if (source.name.empty())
    fail(ErrorCode::kNotFinite, "input '{}' has {} at element {}", event.name, kind, index);
  fail(ErrorCode::kNotFinite, "{} '{}'{} is the first to give {}: element {} of '{}'{}",
       source.type, source.name,
       source.debug_symbol.empty() ? "" : fmt::format(" ({})", source.debug_symbol), kind, index,
       event.name, event.occurrence > 1 ? fmt::format(", in turn {}", event.occurrence) : "");
}

std::vector<NamedTensor> TensorDelivery::finish(const FindOutput& find_output) {
  return store_ ? store_->finish(find_output) : std::vector<NamedTensor>();
}

}  // namespace sanderling
