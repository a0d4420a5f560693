find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libexif REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(libwebp REQUIRED IMPORTED_TARGET libwebpdemux libwebp)
find_package(Threads REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(sanderling_vision SHARED ${sources})
add_library(sanderling::vision ALIAS sanderling_vision)
target_include_directories(sanderling_vision PRIVATE ..)
target_include_directories(sanderling_vision SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(sanderling_vision
                      PUBLIC sanderling
                      PRIVATE fmt::fmt Iconv::Iconv JPEG::JPEG PNG::PNG PkgConfig::libexif
                              PkgConfig::libwebp Threads::Threads nlohmann_json::nlohmann_json)
sanderling_embed(sanderling_vision folder/contact_sheet.html folder/contact_sheet.css)
set_property(SOURCE pixel_rows.cc PROPERTY COMPILE_OPTIONS -O3)
sanderling_export_public_api(sanderling_vision)
