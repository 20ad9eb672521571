// With more features than rows, the best coefficients are a combination of the rows.
#pragma once

#include "objectives/risk.hpp"

namespace gdfast {

// Rotates the features of a risk in memory, by the QR factorisation of a dense copy of X', so that
// only as many as there are rows are not zero. Each is first divided by the root of its penalty,
// which a rotation then leaves unchanged; features without one, if others have one, stay apart.
class RowSpace {
 public:
  explicit RowSpace(const Risk& risk);

  // The equivalent risk over the remaining features. Its intercepts are those of the original.
  Risk reduced() const;
  Vector reduce(View x) const;
  Vector restore(View reduced_x) const;

 private:
  const Risk& risk_;
  std::vector<Index> rotated_, apart_;  // features
  Vector roots_;                        // of each rotated feature's penalty
  Vector roundings_;                    // see Risk
  bool penalised_;
  Index rank_;
  Vector reflectors_, reflector_scales_;
  Dataset data_;
};

}  // namespace gdfast
