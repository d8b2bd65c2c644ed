# Each NAME_fuzz.c is one libFuzzer program. Only the layers that hold parsers are built for them.
set(layers ${CMAKE_SOURCE_DIR}/harness)
file(GLOB_RECURSE parsers CONFIGURE_DEPENDS ${layers}/base/*.c ${layers}/avro/*.c ${layers}/schemas/*.c ${layers}/spec/*.c
     ${layers}/wire/*.c ${layers}/dumps/*.c ${layers}/events/*.c ${layers}/results/*.c)
list(REMOVE_ITEM parsers ${layers}/dumps/formats/parquet.c)
set(others packet/chunk kafka/oauth/token kafka/oauth/token_source kafka/config/jaas kafka/config/java_settings
    kafka/config/keystores kafka/config/oauth_settings kafka/config/properties kafka/config/settings
    recompute/cell_key recompute/change_summary recompute/decoded_chunk recompute/decoded_event recompute/decoded_rows
    recompute/dedup recompute/input_hash recompute/latest_state recompute/measure recompute/record_problems
    truth/columns truth/normaliser truth/row_fold truth/row_matching truth/row_table)
list(TRANSFORM others REPLACE ".+" "${layers}/\\0.c")
add_library(parsers STATIC ${parsers} ${others} fuzz.c no_parquet.c setups.c)
target_compile_options(parsers PUBLIC -fsanitize=fuzzer-no-link)
target_include_directories(parsers PUBLIC ${layers})
target_link_libraries(parsers PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_fuzz.c)
foreach(source IN LISTS targets)
  string(REGEX REPLACE "\\.c$" "" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
