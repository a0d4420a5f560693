/// Normalisations, written with ops::Norm.
#pragma once

#include "formats/decompose.h"
#include "ops/norm.h"

namespace sanderling::formats {

/// A float tensor as float32 or float64, since long sums lose too much in 16 bits.
Value* at_least_float32(Builder& builder, Value* x);

/// Normalises x over the axes from `first_axis` on. The scale and the bias may be null, may have
/// any float type, and broadcast against x. The result has the type of at_least_float32(x).
Value* normalize_axes(Builder& builder, const ops::Norm& norm, Value* x, int first_axis,
                      Value* scale = nullptr, Value* bias = nullptr);

/// Shapes a list with one number for each channel so that it broadcasts against x, in its type. The
/// channels are axis 1.
Value* along_channels(Builder& builder, Value* list, const Value* x);

/// x / (bias + alpha * the mean of the squares over `size` neighbouring channels) ^ beta
struct LocalNorm {
  std::int64_t size;
  float alpha;
  float beta;
  float bias;
};

/// x is [batch, channels, height, width]. An even size reaches further ahead than back.
Value* normalize_locally(Builder& builder, Value* x, const LocalNorm& norm);

/// The statistics of x over some axes, which are kept with size 1.
struct Moments {
  /// Without `subtract_mean` the mean is null, and the variance is taken around zero.
  Moments(Builder& builder, Value* x, const Integers& axes, bool subtract_mean = true);

  Value* mean;
  Value* centered;  ///< x less the mean.
  Value* variance;
};

}  // namespace sanderling::formats
