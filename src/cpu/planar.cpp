// Runs a PlanarOperation on the CPU.

#include "cpu/aligned_floats.hpp"
#include "cpu/rounds.hpp"

namespace ctrecon::cpu {
namespace {

class PlanarComputation final : public Computation {
 public:
  PlanarComputation(const PlanarOperation& operation, const ExecutorSetup& setup)
      : operation_(operation),
        setup_(setup),
        scratch_(aligned_floats(4 * operation.scratch_quads(setup.buffers))) {}

  void add(const Step& step, const Pace& pace) override {
    // A step has several functions, so the fraction of each says nothing about the step.
    const Pace goes_on = [&](double /*fraction*/) { return pace(0); };
    const Index samples_per_element = std::max(step.box.x.size(), step.box.y.size());
    const auto run = [&](const Shape& elements, const PlanarFunction& function) {
      return in_rounds(
          setup_, elements[0] * elements[1], elements[2] * samples_per_element, goes_on,
          [&](Index line) { std::visit([&](const auto& own) { run_over_line(own, line, elements); }, function); });
    };
    PlanarWork work{reinterpret_cast<Quad*>(scratch_.get()), {}, run};
    for (const std::span<const std::byte> table : operation_.tables()) work.tables.push_back(table.data());
    operation_.add(step, work);
  }

 private:
  template <class Function>
  [[gnu::flatten]] static void run_over_line(const Function& function, Index line, const Shape& elements) {
    const auto j = static_cast<int>(line % elements[1]);
    const auto k = static_cast<int>(line / elements[1]);
    for (int i = 0; i < elements[2]; ++i) function(i, j, k);
  }

  const PlanarOperation& operation_;
  const ExecutorSetup& setup_;
  const AlignedFloats scratch_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const PlanarOperation& planar, const ExecutorSetup& setup) {
  return std::make_unique<PlanarComputation>(planar, setup);
}

}  // namespace ctrecon::cpu
