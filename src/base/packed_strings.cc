#include "base/packed_strings.h"

#include "base/error.h"
#include "base/tensor.h"

namespace sanderling {

Tensor unpack_strings(std::span<const std::byte> bytes, const Shape& shape) {
  const std::int64_t count = element_count(shape);
  const auto word = [&](std::int64_t index) {
    return load_unaligned<std::int32_t>(bytes.data(), index);
  };
  const std::int64_t header = (count + 2) * std::int64_t{sizeof(std::int32_t)};
  if (std::ssize(bytes) < header || word(0) != count) {
    fail(ErrorCode::kWrongByteCount, "{} bytes do not hold the {} packed strings of shape {}",
         bytes.size(), count, to_string(shape));
  }
  Tensor strings = allocate_tensor(DType::kString, shape);
  const auto* text = reinterpret_cast<const char*>(bytes.data());
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t begin = word(i + 1);
    const std::int64_t end = word(i + 2);
    if (begin < header || end < begin || end > std::ssize(bytes)) {
      fail(ErrorCode::kWrongByteCount, "packed string {} lies outside the {} bytes", i,
           bytes.size());
    }
    strings.mutable_values<std::string>()[i].assign(text + begin, text + end);
  }
  return strings;
}

}  // namespace sanderling
