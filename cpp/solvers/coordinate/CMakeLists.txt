target_sources(_core PRIVATE
  active_set.cpp
  column_model.cpp
  column_pass.cpp
  column_quadratic.cpp
  columns.cpp
  gram_model.cpp
  hessian_root.cpp
  proximal_judge.cpp
  proximal_newton.cpp
  subproblem.cpp
  updated_cholesky.cpp
  working_set.cpp)
gdfast_add_kernels(line_kernels.cpp)
