include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS ctrecon_program)
install(TARGETS ctrecon_shared EXPORT ctrecon-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ctrecon TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ctrecon)
write_basic_package_version_file(ctrecon-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT ctrecon-targets NAMESPACE ctrecon:: DESTINATION ${package_folder})
install(FILES cmake/ctrecon-config.cmake ${PROJECT_BINARY_DIR}/ctrecon-config-version.cmake
        DESTINATION ${package_folder})

install(CODE "execute_process(COMMAND \"$<TARGET_FILE:ctrecon_program>\" --completion
                              OUTPUT_FILE \"${PROJECT_BINARY_DIR}/completion.bash\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${PROJECT_BINARY_DIR}/completion.bash RENAME ctrecon
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
