#include "fdk/filter_operation.hpp"

namespace ctrecon {

FilterOperation::FilterOperation(FdkOperation whole_method) : fdk(std::move(whole_method)) {
  scan = fdk.scan;
  volume = {{0, fdk.tables.filtered_columns.size()}, scan.y, scan.z};
}

Part FilterOperation::part_of(const Box& output) const {
  const Range rows_read{output.y.begin - fdk.tables.halo_rows, output.y.end + fdk.tables.halo_rows};
  return {output, intersection(scan, {scan.x, rows_read, output.z}), output.y, output.x.size(), output.y};
}

std::vector<StepInput> FilterOperation::steps_of(const Buffers& buffers, const Part& part) const {
  return fdk.steps_of(buffers, part);
}

InputBytes FilterOperation::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = fdk.input_bytes(job, device, buffers);
  if (device.gpu) bytes.working += buffers.layers * kPeakRangeBytes;
  return bytes;
}

Batch FilterOperation::batch_of(const Step& step) const {
  const Box& output = step.part.output;
  return {step.box.z, output.y.begin, fdk.tables.filtered_columns.begin + output.x.begin};
}

}  // namespace ctrecon
