target_sources(_core PRIVATE
  anchored_sgd.cpp
  batch_metric.cpp
  dense_stepper.cpp
  epoch_judge.cpp
  learner.cpp
  literal_sgd.cpp
  risk_samples.cpp
  sampler.cpp
  sparse_stepper.cpp
  stepper.cpp
  stream.cpp)
gdfast_add_kernels(row_kernels.cpp)
