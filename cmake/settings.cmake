# Compiler settings that every target shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()

# Unless flags were chosen, every build is the one that is tested and timed, even in a parent project
# that has no build type. These variables reach our folders alone.
if(CMAKE_CXX_FLAGS_RELEASE STREQUAL "-O3 -DNDEBUG")
  set(CMAKE_CXX_FLAGS_RELEASE -O2)
endif()
if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    string(APPEND CMAKE_CXX_FLAGS " -O2")
  endif()
endif()

find_program(SANDERLING_CCACHE ccache)
if(SANDERLING_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache works with precompiled headers only under these settings.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${SANDERLING_CCACHE})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endif()

# Quantised results are the same on every processor only if a multiply and an add are never fused
# behind our back. Kernels that want a fused multiply-add ask for one.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers)

if(SANDERLING_SANITIZE)
  add_compile_options(-fsanitize=${SANDERLING_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SANDERLING_SANITIZE})
endif()

# Parsing the standard headers is most of the time that a small file takes to compile. clang-tidy
# runs without these, so it still finds a missing include.
function(sanderling_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <chrono> <cmath> <deque>
                            <filesystem> <functional> <list> <map> <memory> <numeric> <optional>
                            <ranges> <set> <span> <string> <thread> <unordered_map> <variant> <vector>
                            <fmt/core.h> ${ARGN})
endfunction()

# Makes a shared library export what SANDERLING_API marks, and no standard library instantiation.
function(sanderling_export_public_api target)
  set(script ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script} SOVERSION 0)
endfunction()

# Lets the target's sources say #include "<path from src>.inc" for a text file as a string literal.
function(sanderling_embed target)
  set(folder ${PROJECT_BINARY_DIR}/src/generated)
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  foreach(name IN LISTS ARGN)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    file(READ ${name} text)
    file(CONFIGURE OUTPUT ${folder}/${path}.inc CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${name})
  endforeach()
endfunction()
