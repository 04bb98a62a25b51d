#include "files/hdf5/writer.hpp"

#include <fmt/core.h>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon::hdf5 {
namespace {

constexpr Index kMetadataBytes = 64 * kKiB;

Handle scalar_space() { return Handle(H5Screate(H5S_SCALAR)); }

Handle list_space(hsize_t count) { return Handle(H5Screate_simple(1, &count, nullptr)); }

Handle array_space(const Shape& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Handle(H5Screate_simple(3, extents.data(), nullptr));
}

Handle utf8_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

}  // namespace

Writer::Writer(const PendingFile& file, Index data_bytes) : pending_(file) {
  pending_.check_space(data_bytes + kMetadataBytes);
  // On NFS, HDF5's own lock would collide with that of the pending file.
  const Handle access = file_access(/*locking=*/false);
  check(H5Pset_alignment(access, /*threshold=*/kMetadataBytes, kPageBytes));
  file_ = Handle(H5Fcreate(pending_.path().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  check(file_);
}

void check_write(hid_t result, const std::filesystem::path& file) {
  if (result < 0) throw Error(fmt::format("cannot write {} ({})", file.string(), last_error()));
}

Handle Writer::create_dataset(const std::string& name, hid_t type, hid_t space, hid_t creation) {
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(links, 1));
  Handle dataset(H5Dcreate2(file_, name.c_str(), type, space, links, creation, H5P_DEFAULT));
  check(dataset);
  return dataset;
}

RawArray Writer::reserve(const std::string& name, const Shape& shape, SampleType type) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_layout(creation, H5D_CONTIGUOUS));
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const Handle dataset = create_dataset(name, native_type(type), array_space(shape), creation);
  const auto offset = static_cast<Index>(H5Dget_offset(dataset));
  check(offset);
  return {offset, shape, size_of(type)};
}

void Writer::create_deflated(const std::string& name, const Shape& shape, SampleType type, const Shape& chunk,
                             int level) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  const std::vector<hsize_t> sides(chunk.begin(), chunk.end());
  check(H5Pset_chunk(creation, 3, sides.data()));
  check(H5Pset_shuffle(creation));
  check(H5Pset_deflate(creation, level));
  create_dataset(name, native_type(type), array_space(shape), creation);
}

void Writer::write_dataset(const std::string& name, hid_t type, hid_t space, const void* values) {
  const Handle dataset = create_dataset(name, type, space, H5P_DEFAULT);
  check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

void Writer::number(const std::string& name, double value, const std::string& units) {
  write_dataset(name, H5T_NATIVE_DOUBLE, scalar_space(), &value);
  if (!units.empty()) attribute(name, "units", units);
}

void Writer::numbers(const std::string& name, const std::vector<double>& values, const std::string& units) {
  write_dataset(name, H5T_NATIVE_DOUBLE, list_space(values.size()), values.data());
  attribute(name, "units", units);
}

void Writer::table(const std::string& name, const std::vector<double>& values, Index columns,
                   const std::string& units) {
  const std::array<hsize_t, 2> extents{values.size() / columns, static_cast<hsize_t>(columns)};
  write_dataset(name, H5T_NATIVE_DOUBLE, Handle(H5Screate_simple(2, extents.data(), nullptr)), values.data());
  attribute(name, "units", units);
}

void Writer::text(const std::string& name, const std::string& value) {
  const char* const characters = value.c_str();
  write_dataset(name, utf8_type(), scalar_space(), &characters);
}

void Writer::write_attribute(const std::string& owner, const char* name, hid_t type, hid_t space,
                             const void* values) {
  const Handle object(H5Oopen(file_, owner.c_str(), H5P_DEFAULT));
  check(object);
  const Handle attribute(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
  check(attribute);
  check(H5Awrite(attribute, type, values));
}

void Writer::attribute(const std::string& owner, const char* name, const std::string& value) {
  const char* const characters = value.c_str();
  write_attribute(owner, name, utf8_type(), scalar_space(), &characters);
}

void Writer::attribute(const std::string& owner, const char* name, int value) {
  write_attribute(owner, name, H5T_NATIVE_INT, scalar_space(), &value);
}

void Writer::attribute(const std::string& owner, const char* name, double value) {
  write_attribute(owner, name, H5T_NATIVE_DOUBLE, scalar_space(), &value);
}

void Writer::attribute(const std::string& owner, const char* name, const std::vector<double>& values) {
  write_attribute(owner, name, H5T_NATIVE_DOUBLE, list_space(values.size()), values.data());
}

void Writer::attribute(const std::string& owner, const char* name, const std::vector<const char*>& values) {
  write_attribute(owner, name, utf8_type(), list_space(values.size()), values.data());
}

void Writer::finish() {
  check(H5Fclose(file_.release()));
  pending_.claim_space(pending_.file().size());
}

}  // namespace ctrecon::hdf5
