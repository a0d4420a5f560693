// The steps fused behind a product. They are specialisation constants, so a driver compiles only
// those that are there.
#include "unary.glsl"

#define DECLARE_STEP(step, id) \
  layout(constant_id = id) const int kFunction##step = kIdentity; \
  layout(constant_id = id + 1) const float kAlpha##step = 0; \
  layout(constant_id = id + 2) const float kBeta##step = 0
#define APPLY_STEP(step) x = apply_step(kFunction##step, x, kAlpha##step, kBeta##step, place)

DECLARE_STEP(0, kFirstEpilogueConstant);
DECLARE_STEP(1, kFirstEpilogueConstant + 3);
DECLARE_STEP(2, kFirstEpilogueConstant + 6);
DECLARE_STEP(3, kFirstEpilogueConstant + 9);
DECLARE_STEP(4, kFirstEpilogueConstant + 12);
DECLARE_STEP(5, kFirstEpilogueConstant + 15);
DECLARE_STEP(6, kFirstEpilogueConstant + 18);
DECLARE_STEP(7, kFirstEpilogueConstant + 21);

INPUT(4, float, first_addend);
INPUT(5, float, second_addend);
INPUT(6, float, third_addend);

float apply_step(int function, float x, float alpha, float beta, int place) {
  if (function == kAddFirstAddend) return x + first_addend[place];
  if (function == kAddFirstAddend + 1) return x + second_addend[place];
  if (function == kAddFirstAddend + 2) return x + third_addend[place];
  return apply_unary(function, x, alpha, beta);
}

// For the output's element at `place`.
float apply_epilogue(float x, int place) {
  APPLY_STEP(0);
  APPLY_STEP(1);
  APPLY_STEP(2);
  APPLY_STEP(3);
  APPLY_STEP(4);
  APPLY_STEP(5);
  APPLY_STEP(6);
  APPLY_STEP(7);
  return x;
}
