#pragma once

#include "engine/streams.hpp"

namespace ctrecon {

class HostArraySource final : public Source {
 public:
  HostArraySource(const void* samples, const Shape& shape, SampleType type = SampleType::float32)
      : samples_(samples), all_(whole(shape)), type_(type) {}

  Storage storage() const override { return {.type = type_, .parallel = true}; }
  void read(const Box& box, void* samples) const override {
    copy_region(box, size_of(type_), samples_, all_, samples, box);
  }

 private:
  const void* samples_;
  Box all_;
  SampleType type_;
};

class HostArraySink final : public Sink {
 public:
  HostArraySink(float* values, const Shape& shape) : values_(values), all_(whole(shape)) {}

  Storage storage() const override { return {.parallel = true}; }
  void write(const Box& box, const float* values) override {
    copy_region(box, kFloatBytes, values, box, values_, all_);
  }

 private:
  float* values_;
  Box all_;
};

}  // namespace ctrecon
