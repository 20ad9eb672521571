target_sources(_core PRIVATE
  function.cpp
  gradient_descent.cpp
  hessian_sample.cpp
  local_judge.cpp
  quasi_newton.cpp
  searched_steps.cpp
  secant_model.cpp
  survey.cpp)
