# What `cmake --install` installs. Every path in it is relative, so the prefix can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sanderling)
set(libraries sanderling)
if(SANDERLING_FRONTS)
  list(APPEND libraries sanderling_vision)
  set_target_properties(sanderling_vision PROPERTIES EXPORT_NAME vision INSTALL_RPATH $ORIGIN)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(sanderling_command PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
  install(TARGETS sanderling_command)
endif()
install(TARGETS ${libraries} EXPORT sanderling INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/sanderling RENAME copyright)

# The libraries' dependencies are private, so the list of targets is the whole configuration.
install(EXPORT sanderling NAMESPACE sanderling:: FILE sanderlingConfig.cmake
        DESTINATION ${config_folder})
# A program keeps working with every later release.
write_basic_package_version_file(sanderlingConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sanderlingConfigVersion.cmake DESTINATION ${config_folder})

function(sanderling_install_pkg_config name library description requires)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
sanderling_install_pkg_config(sanderling sanderling "${PROJECT_DESCRIPTION}" "")
if(SANDERLING_FRONTS)
  sanderling_install_pkg_config(sanderling-vision sanderling_vision
                                "Image files and classification" "sanderling = ${PROJECT_VERSION}")
endif()
