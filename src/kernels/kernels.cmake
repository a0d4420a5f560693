# How the kernels are compiled.
file(GLOB kernels kernels/*.cc)
set(plain_loops backends/cpu/plain_loops.cc backends/cpu/find_extreme.cc)
set_property(SOURCE ${kernels} ${plain_loops} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE ${plain_loops} PROPERTY COMPILE_OPTIONS -ftree-vectorize)
# Otherwise g++ copies each sum in and out of the assembly that adds to it, at 60% of the speed.
file(GLOB dot_kernels kernels/*_bytes.cc kernels/*_words.cc kernels/*_bfloat16.cc)
set_property(SOURCE ${dot_kernels}
             PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
# Sanitizer builds are quickest unoptimised, but the kernels then take very long to build and to run.
set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>)
