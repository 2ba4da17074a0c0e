# Builds ../multiply.c against an installed libmm67. The project needs no CUDA language.
cmake_minimum_required(VERSION 3.13)
project(multiply C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(MM67 REQUIRED IMPORTED_TARGET mm67)

add_executable(multiply ../multiply.c)
target_link_libraries(multiply PRIVATE PkgConfig::MM67)
