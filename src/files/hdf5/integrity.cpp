#include "files/hdf5/integrity.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <limits>
#include <map>
#include <set>

#include "ctrecon/errors.hpp"
#include "files/hdf5/failures.hpp"
#include "files/hdf5/lzf_filter.hpp"
#include "files/hdf5/virtual_mappings.hpp"
#include "files/text_file.hpp"
#include "options/messages.hpp"

namespace ctrecon::hdf5 {
namespace {

namespace fs = std::filesystem;

/// Returns the usual name of a plugin filter, because a file need not record it. Returns null for other filters.
const char* name_of_filter(int id) {
  switch (id) {
    case 307: return "bzip2";
    case kLzfFilter: return "LZF";
    case 32001: return "Blosc";
    case 32004: return "LZ4";
    case 32008: return "bitshuffle";
    case 32013: return "ZFP";
    case 32015: return "Zstandard";
    case 32026: return "Blosc2";
    default: return nullptr;
  }
}

std::vector<Placement::Filter> filters_of(hid_t creation) {
  std::vector<Placement::Filter> filters;
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 64> name{};
    const int id = H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    const char* const usual = name_of_filter(id);
    filters.push_back({id, usual != nullptr ? usual : (name[0] == '\0' ? "unnamed" : excerpt(name.data()))});
  }
  return filters;
}

std::vector<Placement::RawFile> raw_files_of(hid_t creation, const fs::path& folder, hsize_t bytes) {
  std::vector<Placement::RawFile> files;
  for (int i = 0; i < H5Pget_external_count(creation) && bytes > 0; ++i) {
    Name name{};
    off_t offset = 0;
    hsize_t room = 0;
    H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &room);
    const hsize_t used = std::min(room, bytes);
    files.push_back({folder / name.data(), static_cast<Index>(offset + used)});
    bytes -= used;
  }
  return files;
}

void check_file_reaches(const Placement::RawFile& raw, const std::string& label) {
  std::error_code error;
  const auto size = static_cast<Index>(fs::file_size(raw.path, error));
  if (error) {
    throw InputError(fmt::format("{} is stored in {}, which cannot be read: {}; restore that file", label,
                                 raw.path.string(), error.message()));
  }
  if (size < raw.end) {
    throw InputError(fmt::format("{} is truncated: it has {} bytes, but {} needs {}; copy it again",
                                 raw.path.string(), size, label, raw.end));
  }
}

/// Returns the first frame of the first unwritten chunk that overlaps `used`. The search is short even for a huge
/// dataset, because each chunk that it passes takes room in the file.
std::optional<Index> first_unwritten(const Dataset& dataset, const std::vector<Index>& chunk, Range used) {
  std::vector<hsize_t> corner(chunk.size());
  for (corner[0] = used.begin / chunk[0] * chunk[0]; static_cast<Index>(corner[0]) < used.end;) {
    hsize_t bytes = 0;
    if (H5Dget_chunk_storage_size(dataset.id(), corner.data(), &bytes) < 0 || bytes == 0) return corner[0];
    std::size_t axis = chunk.size() - 1;
    for (; axis > 0 && static_cast<Index>(corner[axis]) + chunk[axis] >= dataset.extents()[axis]; --axis)
      corner[axis] = 0;
    corner[axis] += chunk[axis];
  }
  return std::nullopt;
}

void check_chunks_exist(const Dataset& dataset, const std::vector<Index>& chunk, std::optional<Range> used) {
  const hsize_t expected = count_chunks(dataset, chunk);
  hsize_t stored = 0;
  const Handle space(H5Dget_space(dataset.id()));
  if (H5Dget_num_chunks(dataset.id(), space, &stored) < 0) throw_unreadable(dataset.label());
  if (stored >= expected) return;
  const Index size = dataset.extents()[0];
  const std::optional<Index> first =
      first_unwritten(dataset, chunk, {used ? used->begin : 0, std::min(used ? used->end : size, size)});
  if (!first) return;
  throw InputError(
      format_message("{} is incomplete: {} of its {} chunks were never written, the first at frame {}; if the scan "
                     "was cut short, take the views before that with `views`",
                     dataset.label(), expected - stored, expected, *first));
}

/// Throws InputError if the limit on open files is too low for a virtual dataset. HDF5 keeps every source open, and
/// treats one that it cannot open as missing.
void check_can_open(Index files, const std::string& label) {
  constexpr Index kOtherFiles = 256;
  rlimit limit{};
  if (files < 16 || ::getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
      limit.rlim_cur >= static_cast<rlim_t>(files + kOtherFiles))
    return;
  throw InputError(
      fmt::format("{} is drawn from {} files, but only {} may be open at once; run 'ulimit -n {}' first", label,
                  files, limit.rlim_cur, files + kOtherFiles));
}

/// Visits a dataset and, if it is virtual, all of its sources.
class CompletenessCheck {
 public:
  Sources check(const Dataset& dataset, std::optional<Range> used) {
    visit(dataset, used, 0);
    check_can_open(std::ssize(files_), dataset.label());
    return {{files_.begin(), files_.end()}, chunked_};
  }

 private:
  void visit(const Dataset& dataset, std::optional<Range> used, int depth) {
    const Placement placement(dataset);
    files_.insert(placement.file);
    if (placement.is_virtual) return visit_sources(dataset, placement, depth);
    for (const Placement::Filter& filter : placement.filters) {
      if (H5Zfilter_avail(filter.id) > 0) continue;
      throw InputError(fmt::format(
          "{} is compressed with HDF5 filter {} ({}), which is not installed; name that plugin's directory in "
          "HDF5_PLUGIN_PATH; 'pip install hdf5plugin' has most",
          dataset.label(), filter.id, filter.name));
    }
    for (const Placement::RawFile& raw : placement.raw_files) check_file_reaches(raw, dataset.label());
    if (!placement.chunk.empty()) {
      check_chunks_exist(dataset, placement.chunk, used);
      if (!chunked_) chunked_ = placement;
    } else if (placement.raw_files.empty() && H5Dget_storage_size(dataset.id()) == 0) {
      throw InputError(fmt::format("{} was never written; was the scan cut short?", dataset.label()));
    }
  }

  void visit_sources(const Dataset& dataset, const Placement& placement, int depth) {
    constexpr int kMaxDepth = 8;
    if (depth == kMaxDepth) {
      throw InputError(fmt::format("{} is drawn from itself, or through over {} virtual datasets; make it anew",
                                   dataset.label(), kMaxDepth));
    }
    std::map<std::pair<fs::path, std::string>, std::vector<Mapping>> by_source;
    for (const Mapping& mapping : mappings_of(dataset, placement.file))
      by_source[{mapping.file, mapping.dataset}].push_back(mapping);
    for (const auto& [name, mappings] : by_source) {
      try {
        visit_source(Reader(name.first, dataset).open(name.second), mappings, depth);
      } catch (const InputError& error) {
        throw InputError(depth > 0 ? error.what()
                                   : fmt::format("{} is a virtual dataset, and of its sources, {}", dataset.label(),
                                                 error.what()));
      }
    }
  }

  void visit_source(const Dataset& source, const std::vector<Mapping>& mappings, int depth) {
    Index end = 0;
    for (const Mapping& mapping : mappings) {
      if (!mapping.fits(source.extents()))
        throw InputError(
            fmt::format("{} is smaller than what is drawn from it; was the scan cut short?", source.label()));
      end = std::max(end, mapping.last.empty() ? std::numeric_limits<Index>::max() : mapping.last.front() + 1);
    }
    visit(source, Range{0, end}, depth + 1);
  }

  std::set<fs::path> files_;
  std::optional<Placement> chunked_;
};

}  // namespace

Placement::Placement(const Dataset& dataset) {
  const Lock lock;
  Name name{};
  H5Fget_name(dataset.id(), name.data(), name.size());
  file = name.data();
  const Handle creation(H5Dget_create_plist(dataset.id()));
  const H5D_layout_t layout = H5Pget_layout(creation);
  is_virtual = layout == H5D_VIRTUAL;
  filters = filters_of(creation);
  const auto count = static_cast<hsize_t>(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset.id()))));
  raw_files = raw_files_of(creation, file.parent_path(), count * H5Tget_size(Handle(H5Dget_type(dataset.id()))));
  if (layout != H5D_CHUNKED) return;
  std::array<hsize_t, H5S_MAX_RANK> sides{};
  H5Pget_chunk(creation, H5S_MAX_RANK, sides.data());
  chunk.assign(sides.begin(), sides.begin() + std::ssize(dataset.extents()));
}

hsize_t count_chunks(const Dataset& dataset, const std::vector<Index>& chunk) {
  hsize_t count = 1;
  for (std::size_t i = 0; i < chunk.size(); ++i)
    count *= ceil_div(dataset.extents()[i], std::max<Index>(chunk[i], 1));
  return count;
}

Sources check_written(const Dataset& dataset, std::optional<Range> used) {
  const Lock lock;
  return CompletenessCheck().check(dataset, used);
}

}  // namespace ctrecon::hdf5
