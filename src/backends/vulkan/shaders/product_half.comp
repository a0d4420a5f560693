#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
// The product on float16 operands. Each kTileDepth of a sum is in float16, and their total in
// float32.
#define PARAMETERS ProductParameters
#include "common.glsl"
#define Quad f16vec4
INPUT(2, uvec2, b_quads);
Quad packed_quad(int place) {
  return Quad(unpackFloat2x16(b_quads[place].x), unpackFloat2x16(b_quads[place].y));
}

#include "product.glsl"
