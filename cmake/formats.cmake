# Sets up each format in SANDERLING_FORMATS by its formats/<name>/format.cmake.

# What the formats' files need to compile and link.
add_library(sanderling_format_needs INTERFACE)
foreach(target IN LISTS core_targets)
  target_link_libraries(${target} PRIVATE sanderling_format_needs)
endforeach()

# Writes formats/<format>/families.h, which lists <name>_rules() for each rules/<name>.cc.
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

foreach(format IN LISTS SANDERLING_ALL_FORMATS)
  if(format IN_LIST SANDERLING_FORMATS)
    include(formats/${format}/format.cmake)
    sanderling_list_rules(${format})
    string(TOUPPER SANDERLING_WITH_${format} macro)
    set_property(SOURCE runtime/format_table.cc APPEND PROPERTY COMPILE_DEFINITIONS ${macro})
  endif()
endforeach()
