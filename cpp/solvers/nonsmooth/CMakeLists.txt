target_sources(_core PRIVATE
  barrier.cpp
  design.cpp
  distinct_rows.cpp
  global_location.cpp
  interior_point.cpp
  kink_judge.cpp
  kinked_risk.cpp
  leverage.cpp
  location.cpp
  normal_equations.cpp
  quantile.cpp
  targets.cpp
  trimmed_fit.cpp
  working_set.cpp)
gdfast_add_kernels(barrier_kernels.cpp)
