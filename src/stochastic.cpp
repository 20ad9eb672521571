// Schedules, update rules and stochastic gradient descent.
#include "bindings.hpp"
#include "kernels/vectors.hpp"
#include "solvers/stochastic/learner.hpp"
#include "solvers/stochastic/sgd.hpp"
#include "solvers/stochastic/stream.hpp"

namespace gdfast {
namespace {

Schedule make_schedule(double alpha, double tau0, double kappa, const py::object& function) {
  Schedule schedule{alpha, tau0, kappa};
  if (!function.is_none()) {
    schedule.function = [held = hold(function)](Index t) {
      const py::gil_scoped_acquire gil;
      return (*held)(t).cast<double>();
    };
  }
  return schedule;
}

UpdateRule make_update_rule(int kind, double beta, double beta2, double epsilon) {
  return {static_cast<UpdateRule::Kind>(kind), beta, beta2, epsilon};
}

// Calls gradient(x, rows) for the mean gradient of the user's terms with those numbers.
class PythonSamples final : public Samples {
 public:
  PythonSamples(Index terms, const py::object& gradient) : gradient_(hold(gradient)) {
    count = terms;
  }

  void add_gradient(View x, const Draws& batch, double factor, Span gradient) override {
    const py::gil_scoped_acquire gil;
    const auto mean =
        (*gradient_)(Array(std::ssize(x), x.data()), py::array_t<Index>(batch.count, batch.rows))
            .cast<Vector>();
    require(mean.size() == x.size(), "wrong size of a term's gradient");
    add_scaled(gradient, factor, mean);
  }

 private:
  std::shared_ptr<py::object> gradient_;
};

SgdOptions make_options(const Schedule* schedule, const UpdateRule& rule, Index batch_size,
                        Index average_from, int sampling, std::uint64_t seed, int stop,
                        bool record_steps) {
  require(batch_size > 0, "batch_size must be positive");
  return {schedule ? std::optional(*schedule) : std::nullopt,
          {batch_size, rule, average_from},
          static_cast<Sampling>(sampling),
          seed,
          static_cast<StopRule>(stop),
          record_steps};
}

Outcome run_sgd(Objective& objective, Samples& samples, Vector x0, const Settings& settings,
                SgdOptions options) {
  require(std::ssize(x0) == objective.size() && samples.count > 0, "wrong size");
  options.recipe.batch_size = std::min(options.recipe.batch_size, samples.count);
  return (options.schedule ? literal_sgd : anchored_sgd)(objective, samples, std::move(x0),
                                                         settings, options);
}

Outcome sgd_on_risk(Risk& risk, Vector x0, const Settings& settings, const SgdOptions& options) {
  RiskSamples samples(risk);
  return run_sgd(risk, samples, std::move(x0), settings, options);
}

Outcome sgd_on_sum(Objective& objective, Index terms, const py::object& gradient, Vector x0,
                   const Settings& settings, const SgdOptions& options) {
  PythonSamples samples(terms, gradient);
  const py::gil_scoped_release release;
  return run_sgd(objective, samples, std::move(x0), settings, options);
}

Sampling sampling_for(bool shuffle) { return shuffle ? Sampling::shuffle : Sampling::cyclic; }

void require_one_output(const Risk& risk, const Vector& x) {
  require(risk.dataset() && risk.layout.outputs == 1 && !risk.layout.scale &&
              !risk.loss.traits.softmax && !risk.dataset()->offset && std::ssize(x) == risk.size(),
          "the risk must have rows in memory, one output and no offset");
}

std::unique_ptr<Learner> make_learner(const Risk& risk, Vector x, double threshold, Vector sum,
                                      Index updates, Index averaged, Index average_from,
                                      int aggression, bool tracked, const Vector& mask,
                                      bool shuffle, std::uint64_t seed) {
  require_one_output(risk, x);
  require(mask.empty() || std::ssize(mask) == risk.rows().rows(), "wrong size of the mask");
  const Recipe recipe{.average_from = average_from,
                      .tracked = tracked,
                      .aggression = static_cast<Aggression>(aggression)};
  const py::gil_scoped_release release;
  return std::make_unique<Learner>(
      risk, recipe, Iterate{std::move(x), threshold, std::move(sum), updates, averaged}, mask,
      sampling_for(shuffle), seed);
}

py::tuple learner_state(Learner& learner) {
  const Iterate& iterate = learner.iterate();
  return py::make_tuple(iterate.x, iterate.threshold, iterate.sum, iterate.averaged);
}

std::pair<Vector, Vector> column_moments(Risk risk) {
  risk.centre_columns();
  ColumnMoments moments = risk.column_moments();
  if (!risk.centre.empty()) add_scaled(moments.mean, 1, risk.centre);
  return {std::move(moments.mean), std::move(moments.square)};
}

std::tuple<Vector, Vector, double> learn_stream(const Risk& risk, Vector x, double rows,
                                                const Vector& recent, Vector mean, Vector variance,
                                                double mean_weight, bool shuffle,
                                                std::uint64_t seed) {
  require_one_output(risk, x);
  require(recent.size() == 2 && std::ssize(mean) == risk.layout.features &&
              variance.size() == mean.size(),
          "wrong size");
  StreamState state = stream_epoch(risk, {std::move(x), rows, recent[0], recent[1]},
                                   {std::move(mean), std::move(variance), mean_weight},
                                   sampling_for(shuffle), seed);
  return {std::move(state.x), {state.loss, state.squared_slope}, state.time};
}

double shrink_in_place(py::array_t<double, py::array::c_style> coef, const Array& moments,
                       double weight, double curvature, double l2, double l1, double time) {
  require(moments.size() == 3 * coef.size(), "wrong size");
  return shrink_absent(Span(coef.mutable_data(), coef.size()), View(moments.data(), moments.size()),
                       weight, curvature, l2, l1, time);
}

}  // namespace

void bind_stochastic(py::module_ module) {
  py::class_<Schedule>(module, "Schedule").def(py::init(&make_schedule));
  py::class_<UpdateRule>(module, "UpdateRule").def(py::init(&make_update_rule));
  py::class_<SgdOptions>(module, "SgdOptions").def(py::init(&make_options));
  module.def("sgd_on_risk", &sgd_on_risk, ReleaseGil());
  module.def("sgd_on_sum", &sgd_on_sum);
  py::class_<Learner>(module, "Learner")
      .def(py::init(&make_learner))
      .def("epoch", &Learner::epoch, ReleaseGil())
      .def("state", &learner_state);
  module.def("column_moments", &column_moments, ReleaseGil());
  module.def("stream_epoch", &learn_stream, ReleaseGil());
  module.def("shrink_absent", &shrink_in_place);
}

}  // namespace gdfast
