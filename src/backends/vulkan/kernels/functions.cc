#include "backends/vulkan/kernels/functions.h"

#include "backends/vulkan/shaders/interface.h"

namespace sanderling::vulkan {

int code_of(const ops::Unary& unary) {
  using Function = ops::Unary::Function;
  switch (unary.function) {
    case Function::kAbs: return glsl::kAbs;
    case Function::kCeil: return glsl::kCeil;
    case Function::kCelu: return glsl::kCelu;
    case Function::kClamp: return glsl::kClamp;
    case Function::kElu: return glsl::kElu;
    case Function::kErf: return glsl::kErf;
    case Function::kExp: return glsl::kExp;
    case Function::kExpm1: return glsl::kExpm1;
    case Function::kFloor: return glsl::kFloor;
    case Function::kGelu: return glsl::kGelu;
    case Function::kGeluTanh: return glsl::kGeluTanh;
    case Function::kHardSigmoid: return glsl::kHardSigmoid;
    case Function::kHardSwish: return glsl::kHardSwish;
    case Function::kLeakyRelu: return glsl::kLeakyRelu;
    case Function::kLog: return glsl::kLog;
    case Function::kLog1p: return glsl::kLog1p;
    case Function::kMish: return glsl::kMish;
    case Function::kNegate: return glsl::kNegate;
    case Function::kReciprocal: return glsl::kReciprocal;
    case Function::kRound: return glsl::kRound;
    case Function::kRsqrt: return glsl::kRsqrt;
    case Function::kSigmoid: return glsl::kSigmoid;
    case Function::kSign: return glsl::kSign;
    case Function::kSoftplus: return glsl::kSoftplus;
    case Function::kSoftsign: return glsl::kSoftsign;
    case Function::kSqrt: return glsl::kSqrt;
    case Function::kSwish: return glsl::kSwish;
    case Function::kTanh: return glsl::kTanh;
    case Function::kThresholdedRelu: return glsl::kThresholdedRelu;
    // Vulkan's sine and cosine may be wrong by 2^-11, and by any amount beyond pi.
    default: refuse("{} has no shader", unary.function_name());
  }
}

int code_of(const ops::Binary& binary, DType dtype) {
  using Function = ops::Binary::Function;
  switch (binary.function) {
    case Function::kAdd: return glsl::kAdd;
    case Function::kSubtract: return glsl::kSubtract;
    case Function::kMultiply: return glsl::kMultiply;
    case Function::kMaximum: return glsl::kMaximum;
    case Function::kMinimum: return glsl::kMinimum;
    case Function::kBitwiseAnd: return glsl::kBitwiseAnd;
    case Function::kBitwiseOr: return glsl::kBitwiseOr;
    case Function::kBitwiseXor: return glsl::kBitwiseXor;
    default: break;
  }
  if (dtype == DType::kFloat32) {
    switch (binary.function) {
      case Function::kDivide: return glsl::kDivide;
      case Function::kPower: return glsl::kPower;
      case Function::kPrelu: return glsl::kPrelu;
      case Function::kLogAddExp: return glsl::kLogAddExp;
      default: break;
    }
  }
  refuse("{} has no shader for {}", binary.function_name(), to_string(dtype));
}

FusedSteps::FusedSteps(const ops::Epilogue& epilogue) {
  for (const ops::EpilogueStep& step : epilogue) {
    const auto* unary = std::get_if<ops::Unary>(&step.operation);
    const Constant function =
        unary ? code_of(*unary) : glsl::kAddFirstAddend + std::ssize(addends_);
    constants_.insert(constants_.end(), {function.bits, Constant(unary ? unary->alpha : 0).bits,
                                         Constant(unary ? unary->beta : 0).bits});
    if (!unary) addends_.push_back(std::get<ops::AddOperand>(step.operation).input);
    suffix_ += fmt::format("+{}", unary ? unary->function_name() : "add");
  }
  if (std::ssize(epilogue) > glsl::kEpilogueSteps || std::ssize(addends_) > glsl::kEpilogueAddends)
    refuse("a shader takes at most {} fused additions", glsl::kEpilogueAddends);
}

void FusedSteps::add_to(Dispatch& dispatch) const {
  constexpr std::size_t kFirstAddendBinding = 4;
  std::vector<std::uint32_t>& constants = dispatch.specialization.constants;
  constants.resize(glsl::kFirstEpilogueConstant);
  constants.insert(constants.end(), constants_.begin(), constants_.end());
  dispatch.places.resize(kFirstAddendBinding, kUnused);
  dispatch.places.insert(dispatch.places.end(), addends_.begin(), addends_.end());
}

}  // namespace sanderling::vulkan
