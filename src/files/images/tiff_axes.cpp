#include "files/images/tiff_axes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>

#include "files/text_file.hpp"

namespace ctrecon {
namespace {

using Axes = std::vector<TiffAxes::Axis>;

constexpr std::string_view kChannels = "channels";
constexpr std::string_view kSlices = "slices";
constexpr std::string_view kTimes = "time points";
constexpr std::string_view kShapeKey = "\"shape\": [";

/// Returns the rest of the text after the first `key`, or nothing if there is none.
std::string_view after(std::string_view key, std::string_view text) {
  const std::size_t at = text.find(key);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + key.size());
}

/// Returns the integer that the text starts with, or 0.
Index leading_count(std::string_view text) {
  const std::optional<double> number = to_number(text.substr(0, text.find_first_not_of("0123456789")));
  return static_cast<Index>(std::min(number.value_or(0), 2.0 * kMaxSide));
}

Axes ome_axes(std::string_view description) {
  pugi::xml_document document;
  document.load_buffer(description.data(), description.size());
  const auto is_named = [](const pugi::xml_node& node, std::string_view name) {
    const std::string_view own = node.name();
    return own.substr(own.find(':') + 1) == name;
  };
  Axes axes{{"series", 0}, {kTimes, 1}, {kSlices, 1}, {kChannels, 1}};
  for (const pugi::xml_node image : document.document_element()) {
    const pugi::xml_node pixels = image.find_child([&](pugi::xml_node node) { return is_named(node, "Pixels"); });
    if (!pixels) continue;
    const auto size = [&](const char* name) { return leading_count(pixels.attribute(name).value()); };
    // SizeC also counts the red, green and blue of one page.
    const pugi::xml_node channel =
        pixels.find_child([&](pugi::xml_node node) { return is_named(node, "Channel"); });
    const Index colours = std::max<Index>(leading_count(channel.attribute("SamplesPerPixel").value()), 1);
    ++axes[0].size;
    axes[1].size = std::max(axes[1].size, size("SizeT"));
    axes[2].size = std::max(axes[2].size, size("SizeZ"));
    axes[3].size = std::max(axes[3].size, size("SizeC") / colours);
  }
  return axes;
}

/// Returns the axes of the array that tifffile saved, without the last ones, which lie within a page.
Axes array_axes(std::string_view description, Index page_samples) {
  const std::string_view shape =
      description.starts_with('{') ? after(kShapeKey, description) : after("(", description);
  const std::string_view letters = after("\"axes\": \"", description);
  Axes axes;
  for (const std::string_view side : pieces_of(shape.substr(0, shape.find_first_of("])")), ",")) {
    const char letter = axes.size() < letters.size() ? letters[axes.size()] : ' ';
    axes.push_back({letter == 'C' ? kChannels : (letter == 'T' ? kTimes : ""), leading_count(side)});
  }
  for (Index samples = 1; samples < page_samples && !axes.empty(); axes.pop_back()) samples *= axes.back().size;
  return axes;
}

}  // namespace

TiffAxes::TiffAxes(std::string_view description, Index page_samples) {
  if (description.starts_with("ImageJ=")) {
    const auto count = [&](std::string_view key) { return leading_count(after(key, description)); };
    axes = {{kTimes, count("\nframes=")}, {kSlices, count("\nslices=")}, {kChannels, count("\nchannels=")}};
    declared_images = count("\nimages=");
  } else if ((description.starts_with('{') && !after(kShapeKey, description).empty()) ||
             description.starts_with("shape=(")) {
    axes = array_axes(description, page_samples);
    if (description.find("\"truncated\": true") != std::string_view::npos) {
      declared_images = 1;
      for (const Axis& axis : axes) declared_images = std::min(declared_images * axis.size, 2 * kMaxSide);
    }
  } else if (trimmed(description).ends_with("OME>")) {
    axes = ome_axes(description);
  }
  std::erase_if(axes, [](const Axis& axis) { return axis.size < 2; });
}

bool TiffAxes::are_mixed_in(Index pages) const {
  return axes.size() > 1 && std::ranges::all_of(axes, [&](const Axis& axis) { return axis.size < pages; });
}

bool TiffAxes::has_channels() const { return std::ranges::count(axes, kChannels, &Axis::name) > 0; }

std::string TiffAxes::text() const {
  std::string text;
  for (const Axis& axis : axes)
    text += fmt::format("{}{}{}{}", text.empty() ? "" : " x ", axis.size, axis.name.empty() ? "" : " ", axis.name);
  return text;
}

}  // namespace ctrecon
