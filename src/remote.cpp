// Passes over rows that Python fetches or sends work to. A request travels as a tuple of plain
// values, and its sums come back as one array.
#include <algorithm>

#include "bindings.hpp"
#include "data/checksum.hpp"
#include "objectives/memory_rows.hpp"

namespace gdfast {
namespace {

py::tuple pack(const Request& request) {
  // Naming every field stops this from compiling if a new one is left behind.
  const auto& [x, gradient, diagonal, gram, directions, step, damping, shrink, flows, arrived,
               single, loss, layout, centre] = request;
  const auto array = [](View view) { return Array(std::ssize(view), view.data()); };
  return py::make_tuple(static_cast<int>(gram), gradient, diagonal, flows, damping, loss.name,
                        loss.parameter, layout.features, layout.outputs, layout.intercept, array(x),
                        array(directions), array(step), array(shrink), array(centre), single,
                        arrived);
}

// `reach` comes first, since it alone is combined by a maximum.
Vector pack(Sums& sums) {
  Vector packed{std::exchange(sums.reach, 0)};
  std::apply([&](auto&... scalar) { (packed.push_back(scalar), ...); }, sums.scalars());
  std::apply([&](auto&... v) { (packed.insert(packed.end(), v.begin(), v.end()), ...); },
             sums.vectors());
  return packed;
}

// `sums` already has its shapes.
void unpack(View packed, Sums& sums) {
  std::size_t place = 1;
  const auto fill = [&](Span field) {
    require(place + field.size() <= packed.size(), "the sums do not match the request");
    std::copy_n(packed.begin() + place, field.size(), field.begin());
    place += field.size();
  };
  std::apply([&](auto&... scalar) { (fill({&scalar, 1}), ...); }, sums.scalars());
  std::apply([&](auto&... vector) { (fill(vector), ...); }, sums.vectors());
  sums.reach = packed[0];
}

Vector sum_part(MemoryRows& rows, const py::tuple& packed) {
  const auto vector = [&](int i) { return packed[i].cast<Vector>(); };
  const Vector x = vector(10), directions = vector(11), step = vector(12), shrink = vector(13),
               centre = vector(14);
  const Loss loss = make_loss(packed[5].cast<std::string>().c_str(), packed[6].cast<double>());
  const Layout layout{packed[7].cast<Index>(), packed[8].cast<Index>(), packed[9].cast<bool>(),
                      loss.traits.fits_scale};
  const Request request{.x = x,
                        .gradient = packed[1].cast<bool>(),
                        .diagonal = packed[2].cast<bool>(),
                        .gram = static_cast<Gram>(packed[0].cast<int>()),
                        .directions = directions,
                        .step = step,
                        .damping = packed[4].cast<double>(),
                        .shrink = shrink,
                        .flows = packed[3].cast<bool>(),
                        .arrived = packed[16].cast<bool>(),
                        .single = packed[15].cast<bool>(),
                        .loss = loss,
                        .layout = layout,
                        .centre = centre};
  const Dataset& data = *rows.dataset();
  require(data.X.cols == layout.features &&
              layout.outputs <= (loss.traits.softmax ? data.outputs : data.targets) &&
              std::ssize(x) == layout.size() && !x.empty() &&
              (centre.empty() || (!data.X.sparse() && std::ssize(centre) == layout.features)),
          "the rows do not match the model");
  const py::gil_scoped_release release;
  Sums sums;
  rows.sum(request, sums);
  return pack(sums);
}

// `parts` is a PartitionedRows of _remote/parts.py.
class RemoteRows final : public RowSource {
 public:
  RemoteRows(py::object parts, Index rows, Index stored, Vector typical_row, bool whole)
      : parts_(hold(std::move(parts))),
        rows_(rows),
        stored_(stored),
        typical_row_(std::move(typical_row)),
        whole_(whole) {}

  Index rows() const override { return rows_; }
  Index stored() const override { return stored_; }
  Vector typical_row() override { return typical_row_; }

  void sum(const Request& request, Sums& sums) override {
    sums.reset(request);
    const py::gil_scoped_acquire gil;
    unpack(parts_->attr("sum")(pack(request)).cast<Vector>(), sums);
  }

  void check_finite() override {
    const py::gil_scoped_acquire gil;
    parts_->attr("check_finite")();
  }

  std::shared_ptr<RowSource> sample(Index parameters) override {
    if (!whole_) return nullptr;
    const py::gil_scoped_acquire gil;
    return parts_->attr("sample")(parameters).cast<std::shared_ptr<RowSource>>();
  }

 private:
  std::shared_ptr<py::object> parts_;
  Index rows_, stored_;
  Vector typical_row_;
  bool whole_;  // not itself a sample
};

std::uint64_t checksum_of_array(const py::array& array) {
  require(array.flags() & (py::array::c_style | py::array::f_style), "need a contiguous array");
  const std::span bytes(static_cast<const std::byte*>(array.data()), array.nbytes());
  const py::gil_scoped_release release;
  return checksum(bytes);
}

}  // namespace

void bind_remote(py::module_ module) {
  py::classh<RemoteRows, RowSource>(module, "RemoteRows")
      .def(py::init<py::object, Index, Index, Vector, bool>());
  module.def("sum_part", sum_part);
  module.def("checksum", checksum_of_array);
}

}  // namespace gdfast
