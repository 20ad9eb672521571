target_sources(_core PRIVATE
  barrier.cpp
  design.cpp
  interior_point.cpp
  kink_judge.cpp
  kinked_risk.cpp
  normal_equations.cpp
  working_set.cpp)
gdfast_add_kernels(barrier_kernels.cpp)
