target_sources(_core PRIVATE
  barrier.cpp
  column_screen.cpp
  distinct_rows.cpp
  global_location.cpp
  interior_point.cpp
  kink_judge.cpp
  kinked_fit.cpp
  kinked_risk.cpp
  leverage.cpp
  location.cpp
  normal_equations.cpp
  quantile.cpp
  row_equations.cpp
  row_screen.cpp
  targets.cpp
  trimmed_fit.cpp)
gdfast_add_kernels(barrier_kernels.cpp)
