# How the kernels are compiled.
file(GLOB kernels kernels/*.cc)
set(plain_loops backends/cpu/plain_loops.cc backends/cpu/find_extreme.cc)
set_property(SOURCE ${kernels} ${plain_loops} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE ${plain_loops} PROPERTY COMPILE_OPTIONS -ftree-vectorize)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Otherwise g++ moves a tile's loads to its start, and then spills the sums.
  set_property(SOURCE ${kernels}
               PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
else()
  # Otherwise g++ copies each sum in and out of the assembly that adds to it, at 60% of the speed.
  file(GLOB dot_kernels kernels/*_bytes.cc kernels/*_words.cc kernels/*_bfloat16.cc)
  set_property(SOURCE ${dot_kernels}
               PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
endif()
# Sanitizer builds are quickest unoptimised, but the kernels then take very long to build and to run.
set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>)
