target_sources(_core PRIVATE
  active_sets.cpp
  cholesky_metric.cpp
  conjugate_gradients.cpp
  curvature.cpp
  factor.cpp
  flat_directions.cpp
  gap_bound.cpp
  metric.cpp
  plan.cpp
  row_space.cpp
  row_space_fit.cpp
  smooth_judge.cpp
  solve.cpp)
