#include "losses/loss.hpp"

#include <cstring>
#include <stdexcept>

#include "kernels/row_losses.hpp"
#include "runtime/sentence.hpp"

namespace gdfast {

Loss make_loss(const char* name, double parameter) {
  const LossKernels& table = kernels<LossKernels>();
  for (int kind = 0; kind < table.count; ++kind) {
    const Loss loss = table.describe(kind, parameter);
    if (std::strcmp(loss.name, name) == 0) return loss;
  }
  throw std::invalid_argument(sentence("the core has no loss named '", name, "'"));
}

}  // namespace gdfast
