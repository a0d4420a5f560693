# Builds cpp_<name> and c_<name> against an installed Sanderling.
cmake_minimum_required(VERSION 3.22)
project(sanderling_examples LANGUAGES C CXX)

if(NOT TARGET sanderling::sanderling)
  find_package(sanderling 0.1 REQUIRED)
endif()
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)

foreach(name run classify cancel profile pipeline diff)
  add_executable(cpp_${name} cpp/${name}.cc)
  target_link_libraries(cpp_${name} PRIVATE sanderling::sanderling)
endforeach()
target_link_libraries(cpp_classify PRIVATE sanderling::vision)
target_link_libraries(cpp_cancel PRIVATE Threads::Threads)

foreach(name run classify cancel profile pipeline)
  add_executable(c_${name} c/${name}.c)
  set_target_properties(c_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  target_link_libraries(c_${name} PRIVATE sanderling::sanderling)
endforeach()
target_link_libraries(c_classify PRIVATE PNG::PNG)
target_link_libraries(c_cancel PRIVATE Threads::Threads)
