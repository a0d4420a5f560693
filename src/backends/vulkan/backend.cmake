# Compiles each shader to a list of SPIR-V words, which shader.cc includes.
option(SANDERLING_VULKAN "Build the Vulkan back end" ON)

set(stand_in ${CMAKE_CURRENT_LIST_DIR}/left_out.cc)
file(GLOB_RECURSE vulkan_sources ${CMAKE_CURRENT_LIST_DIR}/*.cc)
list(REMOVE_ITEM vulkan_sources ${stand_in})
if(NOT SANDERLING_VULKAN)
  set_property(SOURCE ${vulkan_sources} PROPERTY HEADER_FILE_ONLY ON)
  return()
endif()
set_property(SOURCE ${stand_in} PROPERTY HEADER_FILE_ONLY ON)

find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
find_program(GLSLANG glslangValidator REQUIRED)

file(GLOB shaders CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/shaders/*.comp)
file(GLOB shader_parts CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/shaders/*.glsl
                                         ${CMAKE_CURRENT_LIST_DIR}/shaders/*.h)
file(MAKE_DIRECTORY ${generated}/backends/vulkan/shaders)
set(compiled_shaders "")
foreach(shader IN LISTS shaders)
  cmake_path(GET shader STEM name)
  set(words ${generated}/backends/vulkan/shaders/${name}.inc)
  add_custom_command(OUTPUT ${words} DEPENDS ${shader} ${shader_parts} VERBATIM
                     COMMAND ${GLSLANG} --quiet --target-env vulkan1.1 -g0 -x -o ${words} ${shader})
  list(APPEND compiled_shaders ${words})
endforeach()
add_custom_target(sanderling_shaders DEPENDS ${compiled_shaders})

foreach(target IN LISTS core_targets)
  add_dependencies(${target} sanderling_shaders)
  target_include_directories(${target} SYSTEM PUBLIC ${VULKAN_INCLUDE_DIR})
endforeach()
target_link_libraries(sanderling_objects PUBLIC ${CMAKE_DL_LIBS})
