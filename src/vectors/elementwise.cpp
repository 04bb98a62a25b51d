#include "vectors/elementwise.hpp"

namespace ctrecon::vectors {
namespace {

double joined(const Reduction& reduction, const std::vector<double>& partial_results) {
  double result = reduction.initial_value();
  for (const double partial : partial_results) result = reduction.join(result, partial);
  return result;
}

double reduce_on_host(const Reduction& reduction, Index count) {
  std::vector<double> partial_results(ceil_div(count, kValuesPerRun));
  for_each_run(count, [&](Range run) {
    double result = reduction.initial_value();
    for (Index i = run.begin; i < run.end; ++i) result = reduction.join(result, reduction.term(i));
    partial_results[run.begin / kValuesPerRun] = result;
  });
  return joined(reduction, partial_results);
}

}  // namespace

double reduce(Reduction::Kind kind, Operands operands) {
  return joined({kind}, compute_in_chunks(operands, [kind](const Chunk& chunk) {
                  const Reduction reduction{kind, chunk.values[0], chunk.values[1], chunk.values[2]};
                  return chunk.gpu ? cuda::reduce(*chunk.gpu, reduction, chunk.box.count())
                                   : reduce_on_host(reduction, chunk.box.count());
                }));
}

}  // namespace ctrecon::vectors
