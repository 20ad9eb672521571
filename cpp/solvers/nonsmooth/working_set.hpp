// Picks the rows whose side of a kink is in doubt (Portnoy and Koenker, 1997).
#pragma once

#include "solvers/nonsmooth/kinked_risk.hpp"

namespace gdfast {

// A fit to one row in this many starts the fit to all.
inline constexpr Index kSampling = 8;

// How many rows such a fit leaves in doubt.
Index rows_in_doubt(const KinkedRisk& risk);

class WorkingSet {
 public:
  WorkingSet(const KinkedRisk& risk, const KinkedRisk& sample);

  // Takes about `size` rows that are nearest to a kink at `point`, and all that ever crossed one.
  // The others are held at their slopes, which `dual` gets with their gradient.
  void choose(const Assessment& point, Index size, Dual& dual);

  // Notes the held rows that are on the wrong side at `point`; returns their number.
  Index note_crossings(const Assessment& point, const Dual& dual);

  std::vector<Index> rows;

 private:
  enum class State : char { held, chosen, crossed };

  const KinkedRisk& risk_;
  Vector uncertainty_;  // of each row's score, up to a common factor
  std::vector<State> states_;
};

}  // namespace gdfast
