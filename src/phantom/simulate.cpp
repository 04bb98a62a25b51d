#include "ctrecon/simulate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/standard_streams.hpp"
#include "base/tasks.hpp"
#include "ctrecon/errors.hpp"
#include "formats/scan_writer.hpp"
#include "options/messages.hpp"
#include "phantom/line_integrals.hpp"
#include "phantom/poisson.hpp"

namespace ctrecon {
namespace {

constexpr Index kPixelsPerPiece = Index{1} << 18;
constexpr double kDarkLevel = 100;
constexpr double kMaxPhotons = 60000;  // leaves room below kMaxCount for the dark level and the noise
constexpr double kMaxCount = 65535;
constexpr Index kNoisyFlats = 16;

/// Calls work(box) for bands of whole rows, on all cores.
template <class Work>
void for_each_piece(const Shape& shape, const ProgressCallback& on_progress, Work work) {
  const std::vector<Box> pieces = contiguous_pieces(whole(shape), std::max(kPixelsPerPiece, shape[2]));
  run_tasks(std::ssize(pieces), /*threads=*/std::ssize(pieces), on_progress, [&](Index i) { work(pieces[i]); });
}

/// Returns the detector's counts by the Beer-Lambert law:  dark level + Poisson(photons exp(-line integral)).
/// Each row of each frame draws from its own random stream, so the noise does not depend on the threads.
/// `first_frame` is added to the frame numbers, which gives the flats other streams than the projections.
std::vector<std::uint16_t> expose(const Exposure& exposure, const std::vector<float>& line_integrals,
                                  const Box& box, Index first_frame) {
  std::vector<std::uint16_t> counts(box.count());
  for (Index frame = box.z.begin; frame < box.z.end; ++frame) {
    for (Index row = box.y.begin; row < box.y.end; ++row) {
      PoissonSampler poisson(exposure.seed, ((first_frame + frame) << 32) + row);
      const Index first = box.offset(box.x.begin, row, frame);
      for (Index i = first; i < first + box.x.size(); ++i) {
        const double mean = std::min(exposure.photons * std::exp(-line_integrals[i]), 2 * kMaxCount);
        const double photons = exposure.noise ? poisson(mean) : mean + 0.5;
        counts[i] = static_cast<std::uint16_t>(std::min(kDarkLevel + photons, kMaxCount));
      }
    }
  }
  return counts;
}

void write_flats_and_darks(const PosixFile& file, const ScanArrays& arrays, const Exposure& exposure) {
  for_each_piece(arrays.flats->shape, {}, [&](const Box& box) {
    const std::vector<float> nothing_in_the_beam(box.count());
    arrays.flats->write(file, box, expose(exposure, nothing_in_the_beam, box, arrays.frames.shape[0]).data());
  });
  for_each_piece(arrays.darks->shape, {}, [&](const Box& box) {
    arrays.darks->write(file, box, std::vector<std::uint16_t>(box.count(), kDarkLevel).data());
  });
}

Index flat_count(const std::optional<Exposure>& exposure) {
  if (!exposure) return 0;
  if (!(exposure->photons >= 1 && exposure->photons <= kMaxPhotons)) {
    throw InputError(format_message("`photons` is {}, but must be 1 to {} for the counts to fit in 16 bits",
                                    exposure->photons, kMaxPhotons));
  }
  return exposure->noise ? kNoisyFlats : 1;
}

void write_scan(const Phantom& phantom, const Geometry& geometry, const std::optional<CircularOrbit>& orbit,
                const Output& output, const SimulateOptions& options) {
  const LineIntegrals line_integrals(phantom, geometry);
  const Index flats = flat_count(options.exposure);
  occupy_closed_standard_streams();
  PendingFile pending(output);
  const ScanArrays arrays =
      lay_out_scan(pending, geometry, orbit, flats > 0 ? ScanImages::counts(flats) : ScanImages{});

  if (options.exposure) write_flats_and_darks(pending.file(), arrays, *options.exposure);
  for_each_piece(geometry.shape(), options.on_progress, [&](const Box& box) {
    std::vector<float> values(box.count());
    line_integrals.compute(box, values.data());
    if (options.exposure) {
      arrays.frames.write(pending.file(), box, expose(*options.exposure, values, box, 0).data());
    } else {
      arrays.frames.write(pending.file(), box, values.data());
    }
  });
  if (options.on_progress && !options.on_progress(1)) throw Cancelled("the simulation was stopped");
  pending.commit();
}

}  // namespace

Array simulate(const Phantom& phantom, const Geometry& geometry) {
  const LineIntegrals line_integrals(phantom, geometry);
  Array array(geometry.shape());
  for_each_piece(array.shape(), {}, [&](const Box& box) {
    line_integrals.compute(box, array.data() + whole(array.shape()).offset(box));
  });
  return array;
}

void simulate_to_file(const Phantom& phantom, const CircularOrbit& orbit, const Output& output,
                      const SimulateOptions& options) {
  write_scan(phantom, Geometry(orbit), orbit, output, options);
}

void simulate_to_file(const Phantom& phantom, const Geometry& geometry, const Output& output,
                      const SimulateOptions& options) {
  write_scan(phantom, geometry, std::nullopt, output, options);
}

}  // namespace ctrecon
