// Tensors, and lists of them.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "capi/call.h"
#include "capi/handles.h"

using namespace sanderling;
using namespace sanderling::capi;

namespace {

bool is_dtype(sl_dtype dtype) { return dtype >= SL_FLOAT32 && dtype <= SL_UINT2; }

/// A type whose elements C can read and write.
DType plain_dtype(sl_dtype dtype) {
  if (!is_dtype(dtype)) refuse("dtype", fmt::format("is {}, which is no type", dtype));
  if (dtype == SL_STRING) {
    throw Error(ErrorCode::kWrongType,
                "strings go through sl_tensor_create_strings() and sl_tensor_string()");
  }
  return static_cast<DType>(dtype);
}

Shape shape_of(const int64_t* shape, int32_t rank) {
  const auto sizes = given_array(shape, rank, "shape");
  return {sizes.begin(), sizes.end()};
}

TensorView view_of(sl_dtype dtype, const int64_t* shape, int32_t rank, const void* data,
                   int64_t size) {
  return {plain_dtype(dtype), shape_of(shape, rank),
          given_array(static_cast<const std::byte*>(data), size, "data")};
}

template <typename List>
auto find_entry(List& tensors, const char* name) {
  const std::string_view wanted = given_text(name, "name");
  return std::ranges::find_if(tensors.entries,
                              [&](const auto& entry) { return entry.first == wanted; });
}

}  // namespace

sl_tensors capi::list_of(const Outputs& outputs) {
  sl_tensors list;
  for (const auto& [name, tensor] : outputs) list.entries.emplace_back(name, sl_tensor{tensor});
  return list;
}

const char* sl_dtype_name(sl_dtype dtype) {
  return is_dtype(dtype) ? to_string(static_cast<DType>(dtype)).data() : "unknown";
}

sl_status sl_tensor_create(sl_dtype dtype, const int64_t* shape, int32_t rank, const void* data,
                           int64_t size, sl_tensor** tensor) {
  return create(tensor, "tensor",
                [&] { return Tensor::copy_of(view_of(dtype, shape, rank, data, size)); });
}

sl_status sl_tensor_borrow(sl_dtype dtype, const int64_t* shape, int32_t rank, const void* data,
                           int64_t size, sl_tensor** tensor) {
  return create(tensor, "tensor",
                [&] { return Tensor(view_of(dtype, shape, rank, data, size), nullptr); });
}

sl_status sl_tensor_create_strings(const int64_t* shape, int32_t rank, const char* const* strings,
                                   const int64_t* lengths, int64_t count, sl_tensor** tensor) {
  return create(tensor, "tensor", [&] {
    const auto copies = std::make_shared<std::vector<std::string>>();
    for (const char* text : given_array(strings, count, "strings")) {
      if (lengths == nullptr) {
        copies->emplace_back(given_text(text, "strings[i]"));
      } else {
        const auto letters = given_array(text, lengths[copies->size()], "strings[i]");
        copies->emplace_back(letters.begin(), letters.end());
      }
    }
    const Shape sizes = shape_of(shape, rank);
    // The view's own message would count the bytes of std::string objects.
    try {
      return Tensor(TensorView(*copies, sizes), copies);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kWrongByteCount) throw;
      throw Error(ErrorCode::kWrongShape, fmt::format("shape [{}] does not hold {} strings",
                                                      fmt::join(sizes, ", "), count));
    }
  });
}

void sl_tensor_destroy(sl_tensor* tensor) { delete tensor; }

sl_status sl_tensor_dtype(const sl_tensor* tensor, sl_dtype* dtype) {
  return guarded([&] {
    given(dtype, "dtype") = static_cast<sl_dtype>(given(tensor, "tensor").value.dtype());
  });
}

sl_status sl_tensor_shape(const sl_tensor* tensor, const int64_t** shape, int32_t* rank) {
  return guarded([&] {
    const Shape& sizes = given(tensor, "tensor").value.shape();
    std::tie(given(shape, "shape"), given(rank, "rank")) = std::tuple(sizes.data(), sizes.size());
  });
}

sl_status sl_tensor_data(const sl_tensor* tensor, sl_dtype dtype, const void** data,
                         int64_t* size) {
  return guarded([&] {
    const Tensor& value = given(tensor, "tensor").value;
    if (plain_dtype(dtype) != value.dtype()) {
      throw Error(ErrorCode::kWrongType,
                  fmt::format("the tensor holds {}, not {}", to_string(value.dtype()),
                              sl_dtype_name(dtype)));
    }
    std::tie(given(data, "data"), given(size, "size")) =
        std::tuple(value.bytes().data(), value.bytes().size());
  });
}

sl_status sl_tensor_string(const sl_tensor* tensor, int64_t index, const char** text,
                           int64_t* length) {
  return guarded([&] {
    const auto strings = given(tensor, "tensor").value.values<std::string>();
    const std::string& element = element_at(strings, index);
    std::tie(given(text, "text"), given(length, "length")) =
        std::tuple(element.c_str(), element.size());
  });
}

sl_status sl_tensors_create(sl_tensors** tensors) {
  return create(tensors, "tensors", [] { return sl_tensors(); });
}

void sl_tensors_destroy(sl_tensors* tensors) { delete tensors; }

sl_status sl_tensors_set(sl_tensors* tensors, const char* name, const sl_tensor* tensor) {
  return guarded([&] {
    sl_tensor copy = given(tensor, "tensor");
    const auto entry = find_entry(given(tensors, "tensors"), name);
    if (entry == tensors->entries.end()) {
      tensors->entries.emplace_back(name, std::move(copy));
    } else {
      entry->second = std::move(copy);
    }
  });
}

sl_status sl_tensors_count(const sl_tensors* tensors, int64_t* count) {
  return guarded([&] { given(count, "count") = std::ssize(given(tensors, "tensors").entries); });
}

sl_status sl_tensors_at(const sl_tensors* tensors, int64_t index, const char** name,
                        const sl_tensor** tensor) {
  return guarded([&] {
    const auto& entry = element_at(given(tensors, "tensors").entries, index);
    std::tie(given(name, "name"), given(tensor, "tensor")) =
        std::tuple(entry.first.c_str(), &entry.second);
  });
}

sl_status sl_tensors_find(const sl_tensors* tensors, const char* name, const sl_tensor** tensor) {
  return guarded([&] {
    const auto entry = find_entry(given(tensors, "tensors"), name);
    if (entry == tensors->entries.end()) {
      std::vector<std::string_view> names;
      for (const auto& other : tensors->entries) names.push_back(other.first);
      throw Error(ErrorCode::kUnknownName,
                  fmt::format("there is no tensor '{}' among [{}]", name, fmt::join(names, ", ")));
    }
    given(tensor, "tensor") = &entry->second;
  });
}
