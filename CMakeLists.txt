cmake_minimum_required(VERSION 3.26)
project(gdfast LANGUAGES CXX)

option(GDFAST_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move one instruction set's code into another's.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3 CONFIG REQUIRED)
include(cmake/xsimd.cmake)
include(cmake/kernels.cmake)

include_directories(cpp)
if(MSVC)
  add_compile_options(/W3 /bigobj $<$<BOOL:${GDFAST_WERROR}>:/WX>)
else()
  add_compile_options(-Wall -Wextra -fno-math-errno $<$<BOOL:${GDFAST_WERROR}>:-Werror>)
endif()

pybind11_add_module(_core
  src/module.cpp
  src/algebra.cpp
  src/coordinate.cpp
  src/descent.cpp
  src/nonsmooth.cpp
  src/remote.cpp
  src/risk.cpp
  src/runtime.cpp
  src/solvers.cpp
  src/stochastic.cpp
  cpp/algebra/cholesky.cpp
  cpp/algebra/design.cpp
  cpp/algebra/scores.cpp
  cpp/algebra/shifted_cholesky.cpp
  cpp/algebra/updated_cholesky.cpp
  cpp/data/checksum.cpp
  cpp/data/columns.cpp
  cpp/data/dataset.cpp
  cpp/data/matrix.cpp
  cpp/kernels/sparse_products.cpp
  cpp/losses/loss.cpp
  cpp/objectives/centring.cpp
  cpp/objectives/duality.cpp
  cpp/objectives/kernel_space.cpp
  cpp/objectives/memory_rows.cpp
  cpp/objectives/pass.cpp
  cpp/objectives/risk.cpp
  cpp/objectives/row_block.cpp
  cpp/runtime/buffer.cpp
  cpp/runtime/dispatch.cpp
  cpp/runtime/interrupt.cpp
  cpp/runtime/lapack.cpp
  cpp/runtime/pool.cpp
  cpp/solvers/hand_over.cpp
  cpp/solvers/judge.cpp
  cpp/solvers/line_search.cpp
  cpp/solvers/run.cpp
  cpp/solvers/secant_memory.cpp)
find_package(Threads REQUIRED)
target_link_libraries(_core PRIVATE xsimd Threads::Threads)

gdfast_add_kernel_libraries(_core)
gdfast_add_kernels(
  cpp/kernels/cholesky_tiles.cpp
  cpp/kernels/dense_gram.cpp
  cpp/kernels/dense_products.cpp
  cpp/kernels/narrow_gram.cpp
  cpp/kernels/row_losses.cpp
  cpp/kernels/vectors.cpp)

foreach(family coordinate descent nonsmooth smooth stochastic)
  add_subdirectory(cpp/solvers/${family})
endforeach()

# Bindings are not hot, and compile in half the time this way.
get_target_property(bindings _core SOURCES)
list(FILTER bindings INCLUDE REGEX "(^|/)src/[a-z_]+\\.cpp$")
set_source_files_properties(${bindings} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O1>)

install(TARGETS _core DESTINATION gdfast)
