// Which models of the curvature a risk can afford, from its shape alone.
#pragma once

#include "objectives/risk.hpp"

namespace gdfast {

enum class Strategy { automatic, cholesky, conjugate_gradients, lbfgs };

enum class Model {
  diagonal,
  pooled,     // softmax: one Gram matrix for all classes
  sampled,    // the Hessian of a sample of the rows
  exact,      // the Hessian
  row_space,  // more features than rows: the equivalent problem with as many features as rows
};

struct Stage {
  Model model;
  double cost;          // of building it, in passes
  bool single = false;  // its Gram matrices are tried in single precision first
};

struct Plan {
  // Each is better and dearer than the one before. A run starts at the first.
  std::vector<Stage> stages;
  Index sample_rows = 0;  // zero if a sample would not pay
  Index memory = 0;       // the secant pairs whose upkeep costs little beside a pass
  bool starts_on_sample = false;
  bool tiny = false;  // another iteration costs next to nothing
};

Plan make_plan(const Risk& risk, Strategy strategy);

}  // namespace gdfast
