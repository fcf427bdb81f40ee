# CPack's settings for the packages of a release, which hold the static program and so depend on nothing.
# scripts/release gives the variables BUILD, STAGE and DEBIAN_ARCH.
include($ENV{BUILD}/CPackConfig.cmake)
set(CPACK_GENERATOR DEB RPM)
set(CPACK_INSTALL_CMAKE_PROJECTS "")
set(CPACK_INSTALLED_DIRECTORIES $ENV{STAGE} .)
set(CPACK_STRIP_FILES OFF)

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE $ENV{DEBIAN_ARCH})

set(rpm_name_of_amd64 x86_64)
set(rpm_name_of_arm64 aarch64)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${rpm_name_of_$ENV{DEBIAN_ARCH}})
set(CPACK_RPM_PACKAGE_VENDOR "wbtrace developers")
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_PACKAGE_RELOCATABLE OFF)
# rpm would strip the program with this machine's strip, and rename the man page.
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __os_install_post %{nil}\n%define _build_id_links none")
# Other packages own these.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    /usr/lib/systemd /usr/lib/systemd/system /usr/share/man /usr/share/man/man1 /usr/share/zsh
    /usr/share/bash-completion /usr/share/bash-completion/completions)
