// How a product's sums become its output. See ProductParameters.
#include "epilogue.glsl"

layout(constant_id = 1) const bool kHasBias = false;

OUTPUT(float, c);
INPUT(3, float, bias);
INPUT(kTableBinding, ivec4, starts);

void store_result(int matrix, int row, int column, float sum) {
  ivec4 start = starts[matrix];
  float x = sum * parameters.scale;
  if (kHasBias) x += bias[start.w + row * parameters.bias_row + column * parameters.bias_column];
  int place = start.z + row * parameters.c_row + column * parameters.c_column;
  c[place] = apply_epilogue(x, place);
}
