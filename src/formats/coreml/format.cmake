find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(sanderling_objects SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
sanderling_list_rules(coreml)
