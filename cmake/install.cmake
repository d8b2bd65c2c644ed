# What `cmake --install` and the .deb hold. The binary needs none of the other files.
include(GNUInstallDirs)

# The binary writes its own manual and JSON Schemas, from the tables that it works by.
add_custom_command(TARGET paritydrill POST_BUILD COMMAND paritydrill help --man > ${generated}/paritydrill.1)
set(shared ${CMAKE_INSTALL_DATADIR}/paritydrill)
foreach(kind contract pipeline scenario report)
  set(schema ${generated}/${kind}.schema.json)
  add_custom_command(TARGET paritydrill POST_BUILD COMMAND paritydrill schema ${kind} > ${schema})
  install(FILES ${schema} DESTINATION ${shared}/schemas)
endforeach()

install(TARGETS paritydrill)
install(FILES ${generated}/paritydrill.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY scenarios DESTINATION ${shared})
install(DIRECTORY fixtures DESTINATION ${shared} USE_SOURCE_PERMISSIONS
        PATTERN packets EXCLUDE PATTERN target EXCLUDE PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The paritydrill developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "fault drills and batch reconciliation for streaming pipelines")
set(CPACK_PACKAGE_DESCRIPTION "paritydrill sends faulty traffic through Kafka, recomputes a pipeline's metrics
in batch, and names the windows and events that differ, and why.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
# Only the local cluster needs the first two, and only .proto text the others.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "java17-runtime-headless, maven, protobuf-compiler, libprotobuf-dev")
include(CPack)
