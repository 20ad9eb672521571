#include "solvers/nonsmooth/distinct_rows.hpp"

#include <bit>
#include <tuple>

#include "kernels/vectors.hpp"
#include "runtime/random.hpp"
#include "solvers/nonsmooth/leverage.hpp"

namespace gdfast {
namespace {

struct Row {
  double target;
  std::uint64_t hash;
  Index index;
  double weight;
};

std::vector<Row> draw_rows(const Risk& risk, Index limit) {
  const Dataset& data = *risk.dataset();
  const Index n = data.X.rows;
  const auto weight = [&](Index i) { return data.weight ? data.weight[i] : 1; };
  std::vector<Row> rows;
  const auto add = [&](Index i, double factor) {
    rows.push_back({data.y[i] - (data.offset ? data.offset[i] : 0), 0, i, factor * weight(i)});
  };
  std::vector<Index> live;
  for (Index i = 0; i < n && (data.weight || n <= limit); ++i) {
    if (weight(i) > 0) live.push_back(i);
  }
  const Index count = live.empty() ? n : std::ssize(live);
  if (count <= limit) {
    check_finite(data.X);
    for (const Index i : live) add(i, 1);
    return rows;
  }
  std::vector<Index> sample = spread_rows({.rows = count, .cols = 32}, limit);
  for (Index& i : sample) i = live.empty() ? i : live[i];
  const Dataset copy = take_rows({.X = data.X, .owner = {}}, sample);
  const Vector leverages = root_leverages({data.X, risk.centre, risk.layout.intercept},
                                          {copy.X, risk.centre, risk.layout.intercept}, nullptr);
  if (!all_finite(leverages)) check_finite(data.X);
  // Fewer than about 20 rows of the sample are like such a row.
  const auto rare = [&](Index i) { return leverages[i] > 0.22; };
  for (const Index i : sample) {
    if (!rare(i)) add(i, static_cast<double>(count) / limit);
  }
  for (Index i = 0; i < n && std::ssize(rows) < 2 * limit; ++i) {
    if (rare(i) && weight(i) > 0) add(i, 1);
  }
  return rows;
}

}  // namespace

std::uint64_t hash_of_row(const Matrix& X, Index row) {
  std::uint64_t hash = 0;
  const auto mix = [&](Index column, double value) {
    if (value != 0) hash += Random{std::bit_cast<std::uint64_t>(value) + 977 * column}.next();
  };
  if (X.by_rows) {
    for_each_in_line(X, row, mix);
  } else {
    visit_values(X, [&](const auto* values) {
      for (Index j = 0; j < X.cols; ++j) mix(j, values[j * X.stride + row]);
    });
  }
  return hash;
}

Dataset distinct_rows(const Risk& risk, Index limit) {
  const Matrix& X = risk.dataset()->X;
  std::vector<Row> rows = draw_rows(risk, limit);
  std::sort(rows.begin(), rows.end(),
            [](const Row& a, const Row& b) { return a.target < b.target; });
  struct Storage {
    Dataset copy;
    Vector y, weight;
  };
  const auto storage = std::make_shared<Storage>();
  std::vector<Index> kept;
  for (auto first = rows.begin(), last = first; first != rows.end(); first = last) {
    last = std::find_if(first + 1, rows.end(),
                        [&](const Row& r) { return r.target != first->target; });
    for (auto row = first; row != last && last - first > 1; ++row)
      row->hash = hash_of_row(X, row->index);
    std::sort(first, last, [](const Row& a, const Row& b) { return a.hash < b.hash; });
    for (auto row = first; row != last; ++row) {
      if (row != first && row->hash == row[-1].hash) {
        storage->weight.back() += row->weight;
        continue;
      }
      kept.push_back(row->index);
      storage->y.push_back(row->target);
      storage->weight.push_back(row->weight);
    }
  }
  storage->copy = take_rows({.X = X, .owner = {}}, kept);
  return {.X = storage->copy.X,
          .y = storage->y.data(),
          .weight = storage->weight.data(),
          .owner = storage};
}

}  // namespace gdfast
