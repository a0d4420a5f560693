/// What the host and the shaders agree on. It is both C++ and GLSL.
///
/// Every tensor is a list of 32-bit words: float32 and int32 as they are, a bool in a word, and an
/// int64 in two, the low one first. A "quad" is four floats, and buffers are padded to whole quads.
#ifdef __cplusplus
#pragma once

#include <cstdint>

namespace sanderling::vulkan::glsl {

/// No tensor on a device has 2^29 words, so sizes and places fit.
struct Int {
  Int(std::int64_t wide = 0)  // NOLINT(google-explicit-constructor)
      : value(static_cast<std::int32_t>(wide)) {}
  std::int32_t value;
};
#else
#define Int int
#endif

/// Binding 0 is the output, and the operands follow it.
const int kTableBinding = 7;

/// Specialisation constant 0 is the workgroup's size, and a shader's own come next. From this one
/// on, each step of an epilogue has three: its function, alpha and beta.
const int kFirstEpilogueConstant = 10;
const int kEpilogueSteps = 8;
const int kEpilogueAddends = 3;

// Functions of one operand.
const int kIdentity = 0;
const int kAbs = 1;
const int kCeil = 2;
const int kCelu = 3;
const int kClamp = 4;
const int kElu = 5;
const int kErf = 6;
const int kExp = 7;
const int kExpm1 = 8;
const int kFloor = 9;
const int kGelu = 10;
const int kGeluTanh = 11;
const int kHardSigmoid = 12;
const int kHardSwish = 13;
const int kLeakyRelu = 14;
const int kLog = 15;
const int kLog1p = 16;
const int kMish = 17;
const int kNegate = 18;
const int kReciprocal = 19;
const int kRound = 20;
const int kRsqrt = 21;
const int kSigmoid = 22;
const int kSign = 23;
const int kSoftplus = 24;
const int kSoftsign = 25;
const int kSqrt = 26;
const int kSwish = 27;
const int kTanh = 28;
const int kThresholdedRelu = 29;
/// In an epilogue, this and the next codes add each addend.
const int kAddFirstAddend = 30;

// Functions of two.
const int kAdd = 40;
const int kSubtract = 41;
const int kMultiply = 42;
const int kDivide = 43;
const int kMaximum = 44;
const int kMinimum = 45;
const int kPower = 46;
const int kPrelu = 47;
const int kLogAddExp = 48;
const int kBitwiseAnd = 49;
const int kBitwiseOr = 50;
const int kBitwiseXor = 51;
const int kEqual = 52;
const int kNotEqual = 53;
const int kLess = 54;
const int kLessOrEqual = 55;
const int kGreater = 56;
const int kGreaterOrEqual = 57;

// Types of elements.
const int kFloat32 = 0;
const int kInt32 = 1;
const int kInt64 = 2;
const int kBool = 3;

/// How much of a product's depth is in shared memory at a time.
const int kTileDepth = 16;

// The push constants of each shader. They follow one word, the number of the first workgroup.

/// For shaders that walk over their output. Their table has, for each axis from the last to the
/// first, its size and the strides of three operands and the output; and before that, their
/// offsets.
struct WalkParameters {
  Int count;
  Int rank;
};

/// The table has, for each axis from the last to the first, its output size, its input stride, and
/// where its taps begin, or -1 if it is unchanged. A tap is two places in the input, of which the
/// first is -1 for padding, and the weight of the second.
struct ResampleParameters {
  Int count;
  Int rank;
};

struct GatherParameters {
  Int count;
  Int extent;
  Int indices;
  Int inner;  ///< In words.
};

struct WindowParameters {
  Int input_height;
  Int input_width;
  Int input_channels;
  Int output_height;
  Int output_width;
  Int height;
  Int width;
  Int stride_y;
  Int stride_x;
  Int dilation_y;
  Int dilation_x;
  Int top;
  Int left;
};

struct DepthwiseParameters {
  Int count;  ///< Of quads.
  Int channels;
  WindowParameters window;
};

struct PoolParameters {
  Int count;
  Int bottom;
  Int right;
  WindowParameters window;
};

/// c = scale * a * b + bias, for several matrices. The table has, for each of them, where a, b, c
/// and the bias begin. A convolution's rows are windows, and its matrices are its groups.
struct ProductParameters {
  Int rows;
  Int columns;
  Int depth;
  Int matrices;
  Int part_depth;  ///< What one workgroup sums of the depth.
  Int parts;
  Int a_row;  ///< These eight are strides.
  Int a_column;
  Int b_row;
  Int b_column;
  Int c_row;
  Int c_column;
  Int bias_row;
  Int bias_column;
  float scale;
  WindowParameters window;
};

/// A tensor as [outer, extent, inner], whose rows run along the middle axis.
struct RowParameters {
  Int rows;
  Int extent;
  Int inner;
  Int piece;     ///< A reduction takes this much of a row for one result.
  float factor;  ///< A reduction's scale, softmax's beta, or a norm's epsilon.
};

#ifdef __cplusplus
}  // namespace sanderling::vulkan::glsl
#endif
