find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cc)
add_library(test_support OBJECT ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC sanderling_objects GTest::gtest GTest::gmock rapidcheck)
# Tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(test_support PUBLIC -O0)
sanderling_precompile(test_support <gmock/gmock.h>)

# Each folder is one program, <folder>_tests. Those in threads/ also run under ThreadSanitizer.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM entries REPLACE "/.*" "")
list(REMOVE_DUPLICATES entries)
# An emulator has no Vulkan driver.
if(NOT SANDERLING_VULKAN OR CMAKE_CROSSCOMPILING)
  list(REMOVE_ITEM entries vulkan)
endif()
foreach(folder IN LISTS entries)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support sanderling_objects GTest::gtest_main)
  target_precompile_headers(${folder}_tests REUSE_FROM test_support)
  # Like the header that it reuses.
  target_compile_options(${folder}_tests PRIVATE -fPIC)
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES LABELS ${folder} ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

if(TARGET vulkan_tests)
  set_property(TEST vulkan APPEND PROPERTY ENVIRONMENT VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
               VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
               LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/vulkan/driver_leaks.txt)
  set_property(TEST vulkan PROPERTY FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
endif()
