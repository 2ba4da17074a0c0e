# Builds ../multiply.c against an installed libmm67. The project needs no CUDA language.
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(multiply C)

find_package(mm67 0.1 REQUIRED)

add_executable(multiply ../multiply.c)
target_link_libraries(multiply PRIVATE mm67::mm67)
