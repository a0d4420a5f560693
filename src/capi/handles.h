/// What the C API's handles hold.
#pragma once

#include <sanderling/model.h>
#include <sanderling/sanderling.h>

#include <string>
#include <utility>
#include <vector>

struct sl_tensor {
  sanderling::Tensor value;  ///< Without an owner, if it is borrowed.
};

struct sl_tensors {
  std::vector<std::pair<std::string, sl_tensor>> entries;
};

struct sl_cancel_token {
  sanderling::CancelToken value;
};

struct sl_run_options {
  sanderling::RunOptions value;
};

struct sl_load_options {
  sanderling::LoadOptions value;
};

struct sl_session_options {
  sanderling::SessionOptions value;
};

struct sl_model {
  sanderling::Model value;
};

namespace sanderling::capi {

/// The defaults, for NULL.
template <typename Options>
auto value_of(const Options* options) {
  return options != nullptr ? options->value : decltype(options->value){};
}

/// An sl_signature, like an sl_tensor_info, is the C++ object itself.
inline const sl_signature* handle_of(const Signature& signature) {
  return reinterpret_cast<const sl_signature*>(&signature);
}

sl_tensors list_of(const Outputs& outputs);

}  // namespace sanderling::capi
