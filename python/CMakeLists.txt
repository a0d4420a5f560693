if(NOT SANDERLING_FRONTS)
  message(FATAL_ERROR "SANDERLING_PYTHON needs the vision library: turn SANDERLING_FRONTS on")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(sanderling_python NB_DOMAIN sanderling NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(sanderling_python PRIVATE sanderling::sanderling sanderling_vision)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_options(sanderling_python PRIVATE LINKER:--version-script=${exports})

# The build tree holds a whole package, whose Python files are links to the sources. With
# <build>/python on the path it can be imported in place, so the core is compiled only once.
set(package ${CMAKE_CURRENT_BINARY_DIR}/sanderling)
set_target_properties(sanderling_python PROPERTIES OUTPUT_NAME _native LINK_DEPENDS ${exports}
                                                   LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     sanderling/*.py sanderling/*.pyi sanderling/py.typed)
foreach(name IN LISTS package_files)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()

# A wheel carries our libraries beside the extension.
if(SKBUILD)
  set(binaries sanderling sanderling_vision sanderling_python)
  set_target_properties(${binaries} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS ${binaries} LIBRARY DESTINATION sanderling COMPONENT python NAMELINK_SKIP)
endif()
