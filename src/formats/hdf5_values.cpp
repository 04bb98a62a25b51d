#include "formats/hdf5_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/if_readable.hpp"
#include "files/hdf5/frame_stack.hpp"
#include "files/text_file.hpp"
#include "formats/formats.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

template <class Value, class Read>
Stored<Value> stored(const hdf5::Reader& file, const std::string& name, Read read) {
  const Stored<bool> there = Stored<bool>::from({}, [&] { return file.has(name); });
  if (there.value == false)
    return Stored<Value>::absent(fmt::format("{} has no dataset {}", file.path().string(), name));
  return Stored<Value>::from(fmt::format("{} in {}", name, file.path().string()),
                             [&] { return read(file.open(name)); });
}

enum class Order { frames, sinograms, unstated };

/// Tells frames from sinograms by the attribute 'axes', which Data Exchange writes as "theta:y:x". Axis names that
/// it does not know leave the order unstated.
Order order_of(const hdf5::Dataset& dataset, bool transposed) {
  const std::string axes = dataset.text_attribute("axes").value_or("");
  std::string order;
  for (const std::string_view axis : pieces_of(axes, ":, ")) {
    const std::string name = lower_case(axis);
    order += name == "x" || name == "y" ? name[0] : (name.starts_with("theta") ? 't' : '?');
  }
  if (order.size() == 3 && order[0] == 'y' && order[2] == 'x') return Order::sinograms;
  const bool columns_first = order.ends_with("xy");
  if (columns_first && !transposed) {
    throw InputError(format_message("{} has the axes '{}', with the columns before the rows; add `transpose`",
                                    dataset.label(), excerpt(axes)));
  }
  if (columns_first || order.ends_with("yx")) return Order::frames;
  if (order.starts_with('x') || (order.starts_with('y') && dataset.extents().size() == 3) ||
      order.find('t', 1) != std::string::npos) {
    throw InputError(
        fmt::format("{} has the axes '{}'; store it as theta:y:x or y:theta:x", dataset.label(), excerpt(axes)));
  }
  return order.starts_with('t') ? Order::frames : Order::unstated;
}

std::vector<double> read_keys(const hdf5::Reader& file, const std::string& name, Index frames) {
  std::vector<double> keys = file.open(name).numbers(frames);
  // The ESRF marks alignment frames with -1, but only in a second list, image_key_control.
  if (const std::string control = name + "_control"; file.has(control)) {
    std::ranges::transform(keys, file.open(control).numbers(frames), keys.begin(),
                           [](double key, double mark) { return mark == -1 ? mark : key; });
  }
  for (const double key : keys) {
    if (key == -1 || key == 0 || key == 1 || key == 2 || key == 3) continue;
    throw InputError(
        fmt::format("{} in {} holds {}, but must hold 0 for a view, 1 for a flat, 2 for a dark, and 3 or "
                    "-1 for a frame to pass over",
                    name, file.path().string(), key));
  }
  return keys;
}

}  // namespace

void check_finite(const std::vector<double>& values, const std::string& label) {
  for (const double value : values) {
    if (!std::isfinite(value)) throw InputError(fmt::format("{} holds {}", label, value));
  }
}

Stored<double> stored_number(const hdf5::Reader& file, const std::string& name, Quantity quantity,
                             const char* default_units, const StoredScan* scan) {
  return stored<double>(file, name, [&](const hdf5::Dataset& dataset) {
    const std::vector<double> values =
        scan != nullptr ? of_views(dataset.all_numbers(), *scan) : dataset.all_numbers();
    check_finite(values, dataset.label());
    const auto [least, most] = std::ranges::minmax(values);
    if (most - least > 1e-6 * std::abs(most)) {
      throw InputError(
          fmt::format("{} varies from {} to {}, but must be one number", dataset.label(), least, most));
    }
    const std::string units = dataset.units();
    if (units.empty() && default_units == nullptr)
      throw InputError(fmt::format("{} has no units", dataset.label()));
    return values.front() * units_factor(units.empty() ? default_units : units, quantity, dataset.label());
  });
}

Stored<StoredAngles> stored_angles(const hdf5::Reader& file, const std::string& name) {
  return stored<StoredAngles>(file, name, [](const hdf5::Dataset& dataset) {
    return StoredAngles{dataset.all_numbers(), dataset.units()};
  });
}

std::string stored_text(const hdf5::Reader& file, const std::string& name) {
  return stored<std::string>(file, name, [](const hdf5::Dataset& dataset) { return dataset.text(); })
      .value.value_or("");
}

bool is_reachable(const hdf5::Reader& file, const std::string& name) {
  return if_readable([&] { return file.has(name); }).value_or(false);
}

SharedFrames open_views(const hdf5::Reader& file, const std::string& name, const ScanOptions& options) {
  const auto stack = std::make_shared<const FrameStack>(file, name);
  const hdf5::Dataset& dataset = stack->dataset();
  if (dataset.extents().size() != 3) {
    throw InputError(
        fmt::format("{} is {}, but must be [view, row, column]", dataset.label(), dataset.extents_text()));
  }
  if (options.sinograms || order_of(dataset, options.framing.transpose) == Order::sinograms)
    return from_sinograms(stack);
  return stack;
}

SharedFrames open_images_like(const hdf5::Reader& file, const std::string& name, const Shape& shape) {
  const auto stack = std::make_shared<const FrameStack>(file, name);
  const Order order = order_of(stack->dataset(), /*transposed=*/true);
  const bool only_sinograms_fit =
      stack->dataset().extents().size() == 3 && stack->shape()[0] == shape[1] && stack->shape()[1] != shape[1];
  switch (order) {
    case Order::frames: return stack;
    case Order::sinograms: return from_sinograms(stack);
    case Order::unstated: return only_sinograms_fit ? from_sinograms(stack) : stack;
  }
  __builtin_unreachable();
}

void apply_image_keys(const hdf5::Reader& file, const std::string& keys, const ScanOptions& options,
                      StoredScan& scan) {
  const Index count = scan.frames->shape()[0];
  std::vector<double> values;
  if (!options.image_keys.empty()) {
    const Location location(options.image_keys);
    if (location.inside.empty()) {
      throw InputError(
          format_message("`image_keys` {} names no dataset; write FILE.h5:/path", location.file.string()));
    }
    values = read_keys(hdf5::Reader(location.file), location.inside, count);
    scan.files.push_back(location.file);
  } else if (file.has(keys)) {
    values = read_keys(file, keys, count);
  } else {
    return;
  }
  const auto with_key = [&](double key) {
    std::vector<Index> indices;
    for (Index i = 0; i < count; ++i) {
      if (values[i] == key) indices.push_back(i);
    }
    return indices;
  };
  scan.views = with_key(0);
  for (const auto& [key, images] : {std::pair{1.0, &scan.flats}, {2.0, &scan.darks}}) {
    if (std::vector<Index> indices = with_key(key); !indices.empty())
      *images = [frames = picked(scan.frames, std::move(indices))] { return frames; };
  }
}

}  // namespace ctrecon
