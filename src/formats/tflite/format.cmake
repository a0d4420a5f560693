find_program(FLATC flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

set(schema_headers)
foreach(schema model metadata)
  set(source ${CMAKE_CURRENT_LIST_DIR}/${schema}.fbs)
  set(header ${generated}/formats/tflite/${schema}_generated.h)
  add_custom_command(OUTPUT ${header} DEPENDS ${source} VERBATIM
                     COMMAND ${FLATC} --cpp --scoped-enums -o ${generated}/formats/tflite ${source})
  list(APPEND schema_headers ${header})
endforeach()
add_custom_target(sanderling_tflite_schemas DEPENDS ${schema_headers})
add_dependencies(sanderling_format_needs sanderling_tflite_schemas)
target_include_directories(sanderling_format_needs
                           SYSTEM INTERFACE ${FLATBUFFERS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
# Otherwise the header of FlexBuffers needs their library, to parse numbers that we never ask for.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/flex_buffer.cc
                            PROPERTIES COMPILE_DEFINITIONS FLATBUFFERS_LOCALE_INDEPENDENT=0)
