find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libexif REQUIRED IMPORTED_TARGET libexif)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(sanderling_vision SHARED ${sources})
add_library(sanderling::vision ALIAS sanderling_vision)
target_include_directories(sanderling_vision PRIVATE ..)
target_include_directories(sanderling_vision SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(sanderling_vision
                      PUBLIC sanderling
                      PRIVATE fmt::fmt Iconv::Iconv JPEG::JPEG PNG::PNG PkgConfig::libexif
                              nlohmann_json::nlohmann_json)
sanderling_export_public_api(sanderling_vision)
