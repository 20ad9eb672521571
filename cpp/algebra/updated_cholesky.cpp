#include "algebra/updated_cholesky.hpp"

#include "algebra/cholesky.hpp"
#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace gdfast {

void UpdatedCholesky::reset(View matrix, Index n) {
  matrix_ = matrix;
  n_ = n;
  ridge_ = 4 * kEpsilon * std::sqrt(static_cast<double>(n));
  members_.clear();
}

void UpdatedCholesky::choose(const std::vector<char>& wanted) {
  std::vector<char> present(n_);
  for (const Index j : members_) present[j] = true;
  Index changes = 0, count = 0;
  for (Index j = 0; j < n_; ++j) {
    changes += wanted[j] != present[j];
    count += wanted[j];
  }
  make_room(count);
  // An update is bound by memory, and a factorisation costs about as much as size / 32 of them.
  if (changes > 4 + count / 32) {
    members_.clear();
    for (Index j = 0; j < n_; ++j) {
      if (wanted[j]) members_.push_back(j);
    }
    return factorise();
  }
  for (Index place = size() - 1; place >= 0; --place) {
    if (!wanted[members_[place]]) remove(place);
  }
  for (Index j = 0; j < n_; ++j) {
    if (wanted[j] && !present[j]) append(j);
  }
}

void UpdatedCholesky::make_room(Index count) {
  if (count <= stride_) return;
  const Index stride = round_up(std::min(n_, count + count / 2), 8) | 8;
  Buffer larger;
  double* factor = larger.reserve(stride * stride);
  for (Index i = 0; i < size(); ++i)
    std::copy(row(i) + i, row(i) + size(), factor + i * stride + i);
  storage_ = std::move(larger);
  factor_ = factor;
  stride_ = stride;
}

void UpdatedCholesky::factorise() {
  const Index m = size(), padded = round_up(m, 8);
  for (; ridge_ < 1; ridge_ *= 8) {
    parallel_ranges(padded, 128, [&](Index begin, Index end) {
      for (Index a = begin; a < end; ++a) {
        std::fill(row(a) + std::max<Index>(a - 32, 0), row(a) + padded, 0.0);
        for (Index b = a; b < m; ++b) row(a)[b] = entry(members_[a], members_[b]);
        row(a)[a] *= 1 + ridge_;
      }
    });
    if (upper_cholesky(factor_, m, stride_)) break;
  }
}

void UpdatedCholesky::append(Index member) {
  const Index m = size();
  if (m > 256) poll_interrupt();
  scratch_.resize(m);
  for (Index a = 0; a < m; ++a) scratch_[a] = entry(member, members_[a]);
  solve_upper_transposed(factor_, stride_, scratch_);
  const double diagonal = entry(member, member);
  const double pivot = (1 + ridge_) * diagonal - dot(scratch_, scratch_);
  members_.push_back(member);
  if (!(pivot > 0.25 * ridge_ * diagonal)) return factorise();
  for (Index a = 0; a < m; ++a) row(a)[m] = scratch_[a];
  row(m)[m] = std::sqrt(pivot);
}

// Without the column, the later rows have an entry under the diagonal, which rotations clear.
void UpdatedCholesky::remove(Index place) {
  members_.erase(members_.begin() + place);
  const Index m = size();
  if (m > 256) poll_interrupt();
  for (Index i = 0; i <= place; ++i) std::copy(row(i) + place + 1, row(i) + m + 1, row(i) + place);
  for (Index i = place; i < m; ++i) {
    double *upper = row(i), *lower = row(i + 1);
    const double length = std::hypot(upper[i], lower[i + 1]);
    const double c = upper[i] / length, s = lower[i + 1] / length;
    upper[i] = length;
    for (Index j = i + 1; j < m; ++j) {
      const double a = upper[j], b = lower[j + 1];
      upper[j] = c * a + s * b;
      lower[j] = c * b - s * a;
    }
  }
}

void UpdatedCholesky::solve(Span v) const {
  solve_upper_transposed(factor_, stride_, v);
  solve_upper(factor_, stride_, v);
}

double UpdatedCholesky::least_pivot() const {
  double least = 1;
  for (Index i = 0; i < size(); ++i) {
    least = std::min(least, row(i)[i] * row(i)[i] / entry(members_[i], members_[i]));
  }
  return least;
}

}  // namespace gdfast
