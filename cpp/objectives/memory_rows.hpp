// Passes over rows in memory, on the thread pool.
#pragma once

#include "objectives/pass.hpp"
#include "runtime/buffer.hpp"

namespace gdfast {

// Work is cut into lanes that depend on the data and the request alone, and their sums are added in
// order, so the bits do not depend on the number of threads.
class MemoryRows final : public RowSource {
 public:
  explicit MemoryRows(Dataset data) : data_(std::move(data)) {}

  Index rows() const override { return data_.X.rows; }
  Index stored() const override { return data_.X.stored(); }
  // A Gram matrix of CSC rows is not available.
  void sum(const Request& request, Sums& sums) override;
  Vector typical_row() override;
  void check_finite() override { gdfast::check_finite(data_.X); }
  const Dataset* dataset() const override { return &data_; }

 private:
  void sum_by_rows(const Request& request, const double* centre, Sums& sums);
  void sum_by_columns(const Request& request, const double* centre, Sums& sums);
  template <class Body>
  void for_each_lane(Index count, const Request& request, Sums& sums, Body body);

  Dataset data_;
  Vector zeros_;
  std::vector<Sums> lanes_;
  std::vector<Buffer> whole_columns_;
};

}  // namespace gdfast
