find_package(pugixml REQUIRED)
target_link_libraries(sanderling_objects PRIVATE pugixml::pugixml)
sanderling_list_rules(openvino)
