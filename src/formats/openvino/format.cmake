find_package(pugixml REQUIRED)
target_link_libraries(sanderling_format_needs INTERFACE pugixml::pugixml)
