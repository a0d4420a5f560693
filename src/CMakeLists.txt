find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
find_package(nlohmann_json REQUIRED)

# The core as objects, so that tests can reach what the shared library hides.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     base/*.cc graph/*.cc ops/*.cc formats/*.cc passes/*.cc kernels/*.cc backends/*.cc io/*.cc
     runtime/*.cc analysis/*.cc pipeline/*.cc)
add_library(sanderling_objects OBJECT ${sources})
target_include_directories(sanderling_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sanderling_objects
                      PUBLIC fmt::fmt Threads::Threads PkgConfig::highway PkgConfig::libzip
                             PkgConfig::xxhash PkgConfig::zlib
                      PRIVATE nlohmann_json::nlohmann_json)
# The cache tells builds apart by this.
target_link_options(sanderling_objects PUBLIC LINKER:--build-id)
sanderling_precompile(sanderling_objects)
file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} analysis/reports/pages/*)
sanderling_embed(sanderling_objects ${pages})
include(kernels/kernels.cmake)
set_property(SOURCE runtime/model.cc
             PROPERTY COMPILE_DEFINITIONS SANDERLING_VERSION="${PROJECT_VERSION}")
# Sanitizer builds compile each folder as one file, in a third of the time. So private names must
# differ within a folder, but for the tables of rules.
if(SANDERLING_SANITIZE OR SANDERLING_UNITY)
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
endif()
if(SANDERLING_ONE_TARGET)
  target_compile_definitions(sanderling_objects PRIVATE SANDERLING_ONE_TARGET)
endif()

# Writes formats/<format>/families.h, which lists <name>_rules() for each rules/<name>.cc.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(sanderling_objects SYSTEM PRIVATE ${generated})
function(sanderling_list_rules format)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/formats/${format}/rules)
  file(GLOB families CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cc)
  list(TRANSFORM families REPLACE "\\.cc$" "_rules()")
  list(JOIN families ", " calls)
  file(CONFIGURE OUTPUT ${generated}/formats/${format}/families.h CONTENT
       "namespace sanderling::${format} {
std::span<const Rule> ${calls};
inline formats::RuleTable<Operator> all_families() { return {${calls}}; }
}")
endfunction()

# A format that needs a library or generated code asks for it in its own folder.
file(GLOB format_settings CONFIGURE_DEPENDS formats/*/format.cmake)
foreach(settings IN LISTS format_settings)
  include(${settings})
endforeach()

add_library(sanderling SHARED)
add_library(sanderling::sanderling ALIAS sanderling)
target_link_libraries(sanderling PRIVATE sanderling_objects)
target_include_directories(sanderling PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(sanderling PUBLIC cxx_std_20)
# The pool's threads live as long as the process, so their code must too.
target_link_options(sanderling PRIVATE LINKER:-z,nodelete)
sanderling_export_public_api(sanderling)
