#include "runtime/lapack.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

#include "runtime/interrupt.hpp"

namespace gdfast {
namespace {

void* (*load)(const char*) = nullptr;

// Loaded on first use. No lock is held meanwhile, as the loader takes the interpreter's.
template <class... Arguments>
class Routine {
 public:
  explicit constexpr Routine(const char* name) : name_(name) {}

  void operator()(Arguments... arguments) {
    if (!address_) address_ = load(name_);
    reinterpret_cast<void (*)(Arguments...)>(address_.load())(arguments...);
  }

 private:
  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

using Flag = const char*;
using Size = const int*;
Routine<Flag, Size, double*, Size, int*, int*, const double*, double*, int*> dpstrf("dpstrf");
Routine<Flag, Flag, Size, double*, Size, double*, double*, Size, int*, Size, int*> dsyevd("dsyevd");
Routine<Size, Size, double*, Size, double*, double*, Size, int*> dgeqrf("dgeqrf");
Routine<Flag, Flag, Size, Size, Size, const double*, Size, const double*, double*, Size, double*,
        Size, int*>
    dormqr("dormqr");

// A row-major lower triangle is LAPACK's upper one.
constexpr Flag kTriangle = "U";

}  // namespace

void set_lapack_loader(void* (*loader)(const char*)) { load = loader; }

Index pivoted_cholesky(Span matrix, Index n, double tolerance, std::vector<Index>& order) {
  const int size = static_cast<int>(n);
  int rank = 0, info = 0;
  std::vector<int> pivots(n);
  Vector work(2 * n);
  if (n > 0) {
    dpstrf(kTriangle, &size, matrix.data(), &size, pivots.data(), &rank, &tolerance, work.data(),
           &info);
  }
  order.resize(n);
  for (Index i = 0; i < n; ++i) order[i] = rank > 0 ? pivots[i] - 1 : i;
  // LAPACK accepts any positive first pivot.
  return rank > 0 && matrix[0] * matrix[0] <= tolerance ? 0 : rank;
}

Vector symmetric_eigen(Span matrix, Index n) {
  const int size = static_cast<int>(n);
  const int reals = 1 + 6 * size + 2 * size * size, integers = 3 + 5 * size;
  Vector values(n), work(reals);
  std::vector<int> integer_work(integers);
  int info = 0;
  if (n > 0) {
    dsyevd("V", kTriangle, &size, matrix.data(), &size, values.data(), work.data(), &reals,
           integer_work.data(), &integers, &info);
  }
  if (info != 0) throw std::runtime_error("the eigenvalues of a matrix did not converge");
  return values;
}

// To LAPACK this is the QR factorisation of the transpose. It goes by panels, to heed Ctrl-C.
Vector factorise_lq(Span matrix, Index rows, Index cols) {
  constexpr Index kPanel = 64;
  const int stride = static_cast<int>(cols), room = static_cast<int>(kPanel * (rows + 2 * kPanel));
  Vector scales(std::min(rows, cols)), work(room);
  for (Index first = 0; first < std::ssize(scales); first += kPanel) {
    poll_interrupt();
    const int count = static_cast<int>(std::min(kPanel, std::ssize(scales) - first));
    const int length = static_cast<int>(cols - first),
              rest = static_cast<int>(rows - first) - count;
    double* panel = &matrix[first * cols + first];
    int info = 0;
    dgeqrf(&length, &count, panel, &stride, &scales[first], work.data(), &room, &info);
    if (rest == 0) break;
    dormqr("L", "T", &length, &rest, &count, panel, &stride, &scales[first], panel + count * cols,
           &stride, work.data(), &room, &info);
  }
  return scales;
}

void apply_lq(View matrix, View scales, bool transposed, Span x) {
  const int length = static_cast<int>(x.size()), count = static_cast<int>(scales.size()), one = 1;
  double work = 0;
  int info = 0;
  dormqr("L", transposed ? "N" : "T", &length, &one, &count, matrix.data(), &length, scales.data(),
         x.data(), &length, &work, &one, &info);
}

}  // namespace gdfast
