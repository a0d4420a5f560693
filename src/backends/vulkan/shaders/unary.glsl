// Functions of one float. GLSL's own lose precision near zero, or are undefined where ours are not.

float clamp_keeping_nan(float x, float lowest, float highest) {
  return is_nan(x) ? x : min(max(x, lowest), highest);
}

// A GPU's division and square root may be a little off even where the result is whole, and a floor
// or a comparison would then be off by one. So whole results of whole operands are made exact.
bool is_small_whole(float x) { return abs(x) <= 16777216 && x == floor(x); }

float divide(float a, float b) {
  float whole = roundEven(a / b);
  return is_small_whole(a) && is_small_whole(b) && whole * b == a ? whole : a / b;
}

float square_root(float x) {
  float whole = roundEven(sqrt(x));
  return x < 0 ? NOT_A_NUMBER : is_small_whole(x) && whole * whole == x ? whole : sqrt(x);
}

float logarithm(float x) { return x < 0 ? NOT_A_NUMBER : x == 0 ? -INFINITY : log(x); }

float expm1(float x) {
  float series = x + x * x * (1. / 2 + x * (1. / 6 + x * (1. / 24 + x * (1. / 120 + x / 720))));
  return abs(x) < 0.25 ? series : exp(x) - 1;
}

// Near zero, by the series of 2 atanh(x / (2 + x)).
float log1p(float x) {
  float s = x / (2 + x);
  float series = 2 * s * (1 + s * s * (1. / 3 + s * s * (1. / 5 + s * s / 7)));
  return abs(x) < 0.25 ? series : logarithm(1 + x);
}

float hyperbolic_tangent(float x) {
  float grown = expm1(2 * clamp_keeping_nan(x, -10, 10));
  return grown / (grown + 2);
}

float sigmoid(float x) { return 1 / (1 + exp(-x)); }
float softplus(float x) { return max(x, 0) + log1p(exp(-abs(x))); }

// For x of 0 or more: Abramowitz and Stegun, 7.1.26, to within 1.5e-7.
float erf_complement(float x) {
  float t = 1 / (1 + 0.3275911 * x);
  float tail = 1.421413741 + t * (-1.453152027 + t * 1.061405429);
  return t * (0.254829592 + t * (-0.284496736 + t * tail)) * exp(-x * x);
}

float error_function(float x) {
  float series = 1.128379167 * x * (1 + x * x * (-1. / 3 + x * x * (1. / 10 - x * x / 42)));
  return abs(x) < 0.25 ? series : sign(x) * (1 - erf_complement(abs(x)));
}

float gelu(float x) {
  float tail = 0.5 * erf_complement(abs(x) * 0.707106781);
  return x * (x < 0 ? tail : 1 - tail);
}

float apply_unary(int function, float x, float alpha, float beta) {
  switch (function) {
    case kAbs: return abs(x);
    case kCeil: return ceil(x);
    case kCelu: return x < 0 ? alpha * expm1(x / alpha) : x;
    case kClamp: return clamp_keeping_nan(x, alpha, beta);
    case kElu: return x < 0 ? alpha * expm1(x) : x;
    case kErf: return error_function(x);
    case kExp: return is_nan(x) ? x : exp(x);
    case kExpm1: return is_nan(x) ? x : expm1(x);
    case kFloor: return floor(x);
    case kGelu: return gelu(x);
    case kGeluTanh: return x * sigmoid(1.595769122 * (x + 0.044715 * x * x * x));
    case kHardSigmoid: return clamp_keeping_nan(alpha * x + beta, 0, 1);
    case kHardSwish: return x * (clamp(x + 3, 0, 6) / 6);
    case kLeakyRelu: return x < 0 ? alpha * x : x;
    case kLog: return is_nan(x) ? x : logarithm(x);
    case kLog1p: return is_nan(x) ? x : log1p(x);
    case kMish: return x * hyperbolic_tangent(softplus(x));
    case kNegate: return -x;
    case kReciprocal: return 1 / x;
    case kRound: return roundEven(x);
    case kRsqrt: return x < 0 ? NOT_A_NUMBER : x == 0 ? 1 / x : inversesqrt(x);
    case kSigmoid: return is_nan(x) ? x : sigmoid(x);
    case kSign: return is_nan(x) ? x : sign(x);
    case kSoftplus: return is_nan(x) ? x : softplus(x);
    case kSoftsign: return x / (1 + abs(x));
    case kSqrt: return square_root(x);
    case kSwish: return x * sigmoid(x);
    case kTanh: return is_nan(x) ? x : hyperbolic_tangent(x);
    case kThresholdedRelu: return x > alpha ? x : 0;
  }
  return x;
}
