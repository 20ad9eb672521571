#include "solvers/coordinate/column_quadratic.hpp"
#include "solvers/coordinate/quadratic_model.hpp"

namespace gdfast {
namespace {

class ColumnModel final : public QuadraticModel {
 public:
  ColumnModel(Risk& risk, Columns columns, HessianRoot& root)
      : risk_(risk), pass_(risk, std::move(columns)), root_(root) {}

  void evaluate(Point& point, bool, double damping) override {
    pass_.run(point.x, !constant_, damping);
    point.gradient.resize(point.x.size());
    point.value = risk_.penalise(pass_.sums, point.x, point.gradient);
    excess = pass_.sums.value - pass_.sums.bulk;
    if (!constant_) curved_size = pass_.sums.curved_size;
  }

  bool iterative() const override { return true; }

  Proposal minimise(const Point& point, double accuracy, double max_sweeps) override {
    const bool quadratic = risk_.loss.traits.quadratic;
    // A rough step can do with fewer rows; the factor was quickest on text.
    if (!constant_) root_.build(pass_, quadratic ? 0 : 7 * accuracy);
    constant_ = quadratic;
    const auto sweep = static_cast<double>((pass_.stored + root_.rows()) * risk_.layout.outputs);
    ColumnQuadratic model(risk_, root_, point);
    model.minimise(accuracy, max_sweeps * sweep);
    return {model.x(), model.decrease(), false, model.work() / sweep};
  }

 private:
  Risk& risk_;
  ColumnPass pass_;
  HessianRoot& root_;
  bool constant_ = false;  // the root serves at every point
};

}  // namespace

std::unique_ptr<QuadraticModel> make_column_model(Risk& risk, Columns columns, HessianRoot& root) {
  return std::make_unique<ColumnModel>(risk, std::move(columns), root);
}

}  // namespace gdfast
