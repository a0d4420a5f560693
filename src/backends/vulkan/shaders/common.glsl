// What every shader begins with, once it has defined PARAMETERS as its push constants' type.
#extension GL_EXT_control_flow_attributes : require
#include "interface.h"

layout(local_size_x_id = 0) in;
layout(push_constant) uniform Push {
  int first_group;
  PARAMETERS parameters;
};

#define INPUT(place, type, name) \
  layout(binding = place) readonly buffer name##_block { type name[]; }
#define OUTPUT(type, name) layout(binding = 0) writeonly buffer name##_block { type name[]; }

#define THREADS int(gl_WorkGroupSize.x)
#define INFINITY uintBitsToFloat(0x7F800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7FC00000u)

// A long dispatch is cut into several.
int group_index() { return first_group + int(gl_WorkGroupID.x); }
int local_index() { return int(gl_LocalInvocationID.x); }
int thread_index() { return group_index() * THREADS + local_index(); }

int divide_up(int count, int unit) { return (count + unit - 1) / unit; }

// By its bits, since a driver may assume that arithmetic meets only finite numbers.
bool is_nan(float x) { return (floatBitsToUint(x) & 0x7FFFFFFFu) > 0x7F800000u; }
bool is_infinite(float x) { return (floatBitsToUint(x) & 0x7FFFFFFFu) == 0x7F800000u; }
