# The fuzzers, as a project around the library. tools/fuzz.py builds and runs them; it needs Clang.
cmake_minimum_required(VERSION 3.22)
project(sanderling_fuzzers LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(SANDERLING_SANITIZE address,undefined CACHE STRING "")
set(SANDERLING_ONE_TARGET ON CACHE BOOL "")
set(SANDERLING_VULKAN OFF CACHE BOOL "")

# The assertions check indices into spans and vectors, which may point inside a larger allocation.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link
                    "SHELL:-Xclang -fno-pch-timestamp")
add_subdirectory(../.. sanderling EXCLUDE_FROM_ALL)

file(GLOB support CONFIGURE_DEPENDS support/*.cc)
add_library(fuzz_support OBJECT ${support})
target_include_directories(fuzz_support PUBLIC .)
target_link_libraries(fuzz_support PUBLIC sanderling sanderling::vision)
# Only the library's coverage should guide the search.
target_compile_options(fuzz_support PUBLIC -fno-sanitize=fuzzer-no-link -fsanitize=address -Wall)
target_link_options(fuzz_support PUBLIC -fsanitize=fuzzer,address,undefined)

file(GLOB targets CONFIGURE_DEPENDS targets/*.cc)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
endforeach()
