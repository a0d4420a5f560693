#version 450
#extension GL_GOOGLE_include_directive : require
// The product in float32.
#define PARAMETERS ProductParameters
#include "common.glsl"
#define Quad vec4
INPUT(2, vec4, b_quads);
Quad packed_quad(int place) { return b_quads[place]; }

#include "product.glsl"
