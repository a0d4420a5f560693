# Moves the code that never loops over a tensor out of `sources`, into a target that is compiled for
# size. It must be a target, since a precompiled header serves one level of optimisation.

file(GLOB cold formats/*/rules/*.cc formats/coreml/package.cc analysis/reports/*.cc capi/*.cc
     pipeline/*_config.cc pipeline/config_checks.cc pipeline/json_place.cc)
file(GLOB_RECURSE gpu_planning backends/vulkan/*.cc)
list(APPEND cold ${gpu_planning})
# These unpack or copy weights.
file(GLOB warm formats/coreml/rules/compression.cc formats/onnx/rules/block_quantized.cc
     backends/vulkan/kernels/product.cc backends/vulkan/words.cc)

add_library(sanderling_cold_objects OBJECT)
foreach(source IN LISTS cold)
  if(source IN_LIST sources AND NOT source IN_LIST warm)
    target_sources(sanderling_cold_objects PRIVATE ${source})
    list(REMOVE_ITEM sources ${source})
  endif()
endforeach()
target_compile_options(sanderling_cold_objects PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
list(APPEND core_targets sanderling_cold_objects)

# The linker keeps the first copy of an inline function, so these come after the fast objects.
# CMake counts the precompiled header among them.
target_link_libraries(sanderling_objects INTERFACE
                      "$<FILTER:$<TARGET_OBJECTS:sanderling_cold_objects>,EXCLUDE,cmake_pch>")
add_dependencies(sanderling_objects sanderling_cold_objects)
