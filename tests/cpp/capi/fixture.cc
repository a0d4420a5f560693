#include "capi/fixture.h"

#include <cstdlib>
#include <fstream>

namespace sanderling::test {
namespace {

/// A protobuf field of fewer than 128 bytes.
std::string field(int number, const std::string& contents) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(contents.size())} +
         contents;
}

}  // namespace

void ok(sl_status status) { EXPECT_EQ(status, SL_OK) << sl_last_error(); }

testing::AssertionResult fails(sl_status status, sl_status expected, const std::string& words) {
  const std::string message = sl_last_error();
  if (status == expected && message.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << sl_status_name(status) << ": " << message;
}

void set_floats(sl_tensors* list, const char* name, const std::vector<float>& values,
                const std::vector<int64_t>& shape) {
  OwnedTensor tensor;
  ok(sl_tensor_create(SL_FLOAT32, shape.data(), static_cast<int32_t>(shape.size()), values.data(),
                      std::ssize(values) * 4, tensor.out()));
  ok(sl_tensors_set(list, name, tensor));
}

std::vector<float> floats_in(const sl_tensors* list, const char* name) {
  const sl_tensor* tensor = nullptr;
  const void* data = nullptr;
  int64_t size = 0;
  ok(sl_tensors_find(list, name, &tensor));
  ok(sl_tensor_data(tensor, SL_FLOAT32, &data, &size));
  const auto* first = static_cast<const float*>(data);
  return {first, first + size / 4};
}

std::string onnx_model(const std::string& type) {
  const std::string floats = field(2, field(1, "\x08\x01" + field(2, field(1, field(2, "n")))));
  const std::string graph = field(1, field(1, "x") + field(2, "y") + field(4, type)) +
                            field(11, field(1, "x") + floats) + field(12, field(1, "y") + floats);
  return "\x08\x08" + field(7, graph) + field(8, "\x10\x12");
}

void CApi::SetUp() {
  std::string name = std::filesystem::temp_directory_path() / "sanderling-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  folder = name;
  std::ofstream(folder / "negate.onnx") << onnx_model("Neg");
  std::ofstream(folder / "relu.onnx") << onnx_model("Relu");
  std::ofstream(folder / "pipeline.json") << R"({
    "stages": {"a": {"model": "negate.onnx", "inputs": {"x": {"input": "numbers"}}},
               "b": {"model": "relu.onnx", "inputs": {"x": {"stage": "a", "output": "y"}}}},
    "outputs": {"result": {"stage": "b", "output": "y"}}})";
}

}  // namespace sanderling::test
