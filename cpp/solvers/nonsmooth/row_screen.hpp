// Picks the rows whose side of a kink is in doubt (Portnoy and Koenker, 1997).
#pragma once

#include "solvers/nonsmooth/kinked_risk.hpp"

namespace gdfast {

class RowScreen {
 public:
  // The rows whose fit is to start the fit to all; none if screening would not pay.
  static std::vector<Index> sample_of(const KinkedRisk& risk);

  RowScreen(const KinkedRisk& risk, const KinkedRisk& sample);

  // Improves on the sample's fit. Returns the number of rows that are then in doubt.
  Index approach(Assessment& point) const;

  // Takes about `size` rows that are nearest to a kink at `point`, and all that ever crossed one.
  // The others are held at their slopes, which `dual` gets with their gradient.
  void choose(const Assessment& point, Index size, Dual& dual);

  // Notes the held rows that are on the wrong side at `point`; returns their number.
  Index note_crossings(const Assessment& point, const Dual& dual);

  std::vector<Index> rows;

 private:
  enum class State : char { held, chosen, crossed };

  // From the nearest kink; infinite for a row without weight.
  double distance(const Assessment& point, Index i) const;
  // The ratio of distance to uncertainty that about `size` rows are under.
  double threshold(const Assessment& point, Index size) const;

  const KinkedRisk& risk_;
  const Vector uncertainty_;  // of each row's score, up to a common factor
  Index in_doubt_;            // after the sample's fit
  std::vector<State> states_;
};

}  // namespace gdfast
