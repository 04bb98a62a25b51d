#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Numbers that a stage looks up, such as the flat field. A table never changes, and its copies share the values.
class Table {
 public:
  Table() = default;
  /// Makes a table that has only a shape. That is enough to plan a job before any pixel has been read.
  explicit Table(const Shape& shape) : shape_(shape) {}
  Table(const Shape& shape, std::vector<float> values)
      : shape_(shape), values_(std::make_shared<const std::vector<float>>(std::move(values))) {}

  /// Returns a table with one row.
  static Table row_of(std::vector<float> values) {
    const Shape shape{1, 1, std::ssize(values)};
    return {shape, std::move(values)};
  }

  const Shape& shape() const { return shape_; }
  Box box() const { return whole(shape_); }
  bool empty() const { return box().empty(); }
  std::span<const float> values() const { return values_ ? std::span(*values_) : std::span<const float>(); }

 private:
  Shape shape_{};
  std::shared_ptr<const std::vector<float>> values_;
};

}  // namespace ctrecon
