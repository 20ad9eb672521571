#include "solvers/judge.hpp"

#include "objectives/risk.hpp"

namespace gdfast {

std::unique_ptr<Judge> make_judge(Objective& objective, double tol) {
  Risk* risk = dynamic_cast<Risk*>(&objective);
  if (!risk || !risk->loss.traits.convex) return make_local_judge(objective, tol);
  if (!risk->loss.traits.smooth) return make_kink_judge(*risk, tol);
  return risk->proximal.active() ? make_proximal_judge(*risk, tol) : make_smooth_judge(*risk, tol);
}

}  // namespace gdfast
