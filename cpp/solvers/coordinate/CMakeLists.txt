target_sources(_core PRIVATE
  active_set.cpp
  column_model.cpp
  column_pass.cpp
  column_quadratic.cpp
  dual_ascent.cpp
  dual_iterate.cpp
  gram_model.cpp
  hessian_root.cpp
  proximal_judge.cpp
  proximal_newton.cpp
  secant_model.cpp
  subproblem.cpp
  working_set.cpp)
gdfast_add_kernels(dual_rows.cpp line_kernels.cpp)

# Left to itself, a compiler fuses multiplications for one index width and not for the other.
set_source_files_properties(line_kernels.cpp TARGET_DIRECTORY _core PROPERTIES
  COMPILE_OPTIONS $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-ffp-contract=off>)
