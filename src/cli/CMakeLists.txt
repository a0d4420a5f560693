find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(sanderling_command ${sources})
set_target_properties(sanderling_command PROPERTIES OUTPUT_NAME sanderling)
target_include_directories(sanderling_command PRIVATE ..)
target_link_libraries(sanderling_command
                      PRIVATE sanderling sanderling_vision CLI11::CLI11 fmt::fmt
                              nlohmann_json::nlohmann_json)
