## What find_package(mm67) reads. configure makes both files, as it does mm67.pc.
cmakedir = $(libdir)/cmake/mm67
cmake_DATA = cmake/mm67-config.cmake cmake/mm67-config-version.cmake
