// Signatures, and their inputs and outputs.
#include <sanderling/model_info.h>

#include <tuple>

#include "capi/call.h"

using namespace sanderling;
using namespace sanderling::capi;

namespace {

const Signature& signature_of(const sl_signature* signature) {
  return given(reinterpret_cast<const Signature*>(signature), "signature");
}

const TensorInfo& info_of(const sl_tensor_info* info) {
  return given(reinterpret_cast<const TensorInfo*>(info), "info");
}

const sl_tensor_info* info_at(const std::vector<TensorInfo>& list, int64_t index) {
  return reinterpret_cast<const sl_tensor_info*>(&element_at(list, index));
}

}  // namespace

sl_status sl_signature_key(const sl_signature* signature, const char** key) {
  return guarded([&] { given(key, "key") = signature_of(signature).key.c_str(); });
}

sl_status sl_signature_input_count(const sl_signature* signature, int64_t* count) {
  return guarded([&] { given(count, "count") = std::ssize(signature_of(signature).inputs); });
}

sl_status sl_signature_input(const sl_signature* signature, int64_t index,
                             const sl_tensor_info** info) {
  return guarded([&] { given(info, "info") = info_at(signature_of(signature).inputs, index); });
}

sl_status sl_signature_output_count(const sl_signature* signature, int64_t* count) {
  return guarded([&] { given(count, "count") = std::ssize(signature_of(signature).outputs); });
}

sl_status sl_signature_output(const sl_signature* signature, int64_t index,
                              const sl_tensor_info** info) {
  return guarded([&] { given(info, "info") = info_at(signature_of(signature).outputs, index); });
}

sl_status sl_tensor_info_name(const sl_tensor_info* info, const char** name) {
  return guarded([&] { given(name, "name") = info_of(info).name.c_str(); });
}

sl_status sl_tensor_info_dtype(const sl_tensor_info* info, sl_dtype* dtype) {
  return guarded([&] { given(dtype, "dtype") = static_cast<sl_dtype>(info_of(info).dtype); });
}

sl_status sl_tensor_info_shape(const sl_tensor_info* info, const int64_t** shape, int32_t* rank) {
  return guarded([&] {
    const TensorInfo& value = info_of(info);
    std::tie(given(shape, "shape"), given(rank, "rank")) =
        std::tuple(value.shape.data(), value.has_rank ? std::ssize(value.shape) : -1);
  });
}

sl_status sl_tensor_info_quantization(const sl_tensor_info* info, const float** scales,
                                      const int32_t** zero_points, int64_t* count, int32_t* axis,
                                      int64_t* block_size) {
  return guarded([&] {
    const Quantization none;
    const std::optional<Quantization>& declared = info_of(info).quantization;
    const Quantization& value = declared ? *declared : none;
    std::tie(given(scales, "scales"), given(zero_points, "zero_points"), given(count, "count"),
             given(axis, "axis"), given(block_size, "block_size")) =
        std::tuple(value.scales.data(), value.zero_points.data(), value.scales.size(), value.axis,
                   value.block_size);
  });
}
