cmake_minimum_required(VERSION 3.18)
project(paritydrill VERSION 0.1.0 LANGUAGES C)

option(PARITYDRILL_TESTS "Build the unit tests (needs cmocka)" OFF)
option(PARITYDRILL_WERROR "Treat compiler warnings as errors" OFF)
set(PARITYDRILL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions guard against bugs that would otherwise become wrong verdicts, so releases keep them.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

include(CheckIPOSupported)
check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -Wundef -Wwrite-strings -Wno-missing-field-initializers
                    "-ffile-prefix-map=${CMAKE_SOURCE_DIR}/=")
if(PARITYDRILL_WERROR)
  add_compile_options(-Werror)
endif()
if(PARITYDRILL_SANITIZE)
  add_compile_options(-fsanitize=${PARITYDRILL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PARITYDRILL_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  rdkafka>=2.0 yaml-0.1 sqlite3 libzstd zlib libxxhash libcrypto json-c libcurl>=7.77 snappy
                  libmicrohttpd)

# Files that the binary carries, by their path in the repository: see harness/base/asset.h.
file(GLOB assets CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}
     scenarios/*.yaml scenarios/live/*.yaml fixtures/receipts/*.yaml fixtures/kafka/pom.xml reports/*.html reports/*.css reports/*.js
     reports/*.schema.json harness/repair/postgres/*.sql)
set(generated ${CMAKE_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/assets.c
                   COMMAND ${CMAKE_COMMAND} "-DASSETS=${assets}" -DOUTPUT=${generated}/assets.c -P cmake/assets.cmake
                   DEPENDS ${assets} cmake/assets.cmake WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} VERBATIM)
add_custom_target(stamp BYPRODUCTS ${generated}/version.c
                  COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${generated}/version.c
                          -P cmake/version.cmake
                  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS harness/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(harness STATIC ${sources} ${generated}/assets.c ${generated}/version.c)
add_dependencies(harness stamp)
target_include_directories(harness PUBLIC harness)
target_link_libraries(harness PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

add_executable(paritydrill harness/cli/main.c)
target_link_libraries(paritydrill PRIVATE harness)
if(PARITYDRILL_SANITIZE MATCHES thread)
  target_sources(paritydrill PRIVATE tests/threads/c11_threads.c)
endif()
include(cmake/install.cmake)

if(PARITYDRILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
