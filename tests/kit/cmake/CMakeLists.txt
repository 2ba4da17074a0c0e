# What the package file offers beyond examples/cmake. installed.tap sets VERSION and EXAMPLES.
cmake_minimum_required(VERSION 3.19)
project(multiply Fortran)

set(version "$ENV{VERSION}")
set(directory "${mm67_DIR}")
set(prefix "the project's own")

# expect(FOUND REQUEST...)
macro(expect found)
    find_package(mm67 ${ARGN} QUIET PATHS "${directory}" NO_DEFAULT_PATH)
    if(NOT mm67_FOUND EQUAL ${found})
        message(FATAL_ERROR "mm67_FOUND is ${mm67_FOUND} for '${ARGN}'")
    endif()
endmacro()

expect(0 ${version}.1)
expect(0 0.0.1 EXACT)
expect(0 0.0.1...0.0.2)
expect(0 0.0.1...<${version})
expect(1 0.0.1...${version})
expect(1 0.0.1)
expect(1 ${version} EXACT)
expect(1)

if(NOT prefix STREQUAL "the project's own")
    message(FATAL_ERROR "find_package changed a variable of the project's")
endif()

add_executable(multiply "${mm67_FORTRAN_SOURCE}" "$ENV{EXAMPLES}/multiply.f90")
target_link_libraries(multiply PRIVATE mm67::static)
