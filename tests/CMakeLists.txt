# Each tests/DIR/NAME_test.c is one executable and one ctest test, both called DIR_NAME_test.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC harness PkgConfig::CMOCKA)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "\\.c$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()

# The end-to-end tests compile it themselves; this target tells the linter how.
add_library(bad_disk MODULE EXCLUDE_FROM_ALL e2e/bad_disk.c)
# Likewise for what only a build with ThreadSanitizer links.
add_library(c11_threads OBJECT EXCLUDE_FROM_ALL threads/c11_threads.c)

# Only clang can build them, and only on request; the linter needs their rules with any compiler.
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
