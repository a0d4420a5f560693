#include <array>

#include "capi/fixture.h"

namespace sanderling::test {
namespace {

TEST_F(CApi, CopiesOrBorrowsElements) {
  std::array<float, 6> values = {1, 2, 3, 4, 5, 6};
  const std::array<int64_t, 2> sizes = {2, 3};
  OwnedTensor tensor;
  OwnedTensors list;
  ok(sl_tensors_create(list.out()));
  ok(sl_tensor_create(SL_FLOAT32, sizes.data(), 2, values.data(), 24, tensor.out()));
  ok(sl_tensors_set(list, "copied", tensor));
  ok(sl_tensor_borrow(SL_FLOAT32, sizes.data(), 2, values.data(), 24, tensor.out()));
  ok(sl_tensors_set(list, "borrowed", tensor));
  values[0] = 9;
  EXPECT_EQ(floats_in(list, "copied"), (std::vector<float>{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(floats_in(list, "borrowed"), (std::vector<float>{9, 2, 3, 4, 5, 6}));

  sl_dtype dtype = 0;
  const int64_t* shape = nullptr;
  int32_t rank = 0;
  ok(sl_tensor_dtype(tensor, &dtype));
  ok(sl_tensor_shape(tensor, &shape, &rank));
  EXPECT_EQ(dtype, SL_FLOAT32);
  EXPECT_EQ(std::vector(shape, shape + rank), (std::vector<int64_t>{2, 3}));
}

TEST_F(CApi, ListsKeepTheirOrderAndReplaceByName) {
  OwnedTensors list;
  ok(sl_tensors_create(list.out()));
  set_floats(list, "z", {1}, {});
  set_floats(list, "a", {}, {0});
  set_floats(list, "z", {2}, {});
  const char* name = nullptr;
  const sl_tensor* tensor = nullptr;
  ok(sl_tensors_at(list, 0, &name, &tensor));
  EXPECT_STREQ(name, "z");
  // The tensor is the list's own, and moves as the list grows.
  ok(sl_tensors_set(list, "again", tensor));
  int64_t count = 0;
  ok(sl_tensors_count(list, &count));
  EXPECT_EQ(count, 3);
  EXPECT_EQ(floats_in(list, "again"), std::vector<float>{2});
  EXPECT_EQ(floats_in(list, "a"), std::vector<float>{});
  EXPECT_TRUE(fails(sl_tensors_at(list, 3, &name, &tensor), SL_INVALID_ARGUMENT, "count is 3"));
  EXPECT_TRUE(fails(sl_tensors_at(list, -1, &name, &tensor), SL_INVALID_ARGUMENT, "is -1"));
  EXPECT_TRUE(fails(sl_tensors_find(list, "b", &tensor), SL_UNKNOWN_NAME, "[z, a, again]"));
}

TEST_F(CApi, RefusesTensorsThatDoNotAddUp) {
  const std::array<int64_t, 3> sizes = {2, -1, int64_t{1} << 62};
  const std::array<float, 2> values = {};
  OwnedTensor tensor;
  const auto create = [&](sl_dtype dtype, int first, int32_t rank, int64_t size) {
    return sl_tensor_create(dtype, &sizes[first], rank, values.data(), size, tensor.out());
  };
  EXPECT_TRUE(fails(create(SL_FLOAT32, 0, 1, 4), SL_WRONG_BYTE_COUNT, "needs 8 bytes"));
  EXPECT_TRUE(fails(create(SL_FLOAT32, 0, 1, -8), SL_INVALID_ARGUMENT, "'data'"));
  EXPECT_TRUE(fails(create(SL_FLOAT32, 0, -1, 8), SL_INVALID_ARGUMENT, "'shape'"));
  EXPECT_TRUE(fails(create(SL_FLOAT32, 1, 1, 8), SL_WRONG_SHAPE, "negative"));
  EXPECT_TRUE(fails(create(SL_FLOAT32, 2, 1, 0), SL_LIMIT_EXCEEDED, "limit"));
  EXPECT_TRUE(fails(create(0, 0, 1, 8), SL_INVALID_ARGUMENT, "no type"));
  EXPECT_TRUE(fails(create(1000, 0, 1, 8), SL_INVALID_ARGUMENT, "no type"));
  EXPECT_TRUE(fails(create(SL_STRING, 0, 1, 8), SL_WRONG_TYPE, "sl_tensor_create_strings"));

  ok(create(SL_INT32, 0, 1, 8));
  const void* data = nullptr;
  const char* text = nullptr;
  int64_t size = 0;
  EXPECT_TRUE(fails(sl_tensor_data(tensor, SL_FLOAT32, &data, &size), SL_WRONG_TYPE, "int32"));
  EXPECT_TRUE(fails(sl_tensor_string(tensor, 0, &text, &size), SL_WRONG_TYPE, "int32"));
}

TEST_F(CApi, StringsHoldAnyBytes) {
  const std::array<const char*, 3> strings = {"a\0b", "é", nullptr};
  const std::array<int64_t, 3> lengths = {3, 2, 0};
  OwnedTensor tensor;
  const auto create = [&](int64_t size, const int64_t* given_lengths, int64_t count) {
    return sl_tensor_create_strings(&size, 1, strings.data(), given_lengths, count, tensor.out());
  };
  const auto element = [&](int64_t index) {
    const char* text = "";
    int64_t length = 0;
    ok(sl_tensor_string(tensor, index, &text, &length));
    return std::string(text, length);
  };
  ok(create(3, lengths.data(), 3));
  EXPECT_EQ(element(0), std::string("a\0b", 3));
  EXPECT_EQ(element(1), "é");
  EXPECT_EQ(element(2), "");
  ok(create(2, nullptr, 2));
  EXPECT_EQ(element(0), "a");
  EXPECT_TRUE(fails(create(3, nullptr, 3), SL_INVALID_ARGUMENT, "NULL"));
  EXPECT_TRUE(fails(create(3, nullptr, 2), SL_WRONG_SHAPE, "[3] does not hold 2 strings"));
}

}  // namespace
}  // namespace sanderling::test
