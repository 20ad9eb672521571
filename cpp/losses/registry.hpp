// The list of losses.
#pragma once

#include "losses/epsilon_insensitive.hpp"
#include "losses/gamma.hpp"
#include "losses/hinge.hpp"
#include "losses/huber.hpp"
#include "losses/identity_link.hpp"
#include "losses/logistic.hpp"
#include "losses/modified_huber.hpp"
#include "losses/perceptron.hpp"
#include "losses/poisson.hpp"
#include "losses/quantile.hpp"
#include "losses/softmax.hpp"
#include "losses/squared.hpp"
#include "losses/tukey.hpp"
#include "losses/tweedie.hpp"
#include "losses/welsch.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

template <class... Losses>
struct LossList {
  static constexpr int count = sizeof...(Losses);

  // Calls f with the loss in place `kind`, as its own type.
  template <class F>
  static GDFAST_INLINE void visit(int kind, double parameter, F&& f) {
    int place = 0;
    static_cast<void>(((kind == place++ && (f(Losses{parameter}), true)) || ...));
  }
};

using Registry =
    LossList<Squared, Logistic, Welsch, Absolute, Quantile, Huber, JointHuber, Tukey, Hinge,
             SquaredHinge, Poisson, Gamma, Tweedie, IdentityPoisson, IdentityGamma, IdentityTweedie,
             Softmax, ModifiedHuber, Perceptron, EpsilonInsensitive, SquaredEpsilonInsensitive>;

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
