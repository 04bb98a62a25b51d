#include "io/hdf5/integrity.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <map>
#include <set>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "io/hdf5/virtual_mappings.hpp"
#include "io/text/text_file.hpp"

namespace ctrecon::hdf5 {
namespace {

namespace fs = std::filesystem;

/// The usual names of those that are plugins, for a file that does not record them.
const char* name_of_filter(int id) {
  switch (id) {
    case 307: return "bzip2";
    case 32000: return "LZF";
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

void check_all_chunks_exist(const Dataset& dataset, const std::vector<Index>& chunk) {
  hsize_t expected = 1;
  for (std::size_t i = 0; i < chunk.size(); ++i)
    expected *= ceil_div(dataset.extents()[i], std::max<Index>(chunk[i], 1));
  hsize_t stored = 0;
  if (H5Dget_num_chunks(dataset.id(), Handle(H5Dget_space(dataset.id())), &stored) < 0) {
    throw InputError(fmt::format("{} is damaged ({}); copy it again", dataset.label(), last_error()));
  }
  if (stored < expected) {
    throw InputError(
        fmt::format("{} is incomplete: {} of its {} chunks were never written; was the scan cut short?",
                    dataset.label(), expected - stored, expected));
  }
}

/// HDF5 keeps every source open, and takes one that it cannot open for a missing one.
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

class Checker {
 public:
  Sources check(const Dataset& dataset) {
    visit(dataset, 0);
    check_can_open(std::ssize(files_), dataset.label());
    return {{files_.begin(), files_.end()}, chunked_};
  }

 private:
  void visit(const Dataset& dataset, int depth) {
    const Placement placement(dataset);
    files_.insert(placement.file);
    if (placement.is_virtual) return visit_sources(dataset, placement, depth);
    for (const Placement::Filter& filter : placement.filters) {
      if (H5Zfilter_avail(filter.id) > 0) continue;
      throw InputError(
          fmt::format("{} is compressed with HDF5 filter {} ({}), which is not installed; install that plugin, as "
                      "with 'pip install hdf5plugin', and name its directory in HDF5_PLUGIN_PATH",
                      dataset.label(), filter.id, filter.name));
    }
    for (const Placement::RawFile& raw : placement.raw_files) check_file_reaches(raw, dataset.label());
    if (!placement.chunk.empty()) {
      check_all_chunks_exist(dataset, placement.chunk);
      if (!chunked_) chunked_ = placement;
    } else if (placement.raw_files.empty() && H5Dget_storage_size(dataset.id()) == 0) {
      throw InputError(fmt::format("{} was never written; was the scan cut short?", dataset.label()));
    }
  }

  void visit_sources(const Dataset& dataset, const Placement& placement, int depth) {
    constexpr int kDeepest = 8;
    if (depth == kDeepest) {
      throw InputError(fmt::format("{} is drawn from itself, or through over {} virtual datasets; make it anew",
                                   dataset.label(), kDeepest));
    }
    for (const Mapping& mapping : mappings_of(dataset, placement.file)) {
      const std::pair key{mapping.file, mapping.dataset};
      if (!extents_.contains(key)) {
        const Dataset source = Reader(mapping.file).open(mapping.dataset);
        visit(source, depth + 1);
        extents_[key] = source.extents();
      }
      if (!mapping.fits(extents_[key])) {
        throw InputError(
            fmt::format("{} in {} is smaller than the virtual dataset {} expects; was the scan cut short?",
                        mapping.dataset, mapping.file.string(), dataset.label()));
      }
    }
  }

  std::set<fs::path> files_;
  std::optional<Placement> chunked_;
  std::map<std::pair<fs::path, std::string>, std::vector<Index>> extents_;  ///< of the sources that are sound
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

Sources check_written(const Dataset& dataset) {
  const Lock lock;
  return Checker().check(dataset);
}

}  // namespace ctrecon::hdf5
