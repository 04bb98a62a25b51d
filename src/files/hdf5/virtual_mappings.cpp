#include "files/hdf5/virtual_mappings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"

namespace ctrecon::hdf5 {
namespace {

namespace fs = std::filesystem;

using Indices = std::array<hsize_t, H5S_MAX_RANK>;

/// Returns the path of a source file, trying the same places in the same order as HDF5. Throws InputError.
fs::path find_source(const fs::path& name, const fs::path& holder, const std::string& label) {
  if (name == ".") return holder;
  std::vector<fs::path> places;
  if (name.is_absolute()) places.push_back(name);
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  const char* const prefixes = std::getenv("HDF5_VDS_PREFIX");
  for (const std::string_view prefix : pieces_of(prefixes != nullptr ? prefixes : "", ":")) {
    constexpr std::string_view kOrigin = "${ORIGIN}";
    const bool at_origin = prefix.starts_with(kOrigin);
    places.push_back(
        (at_origin ? holder.parent_path() / ("./" + std::string(prefix.substr(kOrigin.size()))) : prefix) /
        relative);
  }
  std::error_code ignored;
  for (const fs::path& folder : {holder.parent_path(), fs::path(), fs::canonical(holder, ignored).parent_path()})
    places.push_back(folder / relative);
  for (const fs::path& place : places) {
    if (fs::exists(place, ignored)) return place.lexically_proximate(".");
  }
  throw InputError(fmt::format("{} is a virtual dataset whose source {} is missing; restore it as {}", label,
                               name.string(), (holder.parent_path() / relative).string()));
}

/// Replaces %% by % in the name of a source. Throws InputError for %b, which HDF5 expands to a running number.
std::string unescaped(std::string name, const std::string& label) {
  for (std::size_t at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
    if (name[at + 1] != '%') {
      throw InputError(fmt::format(
          "{} is a virtual dataset of any number of sources, '{}', so a missing one cannot be noticed; list them "
          "singly, or copy the frames into an ordinary dataset",
          label, name));
    }
    name.erase(at, 1);
  }
  return name;
}

bool is_unlimited(hid_t space) {
  Indices count{};
  Indices block{};
  if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0) return false;
  H5Sget_regular_hyperslab(space, nullptr, nullptr, count.data(), block.data());
  return std::ranges::count(count, H5S_UNLIMITED) + std::ranges::count(block, H5S_UNLIMITED) > 0;
}

/// Counts the values that have a source, separately for each index along the first axis, to find gaps.
class Coverage {
 public:
  explicit Coverage(const Dataset& dataset) : extents_(dataset.extents()) {
    if (extents_.empty()) extents_.push_back(1);
    counts_.resize(extents_.front());
    for (std::size_t axis = 1; axis < extents_.size(); ++axis) values_per_frame_ *= extents_[axis];
  }

  /// Counts the values of a selection as covered, and returns their number.
  Index add(hid_t selection) {
    if (H5Sget_select_type(selection) == H5S_SEL_ALL) {
      std::ranges::fill(counts_, values_per_frame_);
      return values_per_frame_ * extents_.front();
    }
    Indices start{};
    Indices stride{};
    Indices count{};
    Indices block{};
    if (H5Sis_regular_hyperslab(selection) > 0) {
      H5Sget_regular_hyperslab(selection, start.data(), stride.data(), count.data(), block.data());
      return add(start, stride, count, block);
    }
    Index values = 0;
    stride.fill(1);
    count.fill(1);
    std::vector<hsize_t> corners(2 * extents_.size() *
                                 std::max<hssize_t>(H5Sget_select_hyper_nblocks(selection), 0));
    H5Sget_select_hyper_blocklist(selection, 0, corners.size() / 2 / extents_.size(), corners.data());
    for (std::size_t first = 0; first < corners.size(); first += 2 * extents_.size()) {
      for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
        start[axis] = corners[first + axis];
        block[axis] = corners[first + extents_.size() + axis] + 1 - start[axis];
      }
      values += add(start, stride, count, block);
    }
    return values;
  }

  std::optional<Index> first_gap() const {
    const auto gap = std::ranges::find_if(counts_, [&](Index count) { return count < values_per_frame_; });
    return gap == counts_.end() ? std::nullopt : std::optional(gap - counts_.begin());
  }

 private:
  Index add(const Indices& start, const Indices& stride, const Indices& count, const Indices& block) {
    const auto for_each_index = [&](std::size_t axis, const auto& take) {
      const auto size = static_cast<hsize_t>(extents_[axis]);
      const hsize_t step = std::max({stride[axis], std::min(block[axis], size), hsize_t{1}});
      for (hsize_t i = 0, first = start[axis]; i < count[axis] && first < size; ++i, first += std::min(step, size))
        take(first, first + std::min(block[axis], size - first));
    };
    Index area = 1;
    for (std::size_t axis = 1; axis < extents_.size(); ++axis) {
      Index side = 0;
      for_each_index(axis, [&](hsize_t first, hsize_t end) { side += static_cast<Index>(end - first); });
      area *= side;
    }
    Index values = 0;
    for_each_index(0, [&](hsize_t first, hsize_t end) {
      for (hsize_t i = first; i < end; ++i, values += area) counts_[i] += area;
    });
    return values;
  }

  std::vector<Index> extents_;
  std::vector<Index> counts_;
  Index values_per_frame_ = 1;
};

}  // namespace

bool Mapping::fits(const std::vector<Index>& extents) const {
  double count = 1;
  for (const Index side : extents) count *= static_cast<double>(side);
  return count >= static_cast<double>(values) && (last.empty() || std::ranges::equal(last, extents, std::less()));
}

std::vector<Mapping> mappings_of(const Dataset& dataset, const fs::path& holder) {
  const Lock lock;
  const Handle creation(H5Dget_create_plist(dataset.id()));
  std::size_t count = 0;
  H5Pget_virtual_count(creation, &count);
  Coverage coverage(dataset);
  std::vector<Mapping> mappings;
  for (std::size_t i = 0; i < count; ++i) {
    Name file{};
    Name name{};
    H5Pget_virtual_filename(creation, i, file.data(), file.size());
    H5Pget_virtual_dsetname(creation, i, name.data(), name.size());
    Mapping mapping{find_source(unescaped(file.data(), dataset.label()), holder, dataset.label()),
                    absolute_name(unescaped(name.data(), dataset.label())),
                    coverage.add(Handle(H5Pget_virtual_vspace(creation, i)))};
    const Handle taken(H5Pget_virtual_srcspace(creation, i));
    Indices first{};
    Indices last{};
    if (H5Sget_select_type(taken) == H5S_SEL_HYPERSLABS && !is_unlimited(taken) &&
        H5Sget_select_bounds(taken, first.data(), last.data()) >= 0) {
      mapping.last.assign(last.begin(), last.begin() + H5Sget_simple_extent_ndims(taken));
    }
    mappings.push_back(std::move(mapping));
  }
  if (const std::optional<Index> gap = coverage.first_gap()) {
    throw InputError(
        fmt::format("{} is a virtual dataset with no source for some or all of frame {}, which would "
                    "read as zeros; make it anew, or name a source itself as FILE.h5:/path",
                    dataset.label(), *gap));
  }
  return mappings;
}

}  // namespace ctrecon::hdf5
