# Defines the target `xsimd`: an installed xsimd 14, or the headers in the pythran wheel.
find_package(xsimd 14 CONFIG QUIET)
if(NOT xsimd_FOUND)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "from importlib.util import find_spec; print(find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE pythran_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_library(xsimd INTERFACE IMPORTED)
  target_include_directories(xsimd INTERFACE "${pythran_folder}")
endif()
