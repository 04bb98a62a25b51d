#include "ctrecon/simulate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/notice.hpp"
#include "base/standard_streams.hpp"
#include "base/tasks.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/orbit_fit.hpp"
#include "formats/scan_writer.hpp"
#include "options/messages.hpp"
#include "output/warning_log.hpp"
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

/// Returns the photons that each pixel counts, by the Beer-Lambert law:  Poisson(photons exp(-line integral)).
/// Each row of each frame draws from its own random stream, so the noise does not depend on the threads.
/// `first_frame` is added to the frame numbers, which gives the flats other streams than the projections.
std::vector<double> count_photons(const Exposure& exposure, const float* line_integrals, const Box& box,
                                  Index first_frame) {
  // Only a negative attenuation can reach this bound.
  const double greatest_mean = 2 * std::max(exposure.photons, kMaxCount);
  std::vector<double> photons(box.count());
  for (Index frame = box.z.begin; frame < box.z.end; ++frame) {
    for (Index row = box.y.begin; row < box.y.end; ++row) {
      PoissonSampler poisson(exposure.seed, ((first_frame + frame) << 32) + row);
      const Index first = box.offset(box.x.begin, row, frame);
      for (Index i = first; i < first + box.x.size(); ++i) {
        const double mean = std::min(exposure.photons * std::exp(-line_integrals[i]), greatest_mean);
        photons[i] = exposure.noise ? poisson(mean) : std::floor(mean + 0.5);
      }
    }
  }
  return photons;
}

/// Takes the counts of one box of a stack of images.
using CountsSink = std::function<void(const Box&, const std::vector<std::uint16_t>&)>;

Index flat_count(const Exposure& exposure) {
  if (!(exposure.photons >= 1 && exposure.photons <= kMaxPhotons)) {
    throw InputError(format_message("`photons` is {}, but must be 1 to {} for the counts to fit in 16 bits",
                                    exposure.photons, kMaxPhotons));
  }
  return exposure.noise ? kNoisyFlats : 1;
}

/// Simulates the 16-bit images of a scan with the given shape: its frames, its flats and one dark.
void expose(const LineIntegrals& line_integrals, const Shape& shape, const SimulateOptions& options,
            const CountsSink& frames, const CountsSink& flats, const CountsSink& darks) {
  const Exposure& exposure = options.exposure.value();
  const auto counts_of = [&](const std::vector<float>& values, const Box& box, Index first_frame) {
    std::vector<std::uint16_t> counts(box.count());
    std::ranges::transform(
        count_photons(exposure, values.data(), box, first_frame), counts.begin(),
        [](double photons) { return static_cast<std::uint16_t>(std::min(kDarkLevel + photons, kMaxCount)); });
    return counts;
  };
  for_each_piece({flat_count(exposure), shape[1], shape[2]}, {}, [&](const Box& box) {
    const std::vector<float> nothing_in_the_beam(box.count());
    flats(box, counts_of(nothing_in_the_beam, box, shape[0]));
  });
  for_each_piece({1, shape[1], shape[2]}, {},
                 [&](const Box& box) { darks(box, std::vector<std::uint16_t>(box.count(), kDarkLevel)); });
  for_each_piece(shape, options.on_progress, [&](const Box& box) {
    std::vector<float> values(box.count());
    line_integrals.compute(box, values.data());
    frames(box, counts_of(values, box, 0));
  });
}

void warn_of_radians(const Geometry& geometry, const SimulateOptions& options, bool is_strict = false) {
  const WarningLog log(options.on_notice, is_strict);
  if (const std::optional<std::string> doubt = doubt_about_angles(geometry)) warn(log, *doubt);
  log.check_strict();
}

void write_scan(const Phantom& phantom, const Geometry& geometry, const std::optional<CircularOrbit>& orbit,
                const Output& output, const SimulateOptions& options) {
  const LineIntegrals line_integrals(phantom, geometry);
  const ScanImages images = options.exposure ? ScanImages::counts(flat_count(*options.exposure)) : ScanImages{};
  occupy_closed_standard_streams();
  warn_of_radians(geometry, options, output.strict);
  PendingFile pending(output);
  const ScanArrays arrays = lay_out_scan(pending, geometry, orbit, images);

  if (options.exposure) {
    const auto into = [&pending](const RawArray& array) -> CountsSink {
      return [&pending, &array](const Box& box, const std::vector<std::uint16_t>& counts) {
        array.write(pending.file(), box, counts.data());
      };
    };
    expose(line_integrals, geometry.shape(), options, into(arrays.frames), into(*arrays.flats),
           into(*arrays.darks));
  } else {
    for_each_piece(geometry.shape(), options.on_progress, [&](const Box& box) {
      std::vector<float> values(box.count());
      line_integrals.compute(box, values.data());
      arrays.frames.write(pending.file(), box, values.data());
    });
  }
  if (options.on_progress && !options.on_progress(1)) throw Cancelled("the simulation was stopped");
  pending.commit();
}

}  // namespace

Array simulate(const Phantom& phantom, const Geometry& geometry, const SimulateOptions& options) {
  const LineIntegrals line_integrals(phantom, geometry);
  const std::optional<Exposure>& exposure = options.exposure;
  if (exposure && !(exposure->photons >= 1 && exposure->photons <= 1e9))
    throw InputError(format_message("`photons` is {}, but must be 1 to 1e9", exposure->photons));
  warn_of_radians(geometry, options);
  Array array(geometry.shape());
  for_each_piece(array.shape(), options.on_progress, [&](const Box& box) {
    float* const values = array.data() + whole(array.shape()).offset(box);
    line_integrals.compute(box, values);
    if (!exposure) return;
    std::ranges::transform(count_photons(*exposure, values, box, 0), values, [&](double photons) {
      return static_cast<float>(std::log(exposure->photons / std::max(photons, 0.5)));
    });
  });
  return array;
}

SimulatedCounts simulate_counts(const Phantom& phantom, const Geometry& geometry, const SimulateOptions& options) {
  if (!options.exposure) throw InputError(with_option_names("counts need an exposure; give `photons`"));
  const LineIntegrals line_integrals(phantom, geometry);
  const Index flats = flat_count(*options.exposure);
  warn_of_radians(geometry, options);
  SimulatedCounts images{Array(geometry.shape()), Array({flats, geometry.rows(), geometry.columns()}),
                         Array({1, geometry.rows(), geometry.columns()})};
  const auto into = [](Array& array) -> CountsSink {
    return [&array](const Box& box, const std::vector<std::uint16_t>& counts) {
      std::ranges::copy(counts, array.data() + whole(array.shape()).offset(box));
    };
  };
  expose(line_integrals, geometry.shape(), options, into(images.frames), into(images.flats), into(images.darks));
  return images;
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
