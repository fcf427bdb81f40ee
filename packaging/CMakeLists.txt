include(GNUInstallDirs)
find_program(PYTHON3 python3 REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(
  OUTPUT ${generated}/wbtrace.1 ${generated}/wbtrace.bash ${generated}/wbtrace.zsh
  COMMAND ${PYTHON3} ${CMAKE_CURRENT_SOURCE_DIR}/from_help.py $<TARGET_FILE:wbtrace> ${generated}
  DEPENDS wbtrace from_help.py
  COMMENT "Writing the man page and the shell completions")
add_custom_target(manual ALL DEPENDS ${generated}/wbtrace.1)

set(share ${CMAKE_INSTALL_DATADIR})
install(TARGETS wbtrace)
install(FILES ${generated}/wbtrace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/wbtrace.bash DESTINATION ${share}/bash-completion/completions RENAME wbtrace)
install(FILES ${generated}/wbtrace.zsh DESTINATION ${share}/zsh/vendor-completions RENAME _wbtrace)
install(FILES wbtrace-watch.service DESTINATION lib/systemd/system)
install(FILES alerts.yml dashboard.json daemonset.yml Dockerfile DESTINATION ${share}/wbtrace)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "wbtrace developers <wbtrace@localhost>" CACHE STRING "Maintainer of the package")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "wbtrace joins slow write and sync calls with the work that they waited for:
kernel writeback, another process's flush, the journal or the disk itself.
It includes a load driver, a sync benchmark and a Prometheus exporter.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
