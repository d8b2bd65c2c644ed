# Writes OUTPUT, a C file that names the version and the commit being built. It runs on every build, and
# touches the file only when the answer changes.
set(commit "unknown")
if(EXISTS .git)
  execute_process(COMMAND git rev-parse HEAD OUTPUT_VARIABLE head RESULT_VARIABLE status
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(status EQUAL 0)
    execute_process(COMMAND git --no-optional-locks status --porcelain --untracked-files=no
                    OUTPUT_VARIABLE changes ERROR_QUIET)
    set(commit "${head}")
    if(changes)
      string(APPEND commit "-dirty")
    endif()
  endif()
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT
     "#include \"base/version.h\"\nconst char version_text[] = \"${VERSION}+${commit}\";\n")
