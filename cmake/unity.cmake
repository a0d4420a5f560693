# Sanitizer builds compile each folder of `sources` as one file, in a third of the time. So private
# names must differ within a folder, but for the tables of rules.

set_target_properties(sanderling_objects PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_UNIQUE_ID kRules)
foreach(source IN LISTS sources)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
  cmake_path(GET relative PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
endforeach()
# These bring in enumerators whose names other enumerations have too.
file(GLOB apart ops/reduce.cc ops/linear_attention.cc formats/*/rules/reduction.cc)
set_property(SOURCE ${apart} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
