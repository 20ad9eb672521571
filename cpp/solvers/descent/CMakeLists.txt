target_sources(_core PRIVATE
  function.cpp
  gradient_descent.cpp
  hessian_sample.cpp
  laggards.cpp
  local_judge.cpp
  preconditioner.cpp
  quasi_newton.cpp
  searched_steps.cpp
  secant_model.cpp
  survey.cpp)
gdfast_add_kernels(secant_kernels.cpp)
