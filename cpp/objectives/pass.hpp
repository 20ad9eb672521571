// The one additive pass: a request and a set of rows give plain sums.
#pragma once

#include <memory>
#include <tuple>

#include "data/dataset.hpp"
#include "losses/loss.hpp"

namespace gdfast {

// The order of a parameter vector: for each output its coefficients, then its intercept if there is
// one; last, the loss's scale if it fits one.
struct Layout {
  Index features = 0, outputs = 1;
  bool intercept = false, scale = false;

  Index width() const { return features + intercept; }
  Index size() const { return outputs * width() + scale; }
};

// Which Gram matrices Z' diag(c) Z to sum, where a row of Z is the centred features, 1 for an
// intercept and the loss's lever for a scale. With one output they are all the Hessian.
enum class Gram {
  none,
  pooled,      // one, with c the mean curvature of the outputs
  per_output,  // one for each output, with its curvature
  pairs,       // softmax: one for each pair of classes a > b, with c = p_a p_b
};

struct Request {
  View x{};  // the parameters, with intercepts for centred columns
  bool gradient = true;
  bool diagonal = false;  // Sums::diagonal and Sums::coupling
  Gram gram = Gram::none;
  View directions{};   // vectors to multiply by the Hessian, one after another
  View step{};         // a change of parameters whose Sums::reach is wanted
  double damping = 0;  // see LossBlock
  View shrink{};       // see LossBlock, with two factors for each output unless the loss is softmax
  bool flows = false;
  bool arrived = false;  // the step led to x, so a row without curvature may have had some before
  bool single = false;  // dense Gram matrices may be summed in single precision, at twice the speed

  // A Risk fills in the rest.
  Loss loss{};
  Layout layout{};
  View centre{};  // subtracted from the columns; empty for none, and always for sparse rows

  bool second_order() const {
    return diagonal || gram != Gram::none || !directions.empty() || !step.empty();
  }
  Index gram_count() const;
  Index gram_size() const { return layout.width() + layout.scale; }
};

// Weighted sums over rows. Vectors that were not requested are empty.
struct alignas(64) Sums {
  double weight = 0;
  double value = 0, bulk = 0, curved_size = 0, probe = 0;  // see LossSums
  // The largest change that the step makes to a prediction with curvature, or if it has `arrived`,
  // with weight: a maximum, not a sum.
  double reach = 0;
  Vector gradient;
  Vector diagonal;  // of the Hessian
  Vector coupling;  // curvature times each centred feature: the Hessian's entries with an intercept
  Vector gram;      // lower triangles, each gram_stride(size) squared
  Vector products;  // the Hessian times each direction
  // The negative and the positive slopes of each output; for softmax, the slopes of each class
  // (column) over the rows of each class (row).
  Vector flows;

  auto scalars() { return std::tie(weight, value, bulk, curved_size, probe, reach); }
  auto vectors() { return std::tie(gradient, diagonal, coupling, gram, products, flows); }

  // Zeros, in the shapes that the request needs.
  void reset(const Request& request);
  // Adds the parts in order.
  void add(std::span<Sums> parts);
  // Turns sums into weighted means.
  void normalise();
};

// Rows that can be summed over, wherever they are. One thread uses a source at a time.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual Index rows() const = 0;
  // The number of values that a pass reads.
  virtual Index stored() const = 0;
  virtual void sum(const Request& request, Sums& sums) = 0;
  // A value within the bulk of each column, or nothing if the rows cannot be centred.
  virtual Vector typical_row() = 0;
  // Throws std::invalid_argument if X has a NaN or an infinity.
  virtual void check_finite() = 0;
  // For rows elsewhere: a few of them, on which to find a start. Null if that would not pay.
  virtual std::shared_ptr<RowSource> sample(Index /* parameters */) { return nullptr; }
  // Row and column access; null unless the rows are in memory.
  virtual const Dataset* dataset() const { return nullptr; }
};

}  // namespace gdfast
