#include "solvers/hand_over.hpp"

namespace gdfast {

Outcome hand_over(Outcome first, Settings settings, const Solve& next) {
  settings.max_iter -= first.iterations;
  settings.max_time -= first.seconds;
  if (settings.callback) {
    settings.callback = [&, own = settings.callback](const Vector& x, double value, Index count) {
      return own(x, value, first.iterations + count);
    };
  }
  Outcome rest = next(first.x, settings);
  rest.iterations += first.iterations;
  rest.value_count += first.value_count;
  rest.gradient_count += first.gradient_count;
  rest.seconds += first.seconds;
  if (!settings.history || first.iterations == 0) return rest;
  rest.history_x.insert(rest.history_x.begin(), first.history_x.begin(),
                        first.history_x.end() - std::ssize(first.x));
  rest.history_value.insert(rest.history_value.begin(), first.history_value.begin(),
                            first.history_value.end() - 1);
  return rest;
}

}  // namespace gdfast
