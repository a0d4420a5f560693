find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     base/*.cc graph/*.cc ops/*.cc formats/*.cc passes/*.cc kernels/*.cc backends/*.cc io/*.cc
     runtime/*.cc analysis/*.cc pipeline/*.cc capi/*.cc)
set(left_out ${SANDERLING_ALL_FORMATS})
list(REMOVE_ITEM left_out ${SANDERLING_FORMATS})
foreach(format IN LISTS left_out)
  file(GLOB_RECURSE format_sources formats/${format}/*.cc)
  list(REMOVE_ITEM sources ${format_sources})
endforeach()

# The core as objects, so that tests can reach what the shared library hides.
add_library(sanderling_objects OBJECT)
set(core_targets sanderling_objects)
if(SANDERLING_SANITIZE)
  include(${PROJECT_SOURCE_DIR}/cmake/unity.cmake)
else()
  include(${PROJECT_SOURCE_DIR}/cmake/cold_code.cmake)
endif()
target_sources(sanderling_objects PRIVATE ${sources})

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} analysis/reports/pages/*)
foreach(target IN LISTS core_targets)
  target_include_directories(${target} PUBLIC . ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
  target_link_libraries(${target}
                        PUBLIC fmt::fmt Threads::Threads PkgConfig::highway PkgConfig::libzip
                               PkgConfig::xxhash PkgConfig::zlib
                        PRIVATE nlohmann_json::nlohmann_json)
  sanderling_precompile(${target})
endforeach()
# The cache tells builds apart by this.
target_link_options(sanderling_objects PUBLIC LINKER:--build-id)
sanderling_embed(sanderling_objects ${pages})
include(kernels/kernels.cmake)
set_property(SOURCE runtime/model.cc
             PROPERTY COMPILE_DEFINITIONS SANDERLING_VERSION="${PROJECT_VERSION}")
if(SANDERLING_ONE_TARGET)
  target_compile_definitions(sanderling_objects PRIVATE SANDERLING_ONE_TARGET)
endif()

# A format or back end that needs a library or generated code asks for it in its own folder.
include(${PROJECT_SOURCE_DIR}/cmake/formats.cmake)
file(GLOB backend_settings CONFIGURE_DEPENDS backends/*/backend.cmake)
foreach(settings IN LISTS backend_settings)
  include(${settings})
endforeach()

add_library(sanderling SHARED)
add_library(sanderling::sanderling ALIAS sanderling)
target_link_libraries(sanderling PRIVATE sanderling_objects)
target_include_directories(sanderling PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(sanderling PUBLIC cxx_std_20)
# The pool's threads live as long as the process, so their code must too.
target_link_options(sanderling PRIVATE LINKER:-z,nodelete)
sanderling_export_public_api(sanderling)
